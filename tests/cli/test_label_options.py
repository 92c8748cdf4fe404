"""Closed sets of classes, lists of tokens, and a column for each label."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import classification_report

from streamavg import Accumulator, Grouped, load
from tests.cli.support import as_csv, as_json_lines, put

REPLIES = [
    ("spam", "spam"),
    ("spam", ' "Spam."'),
    ("not spam", "**NOT  SPAM**"),
    ("not spam", "I cannot say"),
    ("spam", "0.87"),
    ("Not spam", "spam!"),
]


@pytest.mark.parametrize("write", [as_csv, as_json_lines])
def test_a_language_models_replies(run, write):
    put("f", write(REPLIES, ("y_true", "y_pred")))
    closed = "f", "--classes", "spam, not spam"
    run("score", *closed).refused("f, line ", "Spam.", "--unknown abstain")
    run("score", *closed, "--loose").refused("'I cannot say'", "--unknown abstain")
    run("score", *closed, "--unknown", "abstain").refused("'Not spam'")
    result = run("score", *closed, "--loose", "--unknown", "abstain", "--save", "s")
    wanted = Accumulator(["spam", "not spam"], unknown="abstain")
    truths = [truth.lower() for truth, _ in REPLIES]
    wanted.update_many(truths, ["spam", "spam", "not spam", None, None, "spam"])
    assert (load("s"), result.err) == (wanted, "")


def test_loose_keeps_different_classes_apart(run):
    cells = ["1.", "-1", ".1", "'1'", "c#", "C", "a", "A", "a."]
    put("f", as_csv([(1, cell, 1) for cell in cells]))
    options = "--classes", '1,C#,a,A,"x, y"', "--loose", "--unknown", "abstain", "--save", "s"
    assert run("score", "f", *options).status == 0
    wanted = Accumulator([1, "C#", "a", "A", "x, y"], unknown="abstain")
    wanted.update_many([1] * 9, [1, None, None, 1, "C#", None, "a", "A", None])
    assert load("s") == wanted


def test_ever_new_junk_is_no_column_of_ids(run):
    put("f", as_csv([("a", f"reply {i}", 1) for i in range(300)]))
    result = run("score", "f", "--classes", "a,b", "--unknown", "abstain")
    assert "300 samples had no prediction" in result.out


@pytest.mark.parametrize("options", [[], ["--by", "w"], ["--json"], ["--csv"]], ids=str)
def test_junk_that_lowers_the_macro_average_names_the_options(run, options):
    put("f", as_csv([("a", "a", 1), ("b", "b", 1)] * 9 + [("a", "sorry", 1)]))
    result = run("score", "f", *options)
    text = " ".join((result.err if options[:1] in (["--json"], ["--csv"]) else result.out).split())
    assert "only ever predicted ('sorry')" in text
    assert "--classes A,B,C --unknown abstain" in text


TRUE = [["O", "B-PER", "O"], [], ["B-LOC", "pad", "O", "O"], ["O"]]
PRED = [["O", "O", "O"], [], ["B-LOC", "O", "B-PER", "O"], ["O"]]
TOKENS = pd.DataFrame({"y_true": TRUE, "y_pred": PRED, "w": [1, 2, 3, 0.5], "k": list("aabb")})
TOKEN_FORMS = {
    "parquet": TOKENS.to_parquet(),
    "jsonl": TOKENS.to_json(orient="records", lines=True),
    "Python": TOKENS.to_csv(),
    "numpy": TOKENS.assign(y_true=TOKENS.y_true.map(np.array)).to_csv(),
    "spaces": TOKENS.assign(y_pred=[" ".join(row) or "[]" for row in PRED]).to_csv(),
}


@pytest.mark.parametrize("form", TOKEN_FORMS)
def test_tokens(run, form):
    options = "--flatten", "--ignore", "pad", "--weight", "w", "--by", "k", "--save", "s"
    assert run("score", put("f", TOKEN_FORMS[form]), *options)[::2] == (0, "")
    wanted = Grouped(Accumulator(ignore="pad"))
    for row in TOKENS.itertuples():
        for true, pred in zip(row.y_true, row.y_pred, strict=True):
            wanted.update(row.k, true, pred, row.w)
    assert load("s") == wanted


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_scores_of_tokens(run, suffix):
    frame = pd.DataFrame({"y_true": [[0, -100, 1], [1]], "p": [[[0.8, 0.2]] * 3, [[0.1, 0.9]]]})
    frame.to_parquet("f.parquet")
    frame.to_json("f.jsonl", orient="records", lines=True)
    result = run("score", f"f.{suffix}", "--flatten", "--score=p", "--ignore=-100", "--json")
    assert (result.report()["accuracy"], result.report()["1"]["roc_auc"]) == (2 / 3, 0.75)


def test_tokens_that_are_refused(run):
    good = [(["a", "b"], ["a", "b"])] * 2
    for row, words in [
        ((["a"], ["a", "b"]), "has 1 items but 'y_pred' has 2"),
        ((["a", None], ["a", "b"]), "is empty"),
        ((None, ["a"]), "should hold a list"),
        ((["a"], [0.5]), "looks like a score"),
    ]:
        run("score", put("f", as_json_lines([*good, row])), "--flatten").refused("line 3: ", words)
    run("score", put("f", as_json_lines(good))).refused("--flatten")
    put("f", as_json_lines([("a|b", "b|a"), ("a|b", "a|b")]))
    run("score", "f", "--flatten").refused("look like lists", '["O", "B-PER"]')
    put("f", as_json_lines([*good, (["a", "b"], None)]))
    assert "2 samples had no prediction" in run("score", "f", "--flatten").out


MARKS = np.random.default_rng(0).integers(2, size=(2, 30, 3))
FLAGS = pd.DataFrame(
    {f"{label}_true": MARKS[0, :, i] for i, label in enumerate(["a", "b b", 7])}
    | {"7_pred": MARKS[1, :, 2] == 1, "a_pred": MARKS[1, :, 0] * 1.0, "b b_pred": MARKS[1, :, 1]}
)
PATTERNS = "--multilabel", "--true", "*_true", "--pred", "*_pred"


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize(
    "content",
    [FLAGS.to_csv(), FLAGS.to_parquet(), FLAGS.to_json(orient="records", lines=True)],
    ids=["csv", "parquet", "jsonl"],
)
def test_a_column_for_each_label(run, content):
    report = run("score", put("f", content), *PATTERNS, "--json", "--save", "s").report()
    names = ["a", "b b", "7"]
    wanted = classification_report(*MARKS, target_names=names, output_dict=True, zero_division=0)
    assert report == {key: pytest.approx(row) for key, row in wanted.items()}
    assert load("s").classes == [7, "a", "b b"]


def test_label_columns_that_are_refused(run):
    put("f", FLAGS.assign(y_pred=json.dumps(["a"])).to_csv())
    run("score", "f", *PATTERNS[1:]).refused("--multilabel")
    run("score", "f", *PATTERNS[:3]).refused("--pred must too")
    run("score", "f", *PATTERNS).refused("'y_pred'", "0 or 1")
    put("f", FLAGS.drop(columns="a_pred").to_csv())
    run("score", "f", *PATTERNS).refused("Only one side has 'a'")
    put("f", FLAGS.assign(a_pred=[1] * 29 + [0.7]).to_csv())
    run("score", "f", *PATTERNS).refused("line 31: ", "'a_pred' is '0.7'", "--score")


@pytest.mark.parametrize("unknown", ["NA", -1, None])
def test_an_unknown_truth_is_left_out_of_its_label(run, unknown):
    put(
        "f", as_json_lines(zip([1, 0, unknown, 1], [0.3, 0.6, 0.9, 0.7], strict=True), ("a_y", "a"))
    )
    options = "--multilabel", "--true=*_y", "--score=*", "--ignore=-1", "--json"
    assert run("score", "f", *options).report()["a"]["roc_auc"] == 0.5
