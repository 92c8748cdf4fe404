"""`compare` gives the library's verdict on two files, or on two columns of one."""

import gzip
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

from streamavg import Accumulator, Comparison, EntityAccumulator, ScoreAccumulator, compare
from tests.cli.support import as_csv, as_json_lines, put

LABELS = ["cat", "dog, small", "café", 7]
RNG = random.Random(0)
TRUE = RNG.choices(LABELS, k=400)
OLD = [RNG.choice([y, y, *LABELS]) for y in TRUE]
NEW = [RNG.choice([y] * 12 + LABELS) for y in TRUE]


def file(name, predictions, truths=TRUE):
    return put(name, as_csv(zip(truths, predictions, strict=False), ("y_true", "y_pred")))


def assert_verdict(result, *arguments, ignore=None, anytime=False, **options):
    race = Comparison(ignore=ignore)
    race.update_many(TRUE, OLD, NEW)
    wanted, got = race.difference(*arguments, anytime=anytime, **options), result.report()
    names = ("value", "low", "high", "winner")
    assert [got[name] for name in names] == [getattr(wanted, name) for name in names]
    assert list(got["shares"].items()) == [(str(k), x) for k, x in wanted.shares.items()]
    assert (got["n"], got["anytime"], result.err) == (race.n, anytime, "")


@pytest.mark.usefixtures("any_cut")
def test_two_files_of_any_formats(run):
    old = file("old.csv", OLD)
    put("new.jsonl.gz", gzip.compress(as_json_lines(zip(TRUE, NEW, strict=True)).encode()))
    table = pa.table({"y_true": list(map(str, TRUE)), "y_pred": list(map(str, NEW))})
    pq.write_table(table, "new.parquet", row_group_size=33)
    for new in (file("new.csv", NEW), "new.jsonl.gz", "new.parquet"):
        assert_verdict(run("compare", old, new, "--json"), "f1_macro")


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize("write", [as_csv, as_json_lines])
def test_two_columns_of_one_file(run, write):
    put("both", write(zip(TRUE, OLD, NEW, strict=True), ("label", "v1", "v2")))
    result = run("compare", "both", "--true", "label", "--baseline", "v1", "--pred", "v2", "--json")
    assert_verdict(result, "f1_macro")
    for name, model in (("baseline", OLD), ("candidate", NEW)):
        f1 = f1_score(list(map(str, TRUE)), list(map(str, model)), average="macro")
        assert result.report()[name] == pytest.approx(f1)


def test_the_options(run):
    command = "compare", file("old.csv", OLD), file("new.csv", NEW), "--json"
    assert_verdict(run(*command, "--metric", "accuracy", "--anytime"), anytime=True)
    assert_verdict(run(*command, "--ignore", "7"), "f1_macro", ignore=7)
    result = run(*command, "--metric", "recall_binary", "--positive", "7")
    assert_verdict(result, "recall_binary", pos_label=7)


def test_a_closed_set_of_classes(run):
    put("llm.csv", "y_true,v1,y_pred\nyes,Yes.,yes\nno,I cannot say,**No**\n")
    command = "compare", "llm.csv", "--baseline", "v1", "--metric", "accuracy", "--json"
    run(*command, "--loose").refused("--classes")
    run(*command, "--classes", "yes,no", "--loose").refused("line 3", "'I cannot say'")
    result = run(*command, "--classes", "yes,no", "--loose", "--unknown", "abstain").report()
    assert (result["baseline"], result["candidate"]) == (0.5, 1)
    assert result["shares"] == {"no": 0.5, "yes": 0}


def test_it_fails_only_when_the_baseline_wins(run):
    old, new, same = file("old.csv", OLD), file("new.csv", NEW), file("same.csv", OLD)
    for files, status, verdict in (
        ((old, new), 0, "The candidate is better in f1_macro on 400 samples"),
        ((old, same), 0, "Neither model is shown better"),
        ((new, old), 1, "The baseline is better"),
    ):
        result = run("compare", *files, "--fail-if-worse")
        assert (result.status, "Failed" in result.err) == (status, status == 1)
        assert result.out.startswith(verdict)
    assert run("compare", new, old).status == 0


@pytest.mark.usefixtures("any_cut")
def test_files_must_hold_the_same_samples(run):
    old, short = file("old.csv", OLD), file("short.csv", NEW[:390])
    other = file("other.csv", NEW, [*TRUE[:300], "bird", *TRUE[301:]])
    run("compare", old, other).refused("old.csv, line 302", "'bird' in other.csv, line 302")
    for files in ((old, short), (short, old)):
        run("compare", *files).refused("old.csv, line 392: short.csv has no more rows")


def test_a_bad_cell_is_placed_in_its_own_file_and_column(run):
    scores = file("scores.csv", [*OLD[:5], 0.25, *OLD[6:]])
    run("compare", scores, file("new.csv", NEW)).refused("scores.csv, line 7", "like a score")
    put("both.csv", "y_true,v1,y_pred\n1,1,1\n1,0.5,1\n")
    run("compare", "both.csv", "--baseline", "v1").refused("both.csv, line 3", "('v1')")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.csv", "two files"),
        ("a.csv b.csv --baseline v1", "two files"),
        ("a.csv a.csv", "given twice"),
        ("a.csv --baseline v9", "Choose one with --baseline"),
        ("a.csv --baseline Y_PRED", "--baseline and --pred both name"),
        ("a.csv --baseline y_true", "--true and --baseline both name"),
        ("a.csv b.csv --metric macro-f1", "did you mean 'f1_macro'"),
        ("a.csv b.csv --metric mcc --anytime", "--anytime needs"),
        ("a.csv b.csv --metric log_loss", "--score"),
        ("a.csv b.csv --id v1 --missing abstain", "--truth"),
        ("a.csv b.csv --metric f1_binary", "name one with --positive"),
        ("a.csv b.csv --metric f1_binary --positive Dog", "'Dog' is none of the classes"),
        ("a.csv b.csv --positive dog", "needs a binary --metric"),
        ("a.csv b.csv --ignore cat --ignore dog", "no rows to compare"),
    ],
)
def test_bad_usage(run, arguments, words):
    for name in ("a.csv", "b.csv"):
        put(name, "y_true,v1,y_pred\ncat,cat,dog\ndog,dog,dog\n")
    run("compare", *arguments.split()).refused(words)


def test_labels_that_were_probably_misread_are_refused_or_warned_of(run):
    ids = file("ids.csv", [100 + LABELS.index(label) for label in OLD])
    run("compare", ids, file("new.csv", NEW)).refused("ids.csv", "map one to the other")
    capitals = file("capitals.csv", ["Cat" if label == "cat" else label for label in OLD])
    assert "'Cat', 'cat'" in run("compare", capitals, "new.csv").err


def frame(seed, skill):
    rng = np.random.default_rng(seed)
    y = np.arange(600) % 2
    p = (rng.random(600) * (1 - skill) + skill * y).round(3)
    columns = {"y_true": y, "y_pred": (p >= 0.5) * 1, "p": p, "w": np.arange(600) % 3 + 1}
    return pd.DataFrame(columns).assign(id=range(600), user=np.arange(600) // 4)


A, B, C = frame(0, 0.2), frame(1, 0.4), frame(2, 0.02)


@pytest.mark.parametrize("metric", ["roc_auc_binary", "log_loss", "recall_binary"])
def test_scores_weights_and_units(run, metric):
    states = [ScoreAccumulator(units=True) for _ in range(2)]
    for state, rows in zip(states, (A, B), strict=True):
        state.update_many(rows.y_true, rows.p, rows.w, unit=rows.user)
    wanted = compare(*([x.at(0.45) for x in states] if "recall" in metric else states), metric)
    options = "--score=p", "--weight=w", "--unit=user", "--threshold=0.45", "--metric", metric
    put("both", A.assign(old=A.p, p=B.p).to_csv())
    for files in ([put("a", A.to_csv()), put("b", B.to_parquet())], ["both", "--baseline=old"]):
        got = run("compare", *files, *options, "--json").report()
        assert [got["low"], got["p_value"]] == pytest.approx([wanted.low, wanted.p_value])
        assert got["winner"] == "candidate"


def test_any_metric_of_labels_and_entities(run):
    tags = [x[["y_true", "y_pred"]].map(["O O", "B-X O"].__getitem__) for x in (A, B)]
    for kind, metric, both in ((Accumulator, "mcc", (A, B)), (EntityAccumulator, "f1_micro", tags)):
        states, options = [kind(units=True), kind(units=True)], ["--entities"] * (both is tags)
        for state, x in zip(states, both, strict=True):
            state.update_many(*(y.str.split() if options else y for y in (x.y_true, x.y_pred)))
        files = put("a", both[0].to_csv()), put("b", both[1].to_csv())
        got = run("compare", *files, "--metric", metric, "--json", *options).report()
        assert got["low"] == pytest.approx(compare(*states, metric).low)


@pytest.mark.usefixtures("any_cut")
def test_files_in_another_order_need_their_ids(run):
    wanted = run("compare", put("a", A.to_csv()), put("b", B.to_csv()), "--json").report()
    put("b", pd.concat([B[2:4], B[:2], B[4:]]).to_csv())
    run("compare", "a", "b").refused("'0' in a, line 2", "--id id")
    assert run("compare", "a", "b", "--id=id", "--json").report() == wanted
    put("t", A[["id", "y_true"]][::-1].to_csv())
    put("b", B[["id", "y_pred"]][B.y_pred == B.y_true].to_csv())
    options = "--truth=t", "--id=id", "--missing=abstain", "--metric=accuracy", "--json"
    assert run("compare", "a", "b", *options).report()["candidate"] == (B.y_pred == B.y_true).mean()


def test_a_leaderboard(run):
    files = [put(name, x.to_csv()) for name, x in zip("abcd", (A, B, C, A), strict=True)]
    models = run("compare", *files, "--json").report()["models"]
    winners = {"b": "candidate", "a": None, "d": None, "c": "baseline"}
    assert [(x["file"], x["winner"]) for x in models] == list(winners.items())
    alone = sorted(run("compare", "a", x, "--json").report()["p_value"] for x in "bcd")
    corrected = sorted(x["p_holm"] for x in models if x["file"] != "a")
    assert corrected == pytest.approx([3 * alone[0], 2 * alone[1], 1], rel=1e-9, abs=0)
    result = run("compare", *files, "--score=p", "--metric=brier", "--fail-if-worse")
    assert [line[0] for line in result.out.splitlines()[1:5]] == list("badc")
    assert result[::2] == (1, "Failed: the baseline is better than 'c' in brier\n")
