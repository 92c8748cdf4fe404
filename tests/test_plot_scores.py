"""The plots of scores."""

import io

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from sklearn import metrics
from sklearn.calibration import calibration_curve

from streamavg import Accumulator, Grouped, ScoreAccumulator, plot
from tests.test_plot import no_open_figures  # noqa: F401

matplotlib.use("Agg")

RNG = np.random.default_rng(0)
SCORES = RNG.beta(1, 4, 500)
TRUE = (RNG.random(500) < SCORES).astype(int)
ROWS, CLASSES = RNG.dirichlet([1, 1, 1], 500), RNG.choice(["a", "b", "c"], 500)
PLOTS = [plot.roc, plot.pr, plot.calibration]


def scored(y_true, scores, **settings):
    acc = ScoreAccumulator(**settings)
    acc.update_many(y_true, scores)
    return acc


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_roc_is_scikit_learns():
    ax = plot.roc(scored(TRUE, SCORES))
    false_rate, true_rate, _ = metrics.roc_curve(TRUE, SCORES, drop_intermediate=False)
    np.testing.assert_allclose(ax.lines[0].get_data(), [false_rate, true_rate])
    assert legend(ax) == [f"class 1: AUC {metrics.roc_auc_score(TRUE, SCORES):.3f}"]


def test_the_area_under_the_drawn_steps_is_the_average_precision():
    ax = plot.pr(scored(CLASSES, ROWS, classes=["a", "b", "c"]).counts(), pos_label="b")
    (curve, chance), expected = (
        ax.lines,
        metrics.average_precision_score(CLASSES == "b", ROWS[:, 1]),
    )
    assert metrics.auc(*curve.get_path().vertices.T) == pytest.approx(expected)
    assert chance.get_ydata()[0] == pytest.approx(np.mean(CLASSES == "b"))
    assert legend(ax) == [f"class 'b': AP {expected:.3f}"]


def test_calibration_is_scikit_learns_with_dots_by_size():
    ax = plot.calibration(scored(TRUE, SCORES), bins=5)
    np.testing.assert_allclose(ax.lines[0].get_data()[::-1], calibration_curve(TRUE, SCORES))
    sizes = np.histogram(SCORES, 5, (0, 1))[0]
    assert np.corrcoef(ax.collections[0].get_sizes(), sizes[sizes > 0])[0, 1] == pytest.approx(1)
    several = plot.calibration(scored(CLASSES, ROWS, classes=["a", "b", "c"]))
    assert legend(several)[0].startswith("top class: ECE")


def test_an_imperfect_model_is_not_shown_as_perfect():
    scores = np.append(np.arange(9999), 9997.5)
    assert legend(plot.roc(scored([0] * 9999 + [1], scores))) == ["class 1: AUC 0.99990"]


@pytest.mark.parametrize("draw", PLOTS)
def test_models_share_the_axes_and_their_names_stay_text(draw):
    ax = matplotlib.figure.Figure().subplots()
    for label, scores in (("_old", SCORES), ("$x^$\n", SCORES**2)):
        assert draw(scored(TRUE, scores), ax=ax, label=label) is ax
    assert [text.split(":")[0].strip() for text in legend(ax)] == ["_old", "$x^$\\n"]
    assert len({line.get_color() for line in ax.get_legend().get_lines()}) == 2
    ax.figure.savefig(io.BytesIO())


@pytest.mark.parametrize("draw", PLOTS)
def test_an_empty_state_says_so(draw):
    assert draw(ScoreAccumulator()).texts[0].get_text() == "nothing counted"


@pytest.mark.parametrize("draw", PLOTS[:2])
def test_a_state_with_no_positives_says_so(draw):
    assert "needs positives" in draw(scored([0, 0], [0.1, 0.2])).texts[0].get_text()


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda: plot.roc(Accumulator()), "ScoreAccumulator"),
        (lambda: plot.pr(Grouped(ScoreAccumulator())), r"total\(\)"),
        (lambda: plot.roc(scored(CLASSES, ROWS, classes=["a", "b", "c"])), "pos_label"),
        (lambda: plot.calibration(scored([0, 1], [-2.0, 3.0])), "sigmoid"),
        (lambda: plot.confusion(scored(TRUE, SCORES)), r"at\(\)"),
    ],
)
def test_a_refusal_leaves_no_figure(call, way_out):
    with pytest.raises((TypeError, ValueError), match=way_out):
        call()
    assert pyplot.get_fignums() == []


def test_a_curve_of_a_metric_of_scores():
    halves = Grouped(ScoreAccumulator())
    halves.update_many(np.arange(500) // 250, TRUE, SCORES)
    (line,) = plot.curve({**halves, 2: ScoreAccumulator()}, "roc_auc_binary").lines
    expected = map(metrics.roc_auc_score, np.split(TRUE, 2), np.split(SCORES, 2))
    np.testing.assert_allclose(line.get_ydata(), [*expected, np.nan])


def test_the_legend_has_the_interval_of_a_state_with_units():
    rng, acc = np.random.default_rng(0), ScoreAccumulator(units=True)
    scores = rng.random(2000)
    acc.update_many(rng.random(2000) < scores, scores, unit=np.arange(2000) // 5)
    for draw, name in ((plot.roc, "roc_auc_binary"), (plot.pr, "average_precision_binary")):
        found = acc.interval(name)
        assert draw(acc).lines[0].get_label().endswith(f"(95%: {found.low:.3f}–{found.high:.3f})")
