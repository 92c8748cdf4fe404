"""Reports, and how every result shows itself."""

import math
import pickle
from datetime import timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from sklearn.metrics import classification_report, jaccard_score

from streamavg import Accumulator, Counts, Fading, Grouped, Last, Within
from streamavg._display.text import printable

HOSTILE = ["<script>", "$x^$", "_hidden", "a\nb", "\x1b[2J", "\x9b1m", "\u202eab", "\udc80", "&lt;"]


def counted(y_true, y_pred, w=None, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred, w)
    return acc


def results(label):
    """Each kind of page, with `label` wherever a user's text can stand."""
    y_true, y_pred = [label] * 2 + ["z"] * 8, [label] + ["z"] * 9
    acc, groups = counted(y_true, y_pred), Grouped()
    groups.update_many([label] * 10, y_true, y_pred)
    junk = counted(["z"] * 10, y_pred)
    renamed = counted([0], [0]).report(target_names={0: label})
    return acc.report(), acc.explain(), groups.report(), junk.report(), renamed


def assert_same(ours, theirs):
    assert set(ours) == {*theirs, "micro avg"}
    for key, row in theirs.items():
        assert ours[key] == pytest.approx(row, nan_ok=True), key


@given(
    st.lists(
        st.tuples(st.sampled_from("abcd"), st.sampled_from("abce"), st.sampled_from([1, 0.5, 7])),
        min_size=1,
    ),
    st.none() | st.lists(st.sampled_from("abcdef"), min_size=1, unique=True),
    st.sampled_from([0.0, 1.0, math.nan]),
)
def test_to_dict_is_scikit_learns(samples, labels, fill):
    y_true, y_pred, w = zip(*samples, strict=True)
    options = {"labels": labels, "zero_division": fill}
    assert_same(
        counted(y_true, y_pred, w).report(**options).to_dict(),
        classification_report(y_true, y_pred, sample_weight=w, output_dict=True, **options),
    )


def test_multilabel_to_dict_is_scikit_learns():
    y_true, y_pred = np.random.default_rng(0).random((2, 50, 4)) < 0.3
    assert_same(
        counted(y_true, y_pred, multilabel=True).report().to_dict(),
        classification_report(y_true, y_pred, output_dict=True, zero_division=0.0),
    )


def test_the_table():
    acc = counted(["cat"] * 1200 + ["dog"] * 2, ["cat"] * 1201 + [None])
    assert str(acc.report()).splitlines() == [
        "              precision  recall  f1-score  support",
        "cat              0.9992  1.0000    0.9996    1,200",
        "dog              0.0000  0.0000    0.0000        2",
        "",
        "micro avg        0.9992  0.9983    0.9988    1,202",
        "macro avg        0.4996  0.5000    0.4998    1,202",
        "weighted avg     0.9975  0.9983    0.9979    1,202",
        "",
        "1 sample had no prediction.",
    ]


def test_metrics_choose_the_columns():
    y_true, y_pred = np.random.default_rng(0).integers(0, 60, (2, 2000))
    report = counted(y_true, y_pred).report(metrics=["jaccard", "f1"])
    assert list(report.to_dict()["7"]) == ["jaccard", "f1-score", "support"]
    for average in ("macro", "micro", "weighted"):
        expected = jaccard_score(y_true, y_pred, average=average)
        assert report.to_dict()[f"{average} avg"]["jaccard"] == pytest.approx(expected)
    alone = str(counted(y_true, y_pred).report(metrics="jaccard"))
    assert alone.split("\n")[0].split() == ["jaccard", "support"]
    assert "the 15 of lowest jaccard" in alone


@pytest.mark.parametrize("labels", [None, [2, 0, 1]])
def test_target_names_are_scikit_learns(labels):
    y_true, y_pred, names = [0, 1, 2, 2], [0, 2, 2, 1], ["road", "sky", "car"]
    options = {"labels": labels, "target_names": names}
    theirs = classification_report(y_true, y_pred, output_dict=True, **options)
    assert_same(counted(y_true, y_pred).report(**options).to_dict(), theirs)
    options["target_names"] = dict(zip(labels or np.arange(3), names, strict=True))
    assert_same(counted(y_true, y_pred).report(**options).to_dict(), theirs)


def test_target_names_stay_with_their_labels_when_a_class_is_absent():
    names = ["road", "sky", "car"]
    declared = counted([0, 2], [0, 2], classes=range(3)).report(target_names=names)
    mapped = counted([0, 2, 5], [0, 2, 5]).report(target_names=dict(enumerate(names)))
    assert list(declared.to_dict())[:2] == ["road", "car"]
    assert list(mapped.to_dict())[:3] == ["road", "car", "5"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"metrics": ["iou"]}, "jaccard.*not 'iou'"),
        ({"metrics": ["f1_macro"]}, r"call metrics\(\)"),
        ({"metrics": []}, "metrics is empty"),
        ({"target_names": ["road", "sky", "car"]}, "3 names for 2 classes"),
        ({"target_names": {"0": "road"}}, "the text '0' and the number 0"),
    ],
)
def test_wrong_columns_and_names_are_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        counted([0, 2], [0, 2]).report(**options)


def notes(report):
    return " ".join(str(report).split("\n\n")[-1].split())


def test_a_note_says_when_classes_that_are_never_true_lower_the_macro_average():
    y_true, y_pred = ["a", "b"] * 50, ["a", "b"] * 48 + ["Sure!", "?", "?", "b"]
    acc, groups = counted(y_true, y_pred), Grouped()
    groups.update_many(np.arange(100) // 50, y_true, y_pred)
    without = acc.f1("macro", labels=["a", "b"])
    assert notes(acc.report()) == (
        f"2 classes were only ever predicted ('?' and 'Sure!'). Without them, macro F1 is "
        f"{without:.4f}, not {without / 2:.4f}. To leave them out, give the true classes as "
        'labels=, or count with Accumulator(classes, unknown="abstain").'
    )
    assert f"pooled macro F1 is {without:.4f}" in notes(groups.report())
    assert acc.report()._page(way_out="Use --classes.").notes[-1] == "Use --classes."
    assert "only ever" not in str(acc.report(labels=["a", "b", "?"]))
    assert "only ever" not in str(acc.report(metrics=["recall"], zero_division=math.nan))
    declared = counted(y_true, y_pred, classes=acc.classes)
    assert notes(declared.report()).endswith("as labels=.")
    idle = Counts(["a", "junk", "unused"], tp=[1, 0, 0], fp=[0, 1, 0], fn=[0, 0, 0])
    assert "('junk'). Without it, macro F1 is 0.5000, not 0.3333" in notes(idle.report())


@pytest.mark.parametrize(("classes", "noted"), [(90, True), (110, False)])
def test_the_note_takes_a_point(classes, noted):
    y_true = np.repeat(np.arange(classes), 100)
    acc = counted(y_true, np.append(y_true[:-1], -1))
    assert ("1 class was only ever predicted (-1)" in str(acc.report())) is noted


@pytest.mark.parametrize("window", [None, Last(3), Fading(5)], ids=str)
def test_every_result_pickles(window):
    acc = counted(list("aabb"), list("abbc"), window=window)
    groups = Grouped(acc)
    groups.update_many(list("ppqq"), list("aabb"), list("abbc"))
    for result in (acc.report(metrics=["jaccard"]), groups.report(), groups.report(pos_label="a")):
        loaded = pickle.loads(pickle.dumps(result))
        assert str(loaded) == str(result)
        if not isinstance(window, Fading):  # whose counts are rescaled, to the last bit or so
            assert repr(loaded.to_dict()) == repr(result.to_dict())
    for result in (acc.counts(), acc.explain(), counted([0], [1]).interval("f1", "macro")):
        loaded = pickle.loads(pickle.dumps(result))
        assert (loaded, str(loaded)) == (result, str(result))


def test_a_class_named_like_a_summary_row_keeps_its_own():
    report = counted(["macro avg", "b"], ["macro avg", "macro avg"]).report()
    assert report.to_dict()["macro avg (class)"]["precision"] == 0.5
    assert report.to_dict()["macro avg"]["precision"] == 0.25
    assert "macro avg (class)" in str(report)


def test_columns_align_with_wide_and_combining_characters():
    labels = [
        "猫",
        "ねことイヌとトリとサカナ",
        "e\u0301te\u0301",
        "🐈",
        "ｆｕｌｌ",
        "長" * 50,
        "a\tb",
    ]
    lines = str(counted(labels, labels).report()).splitlines()
    assert len({cell_len(line) for line in lines if line}) == 1
    assert cell_len(lines[0]) <= 80


def test_long_and_blank_names_can_be_told_apart():
    labels = ["x" * 500 + "1", "x" * 500 + "2", "", "a", "a "]
    rows = str(counted(labels, labels).report()).splitlines()[1:6]
    assert [row.split("  ")[0][-4:] for row in rows] == ["''", "a", "'a '", "xxx1", "xxx2"]


def test_a_thousand_classes_are_cut_to_the_lowest_and_the_largest():
    y_true = np.repeat(np.arange(1000), np.arange(1000) + 1)
    acc = counted(y_true, np.where(y_true % 100 == 50, None, y_true))
    lowest, largest, averages, note = str(acc.report()).split("\n\n")
    assert [int(row.split()[0]) for row in lowest.splitlines()[1:11]] == [*range(950, 0, -100)]
    assert [int(row.split()[0]) for row in largest.splitlines()] == [*range(994, 984, -1)]
    assert "0.9900" in averages
    assert note.startswith("Showing 25 of 1,000 classes")
    assert "Showing 25 of 1,000 classes" in acc.report()._repr_html_()
    assert len(acc.report().to_dict()) == 1004
    assert len(str(acc.report(labels=acc.classes)).splitlines()) > 1000


def test_groups_come_lowest_first():
    groups = Grouped()
    groups.update_many(list("ppqqq"), list("ababb"), list("abbbb"))
    assert str(groups.report()).splitlines() == [
        "group  macro F1  micro F1  classes  samples  lowest class (F1)",
        "q        0.4000    0.6667        2        3  a (0.0000)",
        "p        1.0000    1.0000        2        2  a (1.0000)",
    ]
    assert list(groups.report().to_dict().items()) == [
        (key, groups[key].report().to_dict()) for key in "qp"
    ]
    assert str(Grouped().report()) == "There are no groups."


def test_one_class_in_each_group():
    groups = Grouped()
    groups.update_many(list("oopppqq"), list("bcaabab"), list("bcababb"))
    report = groups.report(pos_label="a")
    assert str(report).splitlines() == [
        "group  precision  recall  f1-score  support",
        "q            nan  0.0000    0.0000        1",
        "p         0.5000  0.5000    0.5000        2",
        "o            nan     nan       nan        0",  # it never met the class, so it comes last
    ]
    assert report.to_dict()["p"] == groups["p"].report().to_dict()["a"]
    assert groups.report(pos_label="a", zero_division=0.0).to_dict()["o"]["recall"] == 0
    with pytest.raises(ValueError, match="'A' is none of the classes"):
        groups.report(pos_label="A")


def test_many_groups_are_cut():
    groups, keys = Grouped(), np.arange(200)
    groups.update_many(keys, np.zeros(200, int), (keys == 123).astype(int))
    text = str(groups.report())
    assert text.splitlines()[1].startswith("123 ")
    assert "Showing 25 of 200 groups" in text
    assert len(groups.report().to_dict()) == 200


@pytest.mark.parametrize("label", HOSTILE, ids=ascii)
def test_labels_stay_text(label):
    shown = repr(label)[1:-1]
    for result, plain in zip(results(label), results("q"), strict=True):
        assert shown in str(result)
        assert str(result).replace("\n", "").isprintable()
        page, plain_page = (ElementTree.fromstring(r._repr_html_()) for r in (result, plain))
        assert shown in [cell.text for cell in page.iter("td")]
        assert [node.tag for node in page.iter()] == [node.tag for node in plain_page.iter()]
        assert "mathjax_ignore" in page.get("class")


def test_printable_leaves_ordinary_text_alone():
    text = "naïve 猫\u3000می\u200cشود C:\\new"
    assert printable(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "Last(1000)",
        "Within(timedelta(minutes=90))",
        "Within(timedelta(days=7), step=timedelta(hours=1))",
        "Fading(2.5)",
        "Fading(timedelta(microseconds=1001))",
    ],
)
def test_a_window_shows_the_call_that_makes_it(text):
    names = {"Last": Last, "Within": Within, "Fading": Fading, "timedelta": timedelta}
    assert repr(eval(text, names)) == text


def test_counts_show_their_size():
    assert repr(Counts.from_matrix([[1000, 1], [0, 1]])) == "<Counts: 1,002 samples, 2 classes>"
    assert repr(Counts(["a"], [1], [1])) == "<Counts: hand-built, 1 class>"
