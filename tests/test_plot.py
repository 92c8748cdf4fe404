import io
import runpy
import sys
from datetime import UTC, datetime
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from sklearn.metrics import confusion_matrix

from streamavg import Accumulator, Counts, Grouped, plot

matplotlib.use("Agg")

MATRIX = np.array([[880, 15, 5], [25, 60, 5], [6, 2, 2]])
SKEWED = Counts.from_matrix(MATRIX, ["ok", "warn", "fail"])


@pytest.fixture(autouse=True)
def no_open_figures():
    """Doctests and the manual's code, which may have run just before, leave theirs open."""
    pyplot.close("all")


def counted(y_true, y_pred, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred)
    return acc


def skewed(classes):
    rng = np.random.default_rng(0)
    y_true = np.repeat(np.arange(classes), 5 + 2000 // np.arange(1, classes + 1))
    return counted(y_true, np.where(rng.random(len(y_true)) < 0.8, y_true, rng.permutation(y_true)))


def words(texts):
    return [text.get_text() for text in texts]


def overlap(texts):
    boxes = [Text.get_window_extent(text) for text in texts]
    return any(box.count_overlaps(boxes) > 1 for box in boxes)


def test_confusion_shades_each_row_by_its_share_and_writes_the_counts():
    ax = plot.confusion(SKEWED)
    np.testing.assert_allclose(ax.images[0].get_array(), MATRIX / MATRIX.sum(1, keepdims=True))
    assert words(ax.texts) == [str(count) for count in MATRIX.ravel()]
    assert words(ax.get_xticklabels()) == words(ax.get_yticklabels()) == ["ok", "warn", "fail"]


def test_confusion_rounds_counts_that_would_not_fit():
    matrix = np.diag([1620, 25_400, 3_100_000, *[7] * 27])
    assert words(plot.confusion(Counts.from_matrix(matrix)).texts)[:4] == [
        "1.6k",
        "25k",
        "3.1M",
        "7",
    ]


def test_confusion_gives_abstentions_a_column():
    ax = plot.confusion(counted(list("bbba"), ["b", "a", None, "a"]))
    assert words(ax.get_xticklabels()) == ["a", "b", "(no prediction)"]
    np.testing.assert_allclose(ax.images[0].get_array(), [[1, 0, 0], [1 / 3] * 3])


def test_confusion_of_many_classes_shows_the_heaviest_mistakes():
    acc = counted([*range(1000), 700, 700, 700], [*range(1000), 900, 900, 900])
    ax = plot.confusion(acc)
    assert words(ax.get_yticklabels())[:2] == ["700", "900"]
    assert ax.images[0].get_array()[0, 1] == 0.75
    assert ax.get_title().startswith("30 of 1,000 classes")


@pytest.mark.parametrize("metric", ["precision", "recall", "f1"])
def test_classes_shows_each_value_and_both_averages(metric):
    ax, read = plot.classes(SKEWED, metric), getattr(SKEWED, metric)
    points = np.column_stack([[900, 90, 10], list(read(None).values())])
    np.testing.assert_allclose(ax.collections[0].get_offsets(), points)
    assert [line.get_ydata()[0] for line in ax.lines] == [read("macro"), read("micro")]
    assert len({line.get_linestyle() for line in ax.lines}) == 2  # no need to see colour
    assert {note.get_text(): note.xy[0] for note in ax.texts} == {"ok": 900, "warn": 90, "fail": 10}


def test_classes_of_one_size_are_ranked():
    ax = plot.classes(counted(list("aabbcc"), list("aaaacb")), "recall")
    assert ax.collections[0].get_offsets().tolist() == [[3, 1], [1, 0], [2, 0.5]]
    assert "support 2 each" in ax.get_xlabel()


def test_classes_shows_a_class_with_no_support_and_counts_with_no_fn():
    ax = plot.classes(counted([0] * 100 + [1], [0] * 99 + [2, 1]))
    assert ax.get_xlim()[0] < 0
    ax = plot.classes(Counts(["a", "b"], [1, 10], [1, 90]), "precision")
    assert ax.get_xlabel() == "predictions"


@pytest.mark.parametrize("classes", [3, 20, 1000])
def test_no_text_covers_another(classes):
    acc = skewed(classes)
    matrix, points = plot.confusion(acc), plot.classes(acc)
    for ax in (matrix, points):
        ax.figure.draw_without_rendering()
    for texts in (matrix.get_yticklabels(), matrix.texts, points.texts):
        assert len(texts) >= 3
        assert not overlap(texts)


def test_curve_sorts_its_steps_and_leaves_a_gap_where_nothing_was_counted():
    macro, micro = plot.curve({30: SKEWED, 10: counted([1], [1]), 20: Accumulator()}).lines
    assert list(macro.get_xdata()) == [10, 20, 30]
    np.testing.assert_equal(macro.get_ydata(), [1, np.nan, SKEWED.f1("macro")])
    np.testing.assert_equal(micro.get_ydata(), [1, np.nan, 0.942])


def test_curve_takes_groups_by_time():
    groups, hours = Grouped(), [datetime(2025, 1, 1, hour, tzinfo=UTC) for hour in (9, 10)]
    groups.update_many(hours[::-1], [1, 1], [1, 0])
    ax = plot.curve(groups, "recall")
    ax.figure.draw_without_rendering()
    assert (list(ax.lines[1].get_xdata()), list(ax.lines[1].get_ydata())) == (hours, [0, 1])
    assert "09:30" in words(ax.get_xticklabels())


def test_models_share_the_axes_of_a_whole_name():
    ax = plot.curve({1: SKEWED, 2: counted([1], [1])}, "accuracy", label="old")
    plot.curve({1: counted([1, 2], [1, 1])}, "accuracy", ax=ax, label="new")
    plot.curve({1: Accumulator()}, "accuracy", ax=ax, label="not started")
    assert [line.get_ydata().tolist() for line in ax.lines] == [[0.942, 1], [0.5]]
    assert len({line.get_color() for line in ax.lines}) == 2
    assert words(ax.get_legend().get_texts()) == ["old", "new"]
    assert (ax.get_ylabel(), words(ax.texts)) == ("accuracy", [])
    assert plot.curve({1: SKEWED}, "mcc", ax=ax).get_ylabel() == ""  # the legend names it


def test_a_named_models_macro_and_micro_share_a_colour():
    ax = plot.curve({}, label="not started")
    for label in ("old", "new"):
        plot.curve({1: SKEWED}, ax=ax, label=label)
    first, second, third, fourth = (line.get_color() for line in ax.lines)
    assert first == second != third == fourth
    assert (ax.axison, words(ax.texts)) == (True, [])  # it no longer says "nothing counted"


def test_models_with_different_named_steps_line_up():
    ax = plot.curve({"de": SKEWED, "fr": SKEWED}, "f1_macro")
    plot.curve({"fr": SKEWED, "it": SKEWED}, "f1_macro", ax=ax)
    assert [list(line.get_xdata()) for line in ax.lines] == [[0, 1], [1, 2]]
    assert words(ax.get_xticklabels()) == ["de", "fr", "it"]


def test_a_step_without_the_positive_class_leaves_a_gap():
    steps = dict.fromkeys(range(50), counted(["ok", "warn"], ["ok", "ok"]).counts()) | {7: SKEWED}
    (line,) = plot.curve(steps, "recall_binary", pos_label="fail").lines
    np.testing.assert_equal(line.get_ydata()[6:9], [np.nan, 0.2, np.nan])
    assert line.get_markevery()[7]  # or a lone point would not show


@pytest.mark.parametrize("label", ["<script>", "$x^$", "_hidden", "a\nb", "\x1b[2J"], ids=ascii)
def test_labels_stay_text(label):
    acc = counted([label, label, "z", "z", "z"], [label, "z", "z", "z", "z"])
    named = plot.curve({1: acc}, "accuracy", label=label)
    for ax in (plot.confusion(acc), plot.classes(acc), plot.curve({label: acc}), named):
        picture = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(picture, format="svg")
        shown = repr(label)[1:-1].replace("<", "&lt;").replace(">", "&gt;")
        assert f">{shown}</text>" in picture.getvalue().replace("> _", ">_")


@pytest.mark.parametrize(
    ("draw", "state", "empty"),
    [
        (plot.confusion, SKEWED, Accumulator()),
        (plot.classes, SKEWED, Accumulator()),
        (plot.curve, {1: SKEWED}, {}),
    ],
)
def test_given_axes_are_used_and_an_empty_state_says_so(draw, state, empty):
    ax = matplotlib.figure.Figure().subplots()
    assert draw(state, ax=ax) is ax
    assert pyplot.get_fignums() == []
    assert words(draw(empty).texts) == ["nothing counted"]


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda: plot.confusion(counted([1], [1], confusion=False)), "confusion=True"),
        (lambda: plot.confusion(counted([{1}], [{1}], multilabel=True)), "multilabel"),
        (lambda: plot.classes(SKEWED, "mcc"), "'precision', 'recall', 'f1'"),
        (lambda: plot.classes(Grouped()), r"total\(\)"),
        (lambda: plot.curve([SKEWED]), "enumerate"),
        (lambda: plot.curve({1: Grouped()}), r"total\(\)"),
        (lambda: plot.curve({}, "acuracy"), "did you mean 'accuracy'"),
        (lambda: plot.curve({1: SKEWED}, "log_loss"), "needs scores"),
        (lambda: plot.curve({1: SKEWED}, "f1_binary", pos_label="Fail"), "none of the classes"),
        (lambda: plot.curve(dict.fromkeys([1, 2], Accumulator())), r"counts\(\)"),
    ],
)
def test_a_refusal_leaves_no_figure(call, way_out):
    with pytest.raises((TypeError, ValueError), match=way_out):
        call()
    assert pyplot.get_fignums() == []


def test_the_example_draws_the_readmes_picture(tmp_path, monkeypatch, capsys):
    root, picture = Path(__file__).parents[1], tmp_path / "picture.png"
    monkeypatch.setattr(sys, "argv", ["example", str(picture)])
    runpy.run_path(str(root / "examples" / "macro_micro_plot.py"))
    assert "The small classes do worse" in capsys.readouterr().out  # as its title claims
    assert pyplot.imread(picture).shape == pyplot.imread(root / "docs" / "macro-micro.png").shape


@pytest.mark.parametrize("normalize", ["true", "pred", "all"])
@pytest.mark.parametrize("labels", [None, ["fail", "ok"], ["warn", "never"]])
def test_confusion_takes_labels_and_normalize(labels, normalize):
    y_true, y_pred = (np.repeat(SKEWED.classes, 3), np.tile(SKEWED.classes, 3))
    options = {"labels": labels or SKEWED.classes, "normalize": normalize}
    expected = confusion_matrix(y_true, y_pred, sample_weight=MATRIX.ravel(), **options)
    ax = plot.confusion(SKEWED, labels=labels, normalize=normalize)
    np.testing.assert_allclose(ax.images[0].get_array(), expected)
    assert words(ax.texts) == [f"{share:.2f}" for share in expected.ravel() if share]
    assert words(ax.get_yticklabels()) == options["labels"]


def test_confusion_takes_target_names():
    acc = counted([0, 1, 2], [0, 1, 1])
    assert words(plot.confusion(acc, target_names=["a", "b", "c"]).get_xticklabels()) == [*"abc"]
    ax = plot.confusion(acc, labels=[2, 1], target_names={2: "$x^$"})
    ax.figure.draw_without_rendering()
    assert words(ax.get_yticklabels()) == ["$x^$", "1"]
    with pytest.raises(ValueError, match="2 names for 3 classes"):
        plot.confusion(acc, target_names=["a", "b"])
    with pytest.raises(ValueError, match="normalize must be"):
        plot.confusion(acc, normalize=True)


def by_user(seed, **settings):
    rng = np.random.default_rng(seed)
    y_true, guesses = rng.integers(0, 3, (2, 2000))
    acc = Accumulator(units=True, **settings)
    y_pred = np.where(rng.random(2000) < 0.7, y_true, guesses)
    acc.update_many(y_true, y_pred, unit=np.arange(2000) // 10)
    return acc


def test_classes_shows_the_intervals_of_a_state_with_units():
    acc = by_user(0)
    ax, macro = plot.classes(acc), acc.interval("f1_macro")
    assert f"{macro.low:.3f}–{macro.high:.3f}" in ax.lines[0].get_label()
    assert len(ax.patches) == 2
    for label, bar in enumerate(
        sorted(ax.collections[1:], key=lambda x: x.get_segments()[0][0, 1])
    ):
        lows = sorted(acc.interval("f1_binary", pos_label=each).low for each in range(3))
        assert bar.get_segments()[0][0, 1] == pytest.approx(lows[label])
    assert (len(ax.collections), len(plot.classes(SKEWED).collections)) == (4, 1)


def test_classes_leaves_the_background_out():
    acc = by_user(0, background=0)
    ax = plot.classes(acc)
    assert set(words(ax.texts)) == {"1", "2"}
    assert [line.get_ydata()[0] for line in ax.lines] == [acc.f1("macro"), acc.f1("micro")]


def test_curve_has_a_band_where_the_snapshots_have_units():
    steps = {step: by_user(step).counts() for step in range(3)}
    [band] = plot.curve(steps, "mcc").collections
    found = [counts.interval("mcc") for counts in steps.values()]
    assert set(band.get_paths()[0].vertices[:, 1]) == {y for x in found for y in (x.low, x.high)}
    assert not plot.curve(steps, "n").collections
    assert not plot.curve({0: SKEWED}).collections


def test_a_recall_with_no_positives_is_a_gap():
    steps = {0: counted([1, 0], [1, 0]), 1: counted([0, 0], [1, 0])}
    np.testing.assert_equal(plot.curve(steps, "recall_binary").lines[0].get_ydata(), [1, np.nan])
