"""`watch`, and what only a terminal gets."""

import json
import os
import re
import signal
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest

from streamavg import Accumulator, Last, Within, load, save
from streamavg.cli import _progress
from tests.cli.support import as_json_lines, assert_matches, put, sample
from tests.cli.watching import in_a_terminal, started, wait_for

ROWS = [row[:2] for row in sample(50)]
LINES = as_json_lines(ROWS).encode()


def test_all_and_last(watch):
    many = LINES * 400  # several reads, cut in mid-line
    assert_matches(watch(many, "--json").report(), ROWS * 400)
    assert_matches(watch(many.rstrip(), "--json", "--last", 20).report(), ROWS[-20:])


def test_labels_follow_the_rule_of_score(watch, run):
    rows = [(1, "1"), (2.0, 1), ("007", None), ("TRUE", True), (" a ", "a"), ("pad", 1)]
    content = "\ufeff" + as_json_lines(rows, ("Label", "guess")).replace("\n", "\r\n\r\n")
    options = ["--true", "label", "--pred", "guess", "--ignore", "pad"]
    assert watch(content, *options, "--save", "watched").err == ""
    run("score", "stdin", *options, "--save", "scored")
    assert load("watched") == load("scored")
    assert load("watched").classes == [1, 2, "007", "a"]


def test_multilabel(watch):
    report = watch(as_json_lines([([1, 2], [2]), ([], [])]), "--multilabel", "--json").report()
    assert report["micro avg"] == {"precision": 1, "recall": 0.5, "f1-score": 2 / 3, "support": 2}


def test_within(watch):
    rows = [(1, 2, 0), (1, 1, "1970-01-01T00:01:40Z"), (1, 2, 1), (2, 2, 101), (1, 2, "01/02/2024")]
    content = as_json_lines(rows, ("y_true", "y_pred", "t"))
    result = watch(content, "--within", "10s", "--time", "t", "--save", "s")
    assert result.out.startswith("n=2 macro_f1=1.0000")
    assert result.out.endswith("bad=1 late=1")
    assert "line 5: the date '01/02/2024' is ambiguous" in result.err
    wanted = Accumulator(window=Within(timedelta(seconds=10)))
    wanted.update_many([1, 2], [1, 2], t=[100, 101])
    assert load("s") == wanted


def test_bad_lines_are_reported_counted_and_passed_over(watch):
    bad = {
        b"starting up": "not JSON",
        b'{"y_true": 1}': "no key 'y_pred'",
        b'{"y_true": null, "y_pred": 1}': "is empty",
        b'{"y_true": 1, "y_pred": 0.3}': "score",
        b'{"y_true": [1], "y_pred": 1}': "--multilabel",
        b'{"y_true": "caf\xe9", "y_pred": 1}': "UTF-8",
        b"7": "not a JSON object",
        b"x" * (2**24 + 1): "16 MiB",
        b'{"y_true": 1, "y_': "not JSON",
    }
    content = b"".join(LINES + line + b"\n" for line in bad)
    result = watch(content.rstrip(), "--json")
    assert_matches(result.report(), ROWS * len(bad))
    *complaints, summary = result.err.splitlines()
    for i, (complaint, words) in enumerate(zip(complaints, bad.values(), strict=True), 1):
        assert complaint.startswith(f"line {51 * i}: ")
        assert words in complaint
    assert summary == "Warning: passed over 9 of 459 lines"


def test_lines_that_lack_a_value_are_each_reported(watch):
    rows = [(y if i % 3 else None, p, "x" if i % 5 else " ") for i, (y, p) in enumerate(ROWS)]
    result = watch(as_json_lines(rows, ("y_true", "y_pred", "c")), "--by", "c", "--json")
    assert_matches(result.report()["x"], [row for i, row in enumerate(ROWS) if i % 3 and i % 5])
    wanted = [(i + 1, "group" if i % 3 else "true") for i in range(50) if not (i % 3 and i % 5)]
    assert [(int(n), x) for n, x in re.findall(r"line (\d+): the (\w+)", result.err)] == wanted


def test_no_good_line_is_bad_input(watch):
    assert watch("y_true,y_pred\n1,1\n").status == 2
    assert watch("").out.startswith("n=0 ")


def test_resuming(watch):
    watch(as_json_lines(ROWS[:45]), "--last", 20, "--save", "s")
    result = watch(as_json_lines(ROWS[45:]), "--last", 20, "--save", "s", "--json")
    assert_matches(result.report(), ROWS[-20:])


def test_refusals(watch):
    save(Accumulator(window=Last(20)), "s")
    watch(LINES, "--last", 5, "--save", "s").refused("s holds", "Last(20)", "Last(5)")
    watch(LINES, "--save", put("broken", cut := Path("s").read_text()[:-9])).refused("cut short")
    watch(LINES, "--save", put("log", "{}")).refused("not a saved state")
    watch(LINES, "--save", "stdin").refused("would overwrite")
    watch(LINES, "--last", 0).refused("--last")
    watch(LINES, "--within", "1m").refused("--time")
    watch(LINES, "--last", 5, "--within", "1m", "--time", "t").refused("not both")
    watch(LINES, "--pred", "y_true").refused("--true and --pred")
    assert (Path("broken").read_text(), load("s").n) == (cut, 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_a_signal_checkpoints(installed, stop):
    with started("watch", "--save", "s") as process:
        for n in (50, 100):
            process.stdin.write(LINES)
            assert process.stdout.readline().startswith(b"n=%d " % n)
        process.stdin.write(b'{"y_true": "half a li')
        process.send_signal(stop)
        assert (process.wait(60), process.stderr.read()) == (0, b"")
    assert load("s").n == 100
    assert installed("watch", "--save", "s", stdin=LINES).out.splitlines()[-1].startswith("n=150 ")


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_signal_ends_it_while_its_output_is_full(stream):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, b"x")
    os.set_blocking(writer, True)
    with started("watch", "--save", "s", **{stream: writer}) as process:
        process.stdin.write(LINES + b"oops\n")
        wait_for(lambda: os.path.exists("s"))
        time.sleep(0.3)
        process.terminate()
        assert process.wait(60) == 0
    os.close(reader)
    os.close(writer)
    assert load("s").n == 50


def test_a_second_writer_is_refused_while_it_runs(watch, run):
    os.symlink("s", "link")
    with started("watch", "--save", "s") as process:
        process.stdin.write(LINES)
        process.stdout.readline()
        watch(LINES, "--save", "link").refused("a running watch")
        run("merge", "s", "--save", "s").refused("a running watch")
        run("score", put("f", LINES), "--save", "s").refused("a running watch")
    assert watch(LINES, "--save", "s").out.startswith("n=100 ")  # a killed one holds nothing


@pytest.mark.parametrize("ids", [[], ["--id", "id", "--wait", "1h"]])
def test_a_time_in_the_future_is_a_bad_line(watch, ids):
    now, options = time.time(), ["--within", "1h", "--time", "t", "--save", "s", *ids]

    def log(start):
        rows = [(1, 1, now + 1800, start), *((1, 2, now, start + id) for id in range(1, 11))]
        return as_json_lines(rows, ("y_true", "y_pred", "t", "id"))

    result = watch(log(0), *options)
    assert result.out.startswith("n=10 macro_f1=0.0000")
    assert re.match("line 1: .* more than 0:05:00 ahead.* --max-ahead", result.err)
    assert watch(log(100), *options, "--max-ahead", "40m").out.startswith("n=21 ")
    assert watch(log(200), *options).out.startswith("n=32 ")  # the limit is kept
    watch(log(300), *options, "--max-ahead", "auto").refused("the clock of s", "--max-ahead none")
    assert watch(log(300), *options, "--max-ahead", "none").out.startswith("n=43 ")
    watch(log(0), "--max-ahead", "5m").refused("needs --within")


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ([([1, 0], [0, 1]), ([0, 1], [1, 0])] * 60, ["--multilabel"], "indicators"),
        ([("a", "x"), ("b", "y")], [], "share no class"),
    ],
)
def test_labels_that_score_would_refuse_end_the_run(watch, content, options, words):
    result = watch(as_json_lines(content), *options, "--save", "s")
    assert (result.status, load("s").n * (len(content) > 100)) == (2, 0)
    assert words in result.err


def test_checkpoints_come_while_it_runs():
    with started("watch", "--save", "s") as process:
        for n in (50, 100):
            process.stdin.write(LINES)
            wait_for(lambda n=n: os.path.exists("s") and load("s").n == n)


def test_a_closed_pipe_ends_it_quietly():
    with started("watch", "--save", "s", "--json") as process:
        process.stdin.write(LINES)
        assert_matches(json.loads(process.stdout.readline()), ROWS)
        process.stdout.close()
        process.stdin.write(LINES)
        assert (process.wait(60), process.stderr.read()) == (0, b"")
    assert load("s").n == 100


def test_a_terminal_gets_a_table():
    content = LINES + b"oops\n" + as_json_lines([("[red]:cat:\x1b[2J", "cat")]).encode()
    shown = in_a_terminal("watch", feed=lambda stdin: stdin.write(content))
    assert "[red]:cat:\\x1b[2J" in shown
    assert "\x1b[2J" not in shown
    assert "line 51: this is not JSON" in shown
    assert "51 samples, 5 classes, 1 bad" in shown
    assert shown.count("\x1b[?25l") == shown.count("\x1b[?25h") == 1  # the cursor is back


@pytest.mark.parametrize("no_color", [{}, {"NO_COLOR": "1"}])
def test_progress_in_a_terminal(no_color):
    def feed(stdin):
        stdin.write(LINES * 2000)  # more than a pipe holds, so the command has started
        time.sleep(_progress.DELAY)
        stdin.write(LINES)

    shown = in_a_terminal("score", "-", feed=feed, streams=["stderr"], **no_color)
    assert "100,050 rows" in shown
    assert bool(re.search(r"\x1b\[[0-9;]*[39][0-9](;[0-9]+)*m", shown)) != bool(no_color)


def test_no_progress_in_a_pipe(run, monkeypatch):
    monkeypatch.setattr(_progress, "DELAY", 0)
    assert run("score", put("f", LINES)).err == ""
