"""Tables, gates, plots, help and exit statuses."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from streamavg import Accumulator, __version__
from tests.cli.support import COMMAND, as_csv, put

# Macro-F1 0.6, accuracy 0.75.
SMALL = "y_true,y_pred\n0,0\n0,0\n1,1\n2,0\n"


@pytest.fixture
def acc():
    put("f.csv", SMALL)
    acc = Accumulator()
    acc.update_many([0, 0, 1, 2], [0, 0, 1, 0])
    return acc


def test_the_output_is_the_librarys(run, acc):
    assert run("score", "f.csv") == (0, f"{acc.report()}\n", "")
    assert run("score", "f.csv", "--explain").out == f"{acc.report()}\n\n{acc.explain()}\n"
    result = run("score", "f.csv", "--explain", "--json")
    assert result.report() == acc.report().to_dict()
    assert str(acc.explain()) in result.err


@pytest.mark.usefixtures("acc")
def test_gates(run, installed):
    assert (
        run("score", "f.csv", "--fail-under=accuracy=0.75", "--fail-under=F1_macro=.6").status == 0
    )
    gates = ["--fail-under", "f1_macro=0.8", "--fail-under", "mcc=-1"]
    result = installed("score", "f.csv", *gates, "--json", "--save", "s")
    assert (result.status, result.err) == (1, "Failed: f1_macro is 0.6, under 0.8\n")
    assert json.loads(result.out)["accuracy"] == 0.75
    assert run("report", "s", *gates).status == 1


@pytest.mark.usefixtures("acc")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--fail-under 0.8", "like f1_macro=0.8"),
        ("--fail-under f1=0.8", "'f1_macro', 'f1_micro'"),
        ("--fail-under f1_macro=80", "from 0 to 1"),
        ("--fail-under f1_macro=nan", "like f1_macro=0.8"),
        ("--fail-under reset=1", "no metric named"),
        ("--fail-under accuracy:macro=0.8", "takes no average"),
        ("--fail-under f1_samples=0.8", "multilabel"),
        ("--fail-over log_loss=0.3", "--score"),
        ("--threshold 0.3", "--score"),
        ("--score w --threshold nan", "not a number"),
        ("--score w --pred y_pred", "not both"),
        ("--json --csv", "not both"),
        ("--loose", "--classes"),
        ("--classes a,,b", "is empty"),
        ("--classes a,a", "twice"),
        ("--each-group --fail-under n=1", "--by"),
        ("--each-group --by y_true", "--fail-under"),
        ("--min-samples 5", "--each-group"),
        ("--positive cat", "--positive 'cat' is none of the classes (0, 1, 2)"),
        ("--time t", "--time and --every"),
        ("--every 1h", "--time and --every"),
        ("--time t --every soon", "not a duration"),
        ("--time t --every 0s", "not between"),
        ("--time-format ms", "needs --time"),
        ("--encoding base64", "no text encoding"),
        ("--fail-under f1:macro=0.8", "write f1_macro=0.8"),
        ("--fail-under log_loss=0.3", "--fail-over log_loss=0.3"),
        ("--id id", "--truth"),
        ("--truth f.csv --missing skip", "--id"),
        ("--by a --time t --every 1h --plot p.png", "one curve"),
    ],
)
def test_bad_usage(run, options, words):
    run("score", "f.csv", "--save", "s", *options.split()).refused(words)
    assert os.listdir() == ["f.csv"]


@pytest.mark.usefixtures("acc")
def test_plots(run, installed):
    assert installed("score", "f.csv", "--plot", "p.PNG").status == 0
    assert Path("p.PNG").read_bytes().startswith(b"\x89PNG")
    assert run("score", "f.csv", "--by", "y_true", "--plot", "p.svg").status == 0
    assert "macro 0.600" in Path("p.svg").read_text()


def test_users_text_stays_text(run):
    odd = "[red]\x1b[2J\x9b\u202e"
    put(f"{odd}.csv", as_csv([(odd, odd, odd), (odd.upper(), "b", odd)], ("y_true", "y_pred", odd)))
    for options in ([], ["--json"], ["--explain"], ["--by", odd], ["--true", "x"], [f"--{odd}"]):
        _, out, err = run("score", f"{odd}.csv", *options)
        assert "[red]" in out + err
        assert (out + err).replace("\n", "").isprintable()


def test_labels_that_the_terminal_cannot_encode(installed):
    put("f.csv", "y_true,y_pred\n猫,猫\n")
    result = installed("score", "f.csv", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.status == 0
    assert "\\u732b" in result.out


@pytest.mark.usefixtures("acc")
@pytest.mark.parametrize(
    ("option", "status"), [("--help", 0), ("--json", 0), ("--fail-under=accuracy=1", 1)]
)
def test_a_closed_pipe_is_quiet_and_keeps_the_gate(option, status):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [COMMAND, "score", "f.csv", option]
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == status
    assert done.stderr == status * "Failed: accuracy is 0.75, under 1.0\n"


def test_version_and_help(run, installed):
    wanted = (0, f"streamavg {__version__}\n", "")
    assert installed("--version") == wanted
    assert installed("--version", program=[sys.executable, "-m", "streamavg"]) == wanted
    for command in ([], ["score"], ["merge"], ["report"], ["watch"]):
        result = run(*command, "--help")
        assert result.status == 0
        assert f"streamavg {''.join(command)}" in result.out.partition("Examples:")[2]
    assert run().status == 2


def without(*modules):
    """The command, where importing these fails as if they were not installed."""
    block = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    return [sys.executable, "-c", f"{block}; from streamavg.cli import main; main()"]


@pytest.mark.usefixtures("acc")
def test_a_missing_extra_is_named(installed):
    installed("--help", program=without("click")).refused("click", '".[cli]"')
    installed("score", "f.csv", program=without("pyarrow")).refused("pyarrow", '".[cli]"')
    result = installed("score", "f.csv", "--plot", "p.png", program=without("matplotlib"))
    result.refused("matplotlib", '".[plot]"')
    assert installed("--help", program=without("pyarrow", "rich", "matplotlib")).status == 0
