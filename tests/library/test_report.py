"""Reports, and how every result shows itself."""

import math
from datetime import timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from sklearn.metrics import classification_report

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
    return acc.report(), acc.explain(), groups.report()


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
