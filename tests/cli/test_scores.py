"""`--score`: every form of scores gives scikit-learn's metrics."""

import csv
import io
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

from streamavg import ScoreAccumulator, load
from tests.cli.support import put

RNG = np.random.default_rng(0)
TRUTH = RNG.choice(["fraud", "ok"], 60)
IS_FRAUD = TRUTH == "fraud"
P = (0.3 * IS_FRAUD + 0.7 * RNG.random(60)).round(3)
W = RNG.choice([0.5, 1, 2], 60)
BINARY = pd.DataFrame({"y_true": TRUTH, "p": P, "w": W, "k": ["a", "b"] * 30})
FRAUD = "--score", "p", "--positive", "fraud"

LETTERS = RNG.choice(list("abc"), 60)
MATRIX = RNG.multinomial(64, [0.3, 0.3, 0.4], 60) / 64
WIDE = pd.DataFrame({"y_true": LETTERS} | {f"p_{c}": MATRIX[:, "abc".index(c)] for c in "cab"})


def write(frame, form):
    if form == "parquet":
        return put("f", frame.to_parquet())
    if form == "jsonl":
        return put("f", frame.to_json(orient="records", lines=True))
    return put("f", frame.to_csv(sep=";", decimal=",") if form == "commas" else frame.to_csv())


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize("form", ["csv", "commas", "jsonl", "parquet"])
def test_one_column(run, form):
    options = [*FRAUD, "--weight", "w", "--threshold", 0.4, "--json"]
    report = run("score", write(BINARY, form), *options).report()
    assert report["fraud"] == pytest.approx(
        {
            "precision": metrics.precision_score(IS_FRAUD, P >= 0.4, sample_weight=W),
            "recall": metrics.recall_score(IS_FRAUD, P >= 0.4, sample_weight=W),
            "f1-score": metrics.f1_score(IS_FRAUD, P >= 0.4, sample_weight=W),
            "support": W[IS_FRAUD].sum(),
            "roc_auc": metrics.roc_auc_score(IS_FRAUD, P, sample_weight=W),
            "average_precision": metrics.average_precision_score(IS_FRAUD, P, sample_weight=W),
        }
    )
    assert report["log_loss"] == pytest.approx(metrics.log_loss(IS_FRAUD, P, sample_weight=W))


def as_lists(spell):
    return pd.DataFrame({"y_true": LETTERS, "p": list(map(spell, MATRIX))})


NAMED = pd.DataFrame({"y_true": LETTERS, "p": [dict(zip("abc", p, strict=True)) for p in MATRIX]})
COLUMNS = {
    "pattern": (WIDE, "csv", "--score p_*"),
    "pattern in JSON": (WIDE, "jsonl", "--score P_*"),
    "pattern that fits the truth too": (
        WIDE.rename(columns=lambda c: "y" + c[1:]),
        "parquet",
        "--score y_*",
    ),
    "pattern, declared": (WIDE, "commas", "--score p_* --classes b,c,a"),
    "named as classes": (
        WIDE.rename(columns=lambda c: c.removeprefix("p_")),
        "csv",
        "--score c --score a --score b --classes a,b,c",
    ),
    "in declared order": (WIDE, "csv", "--score p_b --score p_a --score p_c --classes b,a,c"),
    "Python's list": (as_lists(np.ndarray.tolist), "csv", "--score p --classes a,b,c"),
    "numpy's list": (as_lists(str), "csv", "--score p --classes a,b,c"),
    "numpy's scalars": (as_lists(list), "csv", "--score p --classes a,b,c"),
    "JSON list": (as_lists(list), "jsonl", "--score p --classes a,b,c"),
    "Parquet list": (as_lists(np.float32), "parquet", "--score p --classes a,b,c"),
    "JSON object": (NAMED, "jsonl", "--score p.*"),
    "whole JSON object": (NAMED, "jsonl", "--score p"),
    "text of an object": (NAMED, "csv", "--score p"),
    "beside the predicted class": (
        WIDE.assign(p_class=LETTERS, p_rank=1),
        "csv",
        "--score p_* --classes a,b,c",
    ),
    "Parquet struct": (NAMED, "parquet", "--score p.*"),
}


@pytest.mark.parametrize("case", COLUMNS)
def test_a_score_for_each_class(run, case):
    frame, form, options = COLUMNS[case]
    report = run("score", write(frame, form), *options.split(), "--json").report()
    auc = metrics.roc_auc_score(LETTERS, MATRIX, multi_class="ovr", average=None)
    assert [report[label]["roc_auc"] for label in "abc"] == pytest.approx(auc)
    assert report["log_loss"] == pytest.approx(metrics.log_loss(LETTERS, MATRIX))


def test_multilabel_scores(run):
    marks = RNG.integers(2, size=(60, 3))
    columns = {f"is_{label}": marks[:, i] for i, label in enumerate("abc")}
    sets = [json.dumps([c for c, mark in zip("abc", row, strict=True) if mark]) for row in marks]
    write(WIDE.assign(**columns, y_true=sets), "csv")
    for truth in ("is_*", "y_true"):
        options = "--multilabel", "--true", truth, "--score", "p_*", "--threshold", 0.3
        macro = run("score", "f", *options, "--json").report()["macro avg"]
        assert macro["roc_auc"] == pytest.approx(metrics.roc_auc_score(marks, MATRIX))
        wanted = metrics.f1_score(marks, MATRIX >= 0.3, average="macro")
        assert macro["f1-score"] == pytest.approx(wanted)
    run("score", "f", *options, "--fail-under", "accuracy=0.5").refused("needs whole samples")


def test_saved_shards_report_as_the_whole_does(run):
    for i in range(2):
        assert run("score", write(BINARY[i::2], "csv"), *FRAUD, "--save", i).status == 0
    assert run("merge", 0, 1, "--save", "all").status == 0
    wanted = ScoreAccumulator(pos_label="fraud")
    wanted.update_many(TRUTH, P)
    assert load("all") == wanted
    whole = run("score", write(BINARY, "csv"), *FRAUD, "--threshold", 0.3)
    assert run("report", "all", "--threshold", 0.3) == whole
    parts = "A score of 0.3 or more is positive.", wanted.at(0.3).report(), wanted.report()
    assert whole.out == "\n\n".join(map(str, parts)) + "\n"


def test_groups_take_the_threshold(run):
    options = write(BINARY, "csv"), *FRAUD, "--by", "k", "--threshold", 0.3
    report = run("score", *options, "--json").report()
    rows = list(csv.DictReader(io.StringIO(run("score", *options, "--csv").out)))
    for i, key in enumerate("ab"):
        recall = metrics.recall_score(IS_FRAUD[i::2], P[i::2] >= 0.3)
        auc = metrics.roc_auc_score(IS_FRAUD[i::2], P[i::2])
        assert [report[key]["recall"], report[key]["roc_auc"]] == pytest.approx([recall, auc])
        assert float(rows[i]["recall_binary"]) == pytest.approx(recall)


def test_gates_on_scores(run):
    loss, recall = metrics.log_loss(IS_FRAUD, P), metrics.recall_score(IS_FRAUD, P >= 0.7)
    options = write(BINARY, "csv"), *FRAUD, "--threshold", 0.7
    gates = "--fail-over", "log_loss=0.1", "--fail-under", "recall_binary=0.9"
    assert run("score", *options, *gates)[::2] == (
        1,
        f"Failed: recall_binary is {round(recall, 4)}, under 0.9\n"
        f"Failed: log_loss is {round(loss, 4)}, over 0.1\n",
    )
    assert (
        run("score", *options, "--fail-over=log_loss=1", "--fail-under=roc_auc_binary=.7").status
        == 0
    )


def test_nan_fails_a_gate_and_is_null_in_json(run):
    write(BINARY[IS_FRAUD], "csv")
    for side in ("under", "over"):
        result = run("score", "f", *FRAUD, "--json", f"--fail-{side}", "roc_auc_binary=0.5")
        assert (result.status, json.loads(result.out)["fraud"]["roc_auc"]) == (1, None)
        assert "has no value" in result.err


def test_logits_have_no_threshold_of_their_own(run):
    write(BINARY.assign(p=8 * P - 4), "csv")
    result = run("score", "f", *FRAUD)
    assert "precision  recall" not in result.out
    assert "outside [0, 1]" in result.out
    run("score", "f", *FRAUD, "--fail-under", "f1_macro=0.5").refused("--threshold")
    run("score", "f", *FRAUD, "--fail-over", "log_loss=1").refused("sigmoid")
    report = run("score", "f", *FRAUD, "--threshold", 0, "--json").report()
    assert report["accuracy"] == pytest.approx(metrics.accuracy_score(IS_FRAUD, P >= 0.5))


@pytest.mark.parametrize(("threshold", "scale"), [(0.1, 1), (0.123456, 1), (-1.5, -15)])
def test_a_threshold_is_exact_where_scores_share_bins(run, threshold, scale):
    scores = np.random.default_rng(0).random(100_000) * scale
    scores[:30_000] = np.nextafter(threshold, -np.inf)
    write(pd.DataFrame({"y_true": 1, "p": scores}), "parquet")
    result = run("score", "f", "--score", "p", "--threshold", threshold, "--json")
    assert result.report()["1"]["recall"] == (scores >= threshold).mean()


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_float32_score_reaches_its_own_threshold(run, form):
    write(pd.DataFrame({"y_true": [1, 0], "p": np.float32([0.7, 0.1])}), form)
    assert run("score", "f", "--score=p", "--threshold=0.7", "--json").report()["accuracy"] == 1


def test_a_name_with_a_line_break_fits_a_pattern(run):
    put("f", json.dumps({"y_true": "a", "p": {"a": 0.3, "b": 0.1, "c\nd": 0.6}}))
    assert run("score", "f", "--score", "p.*", "--json").report()["accuracy"] == 0


def test_a_pattern_leaves_out_what_is_no_score_but_not_a_forgotten_class(run):
    put("f", "id,a_true,a,b_true,b,text\n1,1,.9,0,.2,x\n2,0,.1,1,.8,y\n")
    options = "--multilabel", "--true", "*_true", "--score", "*", "--json"
    assert run("score", "f", *options).report()["macro avg"]["roc_auc"] == 1
    put("f", "y_true,.pred_class,.pred_no,.pred_yes\nno,no,.9,.1\nyes,yes,.2,.8\n")
    options = "--score", ".pred_*", "--classes", "no,yes", "--json"
    assert run("score", "f", *options).report()["macro avg"]["roc_auc"] == 1
    write(WIDE[WIDE.y_true != "c"], "csv")
    run("score", "f", "--score", "p_*", "--classes", "a,b").refused("'c'")


def test_scores_are_drawn(run):
    write(BINARY.assign(t=np.arange(60) * 600 + 1.7e9), "csv")
    for options in ([], ["--time", "t", "--every", "1h"]):
        assert run("score", "f", *FRAUD, *options, "--plot", "p.svg").status == 0
        assert "auc" in Path("p.svg").read_text().lower()


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("y_true,p\na,0.5\n", "p", ["line 2", "--positive"]),
        ("y_true,p\n1,0.5\n0,\n", "p", ["line 3", "score ('p') is empty"]),
        ("y_true,p\n1,0.5\n0,87%\n", "p", ["line 3", "'87%', not a number"]),
        ("y_true,p\n1,0.5\n0,nan\n", "p", ["line 3", "NaN"]),
        ('y_true,p\n1,"-1,250"\n', "p", ["line 2", "ambiguous"]),
        ("y_true,p\n1,0.5\ny_true,p\n", "p", ["line 3", "header is repeated"]),
        ("y_true,p\n1,0.5\n", "q_*", ["no column 'q_*'", "'y_true', 'p'"]),
        ("y_true,p\n1,0.5\n", "y_true", ["--true and --score"]),
        ("y_true,p_1\n1,0.5\n", "p_*", ["finds only 'p_1'", "--positive"]),
        ("y_true,p,q\na,0.5,0.5\n", "p --score q", ["'p', 'q'", "--classes"]),
        ("y_true,p\n1,[.5 .5]\n0,[1.]\n", "p", ["line 3", "1 scores, where line 2 has 2"]),
        ("y_true,p\n1,[.5 .5]\n0,[.5 x]\n", "p", ["line 3", "'x', not a number"]),
        ("y_true,p\n1,[.5 .5]\n0,\n", "p", ["line 3", "is empty"]),
        ("y_true,p\n1,[.5 ... .5]\n", "p", ["line 2", "cut short"]),
        ('{"y_true":1,"p":{"0":0,"1":1}}\n{"y_true":1,"p":{"1":1}}', "p", ["line 2", "'0'"]),
        ('{"y_true":1,"p0":0,"p1":1}\n{"y_true":1,"p0":0,"p1":0,"p2":1}', "p*", ["line 2", "'2'"]),
    ],
)
def test_refusals(run, content, options, words):
    run("score", put("f", content), "--score", *options.split()).refused(*words)


def test_real_probabilities(run, data):
    truth, scores = pd.read_csv(data / "20news.csv").y_true, np.load(data / "20news_scores.npy")
    frame = pd.DataFrame(scores, columns=sorted(set(truth))).add_prefix("p_").assign(y_true=truth)
    report = run("score", write(frame, "parquet"), "--score", "p_*", "--json").report()
    wanted = metrics.roc_auc_score(pd.get_dummies(truth), scores)
    assert report["macro avg"]["roc_auc"] == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize(
    ("options", "drawn"), [([], "abc"), (["--positive", "b"], "b")], ids=["all", "positive"]
)
def test_a_curve_is_drawn_for_each_class_or_for_the_positive_one(run, options, drawn):
    assert run("score", write(WIDE, "csv"), "--score", "p_*", "--save", "s").status == 0
    assert run("report", "s", *options, "--plot", "p.svg").status == 0
    picture = Path("p.svg").read_text()
    assert "".join(c for c in "abc" if f"class '{c}'" in picture) == drawn


@pytest.mark.parametrize("columns", [("Fraud", "OK"), ("p_fraud", "p_ok"), ("p.fraud", "p.ok")])
def test_columns_whose_names_contradict_their_order_are_refused(run, columns):
    put("f", f"y_true,{','.join(columns)}\nok,.1,.9\nfraud,.8,.2\n")
    options = ["--score", columns[0], "--score", columns[1], "--json", "--classes"]
    run("score", "f", *options, "ok,fraud").refused("in the same order")
    assert run("score", "f", *options, "fraud,ok").report()["accuracy"] == 1


@pytest.mark.parametrize("scale", [2, 6, 11])
def test_a_decimal_score_reaches_its_own_threshold(run, scale):
    for score in ("0.9", "0.5", "0.07"):
        p = pa.array([Decimal(score), Decimal("0.01")], pa.decimal128(20, scale))
        pq.write_table(pa.table({"y_true": [1, 0], "p": p}), "f")
        report = run("score", "f", "--score", "p", "--threshold", score, "--json").report()
        assert report["accuracy"] == 1


def test_scores_in_a_form_that_is_not_read_get_a_way_out(run):
    put("f", "y_true;p\n0;[0,9, 0,1]\n1;[0,2, 0,8]\n")
    run("score", "f", "--score", "p").refused("line 2", "decimal point")
