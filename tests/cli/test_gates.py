"""What a CI job reads: gates by name, on a class and on each group, and CSV."""

import io

import pandas as pd
import pytest

from streamavg import Accumulator, Comparison, Grouped, Monitor, save
from tests.cli.support import as_csv, put

# The recall of fraud is 1 in "big", 0.5 in "mid" and 0 in "tiny": 0.75 in all.
ROWS = (
    [("fraud", "fraud", "big"), ("ok", "ok", "big")] * 5
    + [("fraud", "fraud", "mid"), ("fraud", "ok", "mid"), ("ok", "ok", "mid")]
    + [("fraud", "ok", "tiny")]
)
RECALL = "--positive", "fraud", "--fail-under", "recall_binary=0.7"


@pytest.fixture(autouse=True)
def _rows(_in_a_folder):
    put("f", as_csv(ROWS, ("y_true", "y_pred", "k")))


def test_each_group_is_held_to_the_gates(run):
    assert run("score", "f", "--by", "k", *RECALL, "--save", "s")[::2] == (0, "")
    mid = "Failed: recall_binary is 0.5 in mid (3 samples), under 0.7\n"
    tiny = "Failed: recall_binary is 0.0 in tiny (1 sample), under 0.7\n"
    assert run("score", "f", "--by", "k", *RECALL, "--each-group")[::2] == (1, mid + tiny)
    for least, wanted in ((3, (1, mid)), (4, (0, ""))):
        assert run("report", "s", *RECALL, "--each-group", "--min-samples", least)[::2] == wanted
    assert "no group has 99" in run("report", "s", *RECALL, "--each-group", "--min-samples=99").err


@pytest.mark.parametrize("options", [[], ["--score=y_pred"], ["--score=y_pred", "--threshold=.3"]])
def test_a_group_with_no_value_is_skipped(run, options):
    put("f", "y_true,y_pred,k\n1,1,a\n0,0,a\n0,0,b\n")
    result = run("score", "f", "--by=k", "--each-group", "--fail-under=recall_binary=1", *options)
    assert result[::2] == (0, "Skipped 1 group in which recall_binary has no value.\n")


def test_many_failed_groups_are_summed_up(run):
    put("f", as_csv([(1, 0, f"g{i}") for i in range(25)]))
    lines = run(
        "score", "f", "--by=w", "--each-group", "--fail-under=accuracy=0.5"
    ).err.splitlines()
    assert lines[-1] == "Failed: accuracy in 5 smaller groups"


def test_gates_from_above_and_on_the_size(run):
    assert run("score", "f", "--fail-over=abstained=0", "--fail-under=n=14").status == 0
    result = run("score", "f", "--fail-over", "accuracy=0.8")
    assert result[::2] == (1, "Failed: accuracy is 0.8571, over 0.8\n")


@pytest.mark.parametrize("text", [[], ["--text"]])
def test_the_positive_class_follows_the_rule_for_labels(run, text):
    put("f", "y_true,y_pred\n2,2\n3,2\n3,3\n")
    assert run("score", "f", *text, "--positive=2", "--fail-under=recall_binary=1").status == 0
    assert run("score", "f", *text, "--positive=3", "--fail-under=recall_binary=1").status == 1


def test_the_positive_class_sets_the_rows_of_groups_and_csv_has_rows(run):
    groups = Grouped()
    groups.update_many([row[2] for row in ROWS], [row[0] for row in ROWS], [row[1] for row in ROWS])
    options = "f", "--by", "k", "--positive", "fraud"
    assert run("score", *options).out.splitlines()[1].split()[:3] == ["tiny", "nan", "0.0000"]
    tiny = {"precision": None, "recall": 0, "f1-score": 0, "support": 1}
    wanted = groups.report(pos_label="fraud").to_dict() | {"tiny": tiny}
    assert run("score", *options, "--json").report() == wanted
    table = pd.read_csv(io.StringIO(run("score", "f", "--csv").out))
    assert table.to_dict("records") == list(map(pytest.approx, groups.total().rows()))


def test_csv_keeps_formulas_as_text(run):
    labels = ["=1+1", "+A1", "-x", "@SUM(A1)", 'a,"b"\n=c', -1]
    put("f", as_csv([(label, label, label) for label in labels]))
    wanted = {"'=1+1", "'+A1", "'-x", "'@SUM(A1)", 'a,"b"\\n=c', "-1"}
    for options in ([], ["--by", "w"]):
        table = pd.read_csv(io.StringIO(run("score", "f", "--csv", *options).out))
        assert set(table.iloc[:, 0]) == wanted


def test_report_takes_a_checkpoints_state_and_names_what_it_cannot_show(run):
    acc = Accumulator()
    acc.update("a", "a")
    for name, x in {"one": {"state": acc, "offset": 42}, "two": {"a": acc, "b": acc}}.items():
        save(x, name)
    assert run("report", "one", "--json").report() == acc.report().to_dict()
    run("report", "two").refused("checkpoint of 2 states")
    run("report", "one", "--threshold", 0.5).refused("--score")
    run("report", "one", "--fail-over", "log_loss=1").refused("--score")
    run("report", "one", "--each-group", "--fail-under", "n=1").refused("--by")
    for x in (Monitor(), Comparison()):
        save(x, "s")
        run("report", "s").refused(type(x).__name__)
