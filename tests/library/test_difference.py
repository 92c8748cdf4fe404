"""The difference between two models, against worked values, scikit-learn and resampling."""

import numpy as np
import pytest
from scipy.stats import binomtest, norm, sem
from sklearn import metrics

from streamavg import Comparison
from tests.library.test_comparison import compared, stream

AVERAGES = [f"{m}_{a}" for m in ("precision", "recall", "f1") for a in ("macro", "micro", "binary")]


def of(counts):
    """A comparison from {"truth, baseline and candidate as digits": count}."""
    triples = np.array([list(map(int, digits)) for digits in counts])
    return compared(*triples.repeat(list(counts.values()), axis=0).T)


WORKED = {"000": 800, "001": 20, "010": 40, "011": 40, "111": 50, "110": 10, "101": 30, "100": 10}


def ends(result):
    return pytest.approx((result.value, result.low, result.high), abs=1e-6)


def test_the_worked_accuracy():
    result = of({"101": 70, "110": 30, "111": 900}).difference()
    assert ends(result) == (0.04, 0.009993, 0.071665)
    assert (result.winner, result.shares) == ("candidate", pytest.approx({1: 0.04, 0: 0}))
    mirrored = of({"110": 70, "101": 30, "111": 900}).difference()
    assert (ends(mirrored), mirrored.winner) == ((-0.04, -0.071665, -0.009993), "baseline")


def test_the_worked_macro_f1():
    result = of(WORKED).difference("f1_macro")
    assert ends(result) == (0.094697, 0.023509, 0.165885)
    assert ends(of(WORKED).difference("f1_macro", anytime=False)) == (0.094697, 0.049043, 0.140351)
    assert list(result.shares) == [1, 0]
    assert result.shares == pytest.approx({1: 0.083333, 0: 0.011364}, abs=1e-6)
    assert str(result).splitlines() == [
        "The candidate is better in f1_macro on 1,000 samples: baseline 0.7159, candidate 0.8106.",
        "The difference is +0.0947 [+0.0235, +0.1659], at 95% however often you look.",
        "The classes that move it most are 1 (+0.0833) and 0 (+0.0114).",
    ]


def sklearn_difference(name, y_true, baseline, candidate, weights=None):
    metric, average = name.split("_")
    labels = [1] if average == "binary" else sorted({*y_true, *baseline, *candidate} - {-1})
    options = {"labels": labels, "zero_division": 0, "sample_weight": weights}
    options["average"] = "micro" if average == "micro" else "macro"
    score = getattr(metrics, f"{metric}_score")
    return score(y_true, candidate, **options) - score(y_true, baseline, **options)


@pytest.mark.parametrize("name", AVERAGES)
def test_values_are_scikit_learns_over_the_classes_of_both(name):
    y_true, baseline, candidate = stream(400, 4)
    baseline[:9], candidate[5:30] = 4, -1
    result = compared(y_true, baseline, np.where(candidate < 0, None, candidate)).difference(name)
    assert result.value == pytest.approx(sklearn_difference(name, y_true, baseline, candidate))
    assert sum(result.shares.values()) == pytest.approx(result.value)
    assert result.low < result.value < result.high


@pytest.mark.parametrize("name", AVERAGES)
def test_the_variance_is_that_of_scikit_learns_numerical_gradient(name):
    rows = np.array([[0, 0, 0], [1, 1, 1], [2, 2, 2], [0, 1, 0], [1, 1, 2], [2, 0, 1], [1, 2, -1],
                     [1, 0, 0], [2, 2, 1], [1, -1, 1]]).T  # fmt: skip
    counts = np.array([90, 50, 30, 9, 7, 5, 4, 6, 3, 8]) * 100
    value = sklearn_difference(name, *rows, counts)
    slopes = np.array([sklearn_difference(name, *rows, counts + one) for one in np.eye(10)]) - value
    result = compared(*np.where(rows < 0, None, rows).repeat(counts, axis=1))
    result = result.difference(name, anytime=False, level=0.9)
    expected = norm.ppf(0.95) * np.sqrt(counts @ slopes**2)
    assert (result.high - result.low) / 2 == pytest.approx(expected, rel=2e-3)


def test_accuracy_for_one_look_is_a_mean_of_paired_differences():
    y_true, baseline, candidate = stream(5000, 3)
    gains = 1.0 * (candidate == y_true) - (baseline == y_true)
    result = compared(y_true, baseline, candidate).difference(anytime=False)
    assert (result.low, result.high) == pytest.approx(
        norm.interval(0.95, gains.mean(), sem(gains)), abs=1e-5
    )


@pytest.mark.parametrize("name", ["accuracy", *AVERAGES])
@pytest.mark.parametrize("anytime", [True, False])
def test_no_evidence_gives_no_winner(name, anytime):
    empty = Comparison().difference(name, anytime=anytime)
    assert (empty.value, empty.low, empty.high, empty.winner) == (0, -1, 1, None)
    assert str(empty).startswith("Neither model is shown better")
    for counts in ({"101": 1}, {"110": 1}, {"000": 500}, {"111": 300, "000": 200, "100": 9}):
        result = of(counts).difference(name, anytime=anytime)
        assert -1 <= result.low < 0 < result.high <= 1


def test_a_higher_level_is_wider():
    for name in ("accuracy", "f1_macro"):
        narrow, wide = (of(WORKED).difference(name, level=level) for level in (0.8, 0.999))
        assert wide.low < narrow.low < narrow.high < wide.high
        assert "at 99.9% however" in str(wide)


def test_it_says_when_a_small_class_blocks_the_verdict():
    result = of(WORKED | {"222": 1}).difference("f1_macro")
    assert result.winner is None
    assert "Small classes keep the interval wide: 2 has 1 sample." in str(result)
    assert "Small" not in str(of(WORKED | {"010": 20, "101": 10}).difference("f1_macro"))


def test_a_binary_metric_names_its_class():
    race = compared(["ok", "\x1bspam"], ["ok", "ok"], ["ok", "\x1bspam"])
    result = race.difference("recall_binary", pos_label="\x1bspam")
    assert result.shares == {"\x1bspam": 1}
    assert r"in recall of class \x1bspam on 2 samples" in str(result)
    with pytest.raises(ValueError, match="pos_label=1 is none of the classes"):
        race.difference("recall_binary")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "macro_f1"}, "did you mean 'f1_macro'"),
        ({"metric": "mcc"}, "cannot be compared in mcc: use accuracy, precision_macro.*compare"),
        ({"level": 95}, "between 0 and 1"),
        ({"level": float("nan")}, "between 0 and 1"),
        ({"anytime": "no"}, "True or False"),
    ],
)
def test_a_bad_argument_is_refused(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Comparison().difference(**arguments)


@pytest.mark.parametrize("name", ["accuracy", *AVERAGES])
@pytest.mark.parametrize("anytime", [True, False])
def test_four_samples_are_too_few_for_a_verdict(name, anytime):
    for counts in ({"110": 4, "111": 6}, {"110": 4, "022": 1, "023": 200, "000": 300}):
        result = of(counts).difference(name, anytime=anytime)
        assert (result.winner, result.low < 0 <= result.high) == (None, True)
        assert result.p_value > 0.05


@pytest.mark.parametrize(("gains", "losses"), [(0, 4), (6, 0), (7, 1), (3, 3), (70, 30), (40, 0)])
def test_one_look_at_accuracy_is_mcnemars_exact_test(gains, losses):
    result = of({"101": gains, "110": losses, "111": 6}).difference(anytime=False)
    assert result.p_value == pytest.approx(binomtest(gains, gains + losses).pvalue)
    assert (result.winner is not None) == (result.p_value < 0.05)


@pytest.mark.parametrize("name", ["accuracy", "f1_macro", "precision_binary"])
@pytest.mark.parametrize("anytime", [True, False])
def test_the_p_value_is_the_least_alpha_with_a_winner(name, anytime):
    race = of(WORKED)
    p_value = race.difference(name, anytime=anytime).p_value
    winners = [
        race.difference(name, anytime=anytime, level=1 - p_value * factor).winner
        for factor in (0.99, 1.01)
    ]
    assert winners == [None, "candidate"]


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_the_background_stays_out_of_the_averages(average):
    y_true, *models = stream(400, 4)
    race = compared(y_true, *models, background=0)
    old, new = (metrics.f1_score(y_true, x, labels=[1, 2, 3], average=average) for x in models)
    result = race.difference(f"f1_{average}")
    assert (result.value, race.baseline.f1(average)) == pytest.approx((new - old, old))
    assert set(result.shares) == {1, 2, 3}
    assert race.difference() == compared(y_true, *models).difference()


def test_a_difference_takes_a_format():
    result = of(WORKED).difference("f1_macro")
    assert (f"{result:+.2f}", f"{result}") == ("+0.09 [+0.02, +0.17]", repr(result))
