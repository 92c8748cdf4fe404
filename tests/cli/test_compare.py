"""`compare` gives the library's verdict on two files, or on two columns of one."""

import gzip
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

from streamavg import Comparison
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
        ("a.csv b.csv --metric mcc", "use accuracy"),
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


def test_labels_that_were_probably_misread_are_warned_of(run):
    ids = file("ids.csv", [100 + LABELS.index(label) for label in OLD])
    assert "share no class" in run("compare", ids, file("new.csv", NEW)).err
    capitals = file("capitals.csv", ["Cat" if label == "cat" else label for label in OLD])
    assert "'Cat', 'cat'" in run("compare", capitals, "new.csv").err
