"""Warnings, and errors whose way out is one that the command offers."""

import gzip

import pandas as pd
import pytest

from tests.cli.support import as_csv, assert_matches, put, sample

ROWS = [row[:2] for row in sample()]
FRAME = pd.DataFrame(ROWS, columns=["y_true", "y_pred"])
CSV = FRAME.to_csv(index=False)
PANDAS = 'orient="records", lines=True'


def test_the_advice_for_mixed_encodings_gives_the_right_answer(run):
    files = put("new", CSV), put("old", CSV.encode("cp1252"))
    run("score", *files).refused("old, line ", "every file", "--save", "merge")
    assert run("score", "new", "--save", "a").err == ""
    assert run("score", "old", "--encoding", "cp1252", "--save", "b").err == ""
    assert_matches(run("report", "a", "b", "--json").report(), ROWS * 2)


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1"])
@pytest.mark.parametrize("word", ["café", "voilà", "Été"])
def test_a_misdecoded_twin_is_refused(run, word, encoding):
    text = as_csv([(word, word, word)])
    files = put("new", text), put("old", text.encode(encoding))
    run("score", *files, "--encoding", encoding).refused(f"the labels {word!r}, ", "--save")
    text = as_csv([("a", "a", word)])
    files = put("new", text), put("old", text.encode(encoding))
    run("score", *files, "--encoding", encoding, "--by", "w").refused(f"the groups {word!r}, ")


@pytest.mark.parametrize("mark", ["NA", "nan", "NULL", "\\N", "#N/A", "None", "<NA>"])
def test_a_missing_value_is_none_among_numbers_and_a_class_among_text(run, mark):
    result = run("score", put("f", as_csv([(1, 1, 1), (0, mark, 1)])), "--json")
    assert (result.report()["macro avg"]["recall"], result.err) == (0.5, "")
    assert mark in run("score", "f", "--text", "--json").report()
    put("f", as_csv([(1, 1, 1), (mark, 0, 1)]))
    run("score", "f").refused("line 3", "missing value", "--ignore")
    assert run("score", "f", "--ignore", mark, "--json").report()["accuracy"] == 1
    result = run("score", put("f", as_csv([("No", "Si", 1), (mark, mark, 1)])))
    assert f"missing values, but are counted as classes: {mark!r}." in result.err


@pytest.mark.usefixtures("any_cut")
def test_a_mark_that_is_ever_true_is_never_taken_for_a_missing_value(run):
    rows = [("-", "-", 1)] + [(1, 1, 1), (2, "-", 1)] * 20
    assert run("score", put("f", as_csv(rows)), "--json").report()["-"]["precision"] == 1 / 21
    result = run("score", put("f", as_csv(rows[::-1])), "--json")
    assert "--text" in result.err if result.status else result.report()["-"]["precision"] == 1 / 21


def test_wekas_missing_truth_is_named(run):
    put("f", as_csv([("1:yes", "1:yes", 1), ("1:?", "2:no", 1)]))
    assert "missing values, but are counted as classes: '1:?'" in run("score", "f").err


def test_rs_missing_values_are_named_until_they_are_ignored(run):
    put("f.csv", '"","y_true","y_pred"\n"1","No","No"\n"2",NA,NA\n"3","Si","No"\n')
    assert "look like missing values" in run("score", "f.csv").err
    result = run("score", "f.csv", "--ignore", "NA", "--json")
    assert (result.report()["accuracy"], result.err) == (0.5, "")


def test_rs_tables_are_told_the_cause(run):
    table = '"y_true"\t"y_pred"\n"1"\t"a"\t"a"\n"2"\t"b"\t"a"\n'
    run("score", put("f", table)).refused("line 2", "row.names=FALSE")
    run("score", put("f", table.replace("\t", " "))).refused("Spaces do not separate", "write.csv")
    assert "row.names" not in run("score", put("f", "y_true,y_pred\na,a\n1,a,a\n")).err


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        ("spam", odd)
        for odd in ("spam.", '"spam"', "**Spam**", "`spam`", "(spam)", "spam!", "“spam”。")
    ]
    + [(1, "1."), (True, "True."), ("<=50K", "<=50K.")],
)
def test_a_label_with_punctuation_around_it_is_named(run, usual, odd):
    err = run("score", put("f", as_csv([(usual, usual, 1)] * 9 + [(usual, odd, 1)]))).err
    assert "counted apart" in err
    assert repr(odd) in err


@pytest.mark.parametrize(
    "cells",
    [
        ("a,b", "b,a"),
        ("a|b", "b|a"),
        ("a; b", "a", "b"),
        ("3 17", "17 3"),
        ("{'a', 'b'}",),
        ("[1 2]",),
    ],
)
def test_lists_without_multilabel_are_refused(run, cells):
    run("score", put("f", as_csv([(cell, cell, 1) for cell in cells]))).refused("--multilabel")
    assert run("score", "f", "--text", "--json").report()["accuracy"] == 1


def test_ordinary_labels_get_no_warning(run):
    labels = ["C", "C#", "C++", "A+", "A-", 1, -1, "<5", ">5", "tench, Tinca tinca", "?", "!"]
    assert run("score", put("f", as_csv([(y, y, 1) for y in labels[:-2]]))).err == ""
    labels = [*labels[-3:], "none", "hot dog", "hot", "dog"]
    assert run("score", put("f", as_csv([(y, y, 1) for y in labels]))).err == ""


STRAY = 'text\ty_true\ty_pred\n"Hi\ta\ta\nno\ta\tb\nyes\tb\tb\nit is 27"\tb\ta\n'


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize(("before", "note"), [(0, ""), (14, "x"), (1, '5" wide')])
def test_stray_quotes_that_swallow_rows_are_refused(run, separator, before, note):
    text = STRAY.replace("\n", "\n" + f"{note}\ta\ta\n" * before, 1)
    result = run("score", put("f", text.replace("\t", separator)))
    result.refused(f"f, line {before + 2}: a quoted cell makes one row of 4 lines", "--no-quotes")
    result = run("score", "f", "--no-quotes", "--json")
    assert_matches(result.report(), ["aa", "ab", "bb", "ba"] + ["aa"] * before)
    assert result.err == ""


@pytest.mark.parametrize(
    "text",
    [
        STRAY.replace('27"', "27"),
        STRAY.replace('"Hi', '"Hi" he said'),
    ],
)
def test_other_stray_quotes_are_refused_naming_the_option(run, text):
    run("score", put("f", text)).refused("line 2", "--no-quotes")
    assert run("score", "f", "--no-quotes", "--json").report()["macro avg"]["support"] == 4


@pytest.mark.parametrize(
    "content",
    [
        "y_true,y_pred",
        "y_true,y_pred\n,\n",
        gzip.compress(b"y_true,y_pred\n"),
        FRAME[:0].to_parquet(),
    ],
    ids=["header", "empty rows", "gzip", "parquet"],
)
def test_a_shard_without_rows_counts_as_none(run, content):
    result = run("score", put("a", content), put("b", CSV), put("c", content), "--json")
    assert_matches(result.report(), ROWS)
    assert result.err == "Warning: there are no rows under the header of 'a', 'c'\n"
    run("score", "a", "c").refused("no rows", "'a', 'c'")
    run("score", "b", put("zero", "")).refused("zero: the file is empty")
    run("score", "b", put("other", "x,y\n")).refused("other", "no column")


@pytest.mark.parametrize("gate", ["f1_binary", "recall_samples"])
@pytest.mark.parametrize("labels", ["ab", "023"])
def test_a_gate_that_does_not_apply_names_those_that_do(run, gate, labels):
    put("f", as_csv(sample(labels=labels)))
    result = run("score", "f", "--fail-under", f"{gate}=0.5")
    result.refused(gate, "macro, micro or weighted")
    assert "pos_label" not in result.err


@pytest.mark.parametrize("option", ["--time", "--true", "--weight", "--save", "--plot"])
def test_a_second_value_is_refused(run, option):
    run("score", put("f", CSV), option, "a", f"{option}=b").refused(option, "give it once")


def test_a_state_is_sent_to_report(run):
    assert run("score", put("f", CSV), "--save", "st.json").status == 0
    run("score", "st.json").refused("st.json: this is a saved state", "streamavg report")


def test_prose_with_as_many_commas_as_a_row_is_one_cell(run):
    put("f", 'text,y_true,y_pred\n"Well, well, well\nbye",a,a\nhi,b,a\n')
    assert run("score", "f", "--json").report()["accuracy"] == 0.5


@pytest.mark.parametrize("cell", [r'"say \"hi\" now"', r'"5\""', r'"a\",b"'])
def test_sparks_escape_is_named(run, cell):
    run("score", put("f", f"text,y_true,y_pred\n{cell},a,a\n")).refused("line 2", "Spark")


def test_a_file_without_a_header_is_told_the_option(run):
    run("score", put("f", FRAME.to_csv(index=False, header=False))).refused("has no header")
    assert "has no header" not in run("score", put("f", CSV), "--true", "label").err


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", [None, "index", "split", "table", "values"])
def test_json_from_pandas_is_told_how_to_be_lines(run, orient, indent):
    put("f.json", FRAME.to_json(orient=orient, indent=indent))
    run("score", "f.json").refused(PANDAS)
    run("score", "f.json", "--multilabel").refused(PANDAS)


def test_long_json_from_pandas_is_told_the_same(run):
    run("score", put("f.json", FRAME.assign(x="x" * 2**19).to_json())).refused("16 MiB", PANDAS)
