"""One rule makes labels of cells, in every column and format."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamavg import Accumulator, dumps, load, save
from tests.cli.support import as_csv, as_json_lines, put


@pytest.fixture
def state(run):
    def state(*arguments):
        result = run("score", *arguments, "--save", "state.json")
        assert result.status == 0, result.err
        return load("state.json")

    return state


def counted(y_true, y_pred, **settings):
    acc = Accumulator(**settings)
    acc.update_many(y_true, y_pred)
    return acc


SPELLINGS = {
    **dict.fromkeys(["1", "1.0", " 1.00 ", "+1", "1,0", "1.000000000000000000e+00"], 1),
    **dict.fromkeys(["true", "TRUE", "True"], True),
    **{
        text: text
        for text in ["007", "NA", "null", "no", "nan", "None", "12E3", "1_0", "1.2.3", "٣"]
    },
    "-5": -5,
    "1.2345678E7": 12345678,
    "1e+007": 10**7,
    "fAlSe": False,
    "9007199254740993.0": 9007199254740993,
    str(2**70): 2**70,
}


@pytest.mark.parametrize("cell", SPELLINGS)
def test_the_rule(state, cell):
    put("f.csv", as_csv([(cell, cell, 1)]))
    put("f.jsonl", as_json_lines([(cell, cell)]))
    pd.DataFrame({"y_true": [cell], "y_pred": [cell]}).to_parquet("f.parquet")
    for name in ("f.csv", "f.jsonl", "f.parquet"):
        (label,) = state(name).classes
        assert (label, type(label)) == (SPELLINGS[cell], type(SPELLINGS[cell]))
        assert state(name, "--text").classes == [cell.strip()]


def test_numbers_are_one_class_across_columns_files_and_python(run, state):
    put("a.csv", "y_true,y_pred\n1,1.0\n2.0,1\n")
    put("b.jsonl", '{"y_true": 1.0, "y_pred": "1"}\n{"y_true": "2", "y_pred": 2}\n')
    pd.DataFrame({"y_true": np.int8([1, 2]), "y_pred": np.float32([2, 2])}).to_parquet("c.parquet")
    state("a.csv", "b.jsonl", "c.parquet")
    save(counted([2], [1]), "python.json")
    assert run("merge", "state.json", "python.json", "--save", "all.json").status == 0
    assert dumps(load("all.json")) == dumps(counted([1, 2, 1, 2, 1, 2, 2], [1, 1, 1, 2, 2, 2, 1]))


def test_a_json_number_is_a_number_however_it_is_written(state):
    numbers = ["1.2345678E7", "12345678e0", "1234567800E-2", "12345678.0"]
    put("f", "".join(f'{{"y_true":12345678,"y_pred":{number}}}\n' for number in numbers))
    assert state("f") == counted([12345678] * 4, [12345678] * 4)
    put("f", '{"y_true":[12E3],"y_pred":"[12e3]"}\n{"y_true":["12E3"],"y_pred":[]}\n')
    assert state("f", "--multilabel").recall(None) == {12000: 1, "12E3": 0}


def test_a_parquet_map_holds_flags(state):
    kind = pa.map_(pa.string(), pa.bool_())
    true, pred = [{"a": True, "b": False}, {"b": True}], [{"a": True, "c": False}, {}]
    pq.write_table(pa.table({"y_true": pa.array(true, kind), "y_pred": pa.array(pred, kind)}), "f")
    assert state("f", "--multilabel") == counted(true, pred, multilabel=True)


def test_bools_of_every_format(state):
    put("a.jsonl", as_json_lines([(True, False)]))
    pd.DataFrame({"y_true": [False, True], "y_pred": [False, None]}).to_parquet("b.parquet")
    wanted = counted([True, False, True], [False, False, None])
    assert dumps(state("a.jsonl", "b.parquet")) == dumps(wanted)
    assert state("a.jsonl", "b.parquet", "--text").classes == ["false", "true"]


def test_an_accent_is_the_same_however_it_is_encoded(state):
    assert state(put("f", "y_true,y_pred\ncaf\xe9,cafe\u0301\n")).recall(None) == {"caf\xe9": 1}


@pytest.mark.parametrize("large", [np.float64(2**60), np.float32(2**24)], ids=str)
def test_a_float_that_may_have_lost_digits_is_refused(run, large):
    frame = pd.DataFrame({"y_true": [1, 2], "y_pred": np.array([1, large], type(large))})
    run("score", put("f", frame.to_parquet())).refused("row 2", "too large")
    if large > 2**53:
        run("score", put("f", frame.to_csv())).refused("line 3", "too large")


def test_text_keeps_codes(state):
    put("a.csv", "y_true,y_pred\n250.01,250.10\n250,250.0\n")
    put("b.jsonl", '{"y_true": 250.10, "y_pred": 250}\n')
    assert state("a.csv", "b.jsonl", "--text").classes == ["250", "250.0", "250.01", "250.10"]


def test_an_empty_prediction_is_an_abstention(state):
    put("a.csv", 'y_true,y_pred\n1,\n1,""\n2, \n2,2\n')
    put("b.jsonl", as_json_lines([(1, None), (1, ""), (2, float("nan")), (2, 2)]))
    for name, pred in (("c", [None, None, None, 2.0]), ("d", [None, "", None, "2"])):
        pd.DataFrame({"y_true": [1, 1, 2, 2], "y_pred": pred}).to_parquet(name)
    for name in ("a.csv", "b.jsonl", "c", "d"):
        assert state(name) == counted([1, 1, 2, 2], [None, None, None, 2])


def test_unused_parquet_categories_are_not_read(state):
    column = pd.Categorical(["a", "b"], categories=["", "0.5", "a", "b"])
    pd.DataFrame({"y_true": column, "y_pred": column}).to_parquet("f")
    assert state("f").classes == ["a", "b"]


def test_ignore_follows_the_rule(state):
    put("f.csv", "y_true,y_pred\n-100.0,1\npad,1\n1,1\n2,pad\n")
    wanted = counted([1, 2], [1, None], ignore=[-100, "pad"])
    assert state("f.csv", "--ignore", "-100", "--ignore", "pad") == wanted


def test_a_fraction_is_a_label_where_an_option_names_it(run):
    put("f.csv", "y_true,y_pred\n1,1\n0.5,1\n0,0\n0.50,0.5\n")
    assert run("score", "f.csv", "--ignore", "0.5", "--json").report()["accuracy"] == 1
    assert run("score", "f.csv", "--classes", "0,0.5,1", "--json").report()["accuracy"] == 0.75


@pytest.mark.parametrize("write", [as_csv, as_json_lines])
def test_a_late_change_of_type_is_like_an_early_one(run, state, write):
    rows, odd = [(10_001, 10_002, 1), (10_002, 10_002, 1)] * 60_000, [("other", 10_001.0, 1)]
    wanted = counted(*list(zip(*rows, *odd, strict=True))[:2])
    assert state(put("late", write(rows + odd))) == wanted
    assert state(put("early", write(rows[:1] + odd + rows[1:]))) == wanted
    line = 120_001 + (write is as_csv)
    run("score", put("f", write([*rows, (1, 0.5, 1)]))).refused(f"line {line}: ", "score")


def test_half_a_surrogate_pair_stays_a_label(installed):
    result = installed("score", put("f.jsonl", '{"y_true": "\\ud83d", "y_pred": "\\ud83d"}'))
    assert result.status == 0
    assert "\\ud83d" in result.out


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("Cat,cat\ndog,dog\n", "differ only in letter case, and are counted apart: 'Cat', 'cat'"),
        ("cat,\uff43at\ndog,dog\n", "Unicode form"),
    ],
)
def test_warnings(run, body, words):
    result = run("score", put("f.csv", "y_true,y_pred\n" + body), "--json", "--save", "s.json")
    assert result.report()["accuracy"] in (0, 0.5, 1)
    assert words in result.err
    assert run("report", "s.json").err.splitlines() == result.err.splitlines()[-1:]


LIST_FORMS = {
    "json": json.dumps,
    "python": str,
    "tuple": lambda labels: str(tuple(labels)),
    "set": lambda labels: str(set(labels)),
    "numpy": lambda labels: str(np.array(labels)),
    "numpy scalars": lambda labels: str(list(np.array(labels))),
    "flags": lambda labels: json.dumps({"never": False} | dict.fromkeys(labels, True)),
    **{mark: lambda labels, m=mark: m.join(map(str, labels)) or "[]" for mark in ("|", "; ", ",")},
}


@pytest.mark.parametrize("labels", [(0, 1, 12), ("cat", "hot dog", "it's")])
@pytest.mark.parametrize("form", [*LIST_FORMS, "jsonl", "parquet"])
def test_lists_of_labels(state, form, labels):
    a, b, c = labels
    y_true, y_pred = [[a, b], [], [c], [a, b, c]], [[b, a], [c], [], [b, c]]
    rows = list(zip(y_true, y_pred, strict=True))
    if form == "parquet":
        pd.DataFrame(rows, columns=["y_true", "y_pred"]).to_parquet("f")
    elif form == "jsonl":
        put("f", as_json_lines(rows))
    else:
        put("f", as_csv([map(LIST_FORMS[form], row) for row in rows], ("y_true", "y_pred")))
    wanted = counted(map(set, y_true), map(set, y_pred), multilabel=True)
    assert dumps(state("f", "--multilabel")) == dumps(wanted)


def test_two_indicator_columns_are_not_a_perfect_score(run):
    put("f.jsonl", as_json_lines([([1, 0], [0, 1]), ([0, 1], [1, 0])]))
    run("score", "f.jsonl", "--multilabel").refused("f.jsonl", "indicators")


def test_labels_with_spaces_between_them_are_refused(run):
    put("f.csv", "y_true,y_pred\nclear primary,primary clear\nhaze,haze\n")
    run("score", "f.csv", "--multilabel").refused("'clear primary'", "a|b", "--classes")
    put("f.csv", "y_true,y_pred\nhot dog,hot dog\nhaze|road,haze\n")
    assert run("score", "f.csv", "--multilabel", "--json").report()["hot dog"]["recall"] == 1


@pytest.mark.parametrize("body", ["cat,0\ndog,1\n", "cat,LABEL_0\ndog,LABEL_1\n"])
def test_names_against_ids_are_refused(run, body):
    run("score", put("f.csv", "y_true,y_pred\n" + body)).refused("map one to", "--classes")
