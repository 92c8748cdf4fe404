"""`--save`, `merge` and `report`, and the real predictions."""

import os
import subprocess
import time
from pathlib import Path

import pytest

from streamavg import Accumulator, Grouped, Last, Ledger, dumps, load, save
from tests.cli.support import COMMAND, as_csv, as_json_lines, assert_matches, put, sample

ROWS = sample(90)


def counted(rows, **settings):
    acc = Accumulator(**settings)
    acc.update_many(*zip(*rows, strict=True))
    return acc


@pytest.mark.parametrize("name", ["20news.csv", "imagenet.csv", "audioset.jsonl"])
def test_real_predictions_whole_and_in_shards(run, installed, data, expected, name):
    wanted, options = expected[name], ["--multilabel"] * name.endswith("jsonl")
    result = installed("score", data / name, *options, "--json", "--save", "whole")
    report, state = result.report(), load("whole")
    assert (state.n, len(state.classes), result.err) == (wanted["n"], wanted["classes"], "")
    for metric in wanted.keys() - {"n", "classes"}:
        read, value = getattr(state, metric), wanted[metric]
        got = {average: read(average) for average in value} if isinstance(value, dict) else read()
        assert got == pytest.approx(value, abs=1e-12)
    assert report["macro avg"]["f1-score"] == pytest.approx(wanted["f1"]["macro"], abs=1e-12)

    lines = (data / name).read_text().splitlines(keepends=True)
    header = "" if options else lines.pop(0)
    for i, part in enumerate([lines[:1000], lines[1000:1003], lines[1003:]]):
        assert run("score", put("part", header + "".join(part)), *options, "--save", i).status == 0
    assert run("merge", 2, 0, 1, "--save", "merged").status == 0
    assert Path("merged").read_bytes() == Path("whole").read_bytes()


def test_shards_merge_to_the_bytes_of_the_whole(installed):
    names = [put(f"{i}.csv", as_csv(ROWS[i::2])) for i in range(2)]
    for name in names:
        assert installed("score", name, "--weight", "w", "--save", f"{name}.json").status == 0
    assert installed("merge", "1.csv.json", "0.csv.json", "--save", "all.json") == (0, "", "")
    assert Path("all.json").read_text() == dumps(counted(ROWS))
    assert_matches(installed("report", "0.csv.json", "1.csv.json", "--json").report(), ROWS)


def test_merge_can_add_to_a_running_total(run):
    save(counted(ROWS[:50]), "total")
    save(counted(ROWS[50:]), "today")
    assert run("merge", "total", "today", "--save", "total").status == 0
    assert load("total") == counted(ROWS)


def test_merges_into_one_total_take_turns():
    """Each reads its shard from a pipe, so all have started before any can end."""
    save(counted(ROWS[::4]), "total")
    command = [COMMAND, "merge", "total", "-", "--save", "total"]
    merges = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(3)]
    time.sleep(1)
    for i, merge in enumerate(merges, 1):
        merge.stdin.write(dumps(counted(ROWS[i::4])).encode())
        merge.stdin.close()
    assert [merge.wait(60) for merge in merges] == [0, 0, 0]
    assert load("total") == counted(ROWS)


def test_ledgers_count_a_source_once(run):
    for name, sources in (("a", [0, 1]), ("b", [1, 2])):
        ledger = Ledger()
        for source in sources:
            ledger.put(source, counted(ROWS[source::3]))
        save(ledger, name)
    assert_matches(run("report", "a", "b", "--json").report(), ROWS)
    assert run("merge", "a", "b", "--save", "c").status == 0
    assert load("c").total() == counted(ROWS)


def test_grouped_states_merge_and_report(run):
    for name, rows in (("a", ROWS[:30]), ("b", ROWS[30:])):
        groups = Grouped()
        groups.update_many("fr", *zip(*rows, strict=True))
        save(groups, name)
    assert run("merge", "a", "b", "--save", "c").status == 0
    assert_matches(run("report", "c", "--json").report()["fr"], ROWS)


@pytest.mark.parametrize(
    "state", [Accumulator(), Grouped(), Ledger()], ids=lambda s: type(s).__name__
)
def test_an_empty_state_reports_and_misses_a_gate(run, state):
    save(state, "s")
    result = run("report", "s", "--explain", "--plot", "p.png", "--fail-under", "f1_macro=0.1")
    assert result.status == 1
    assert "No sample is counted" in result.err


@pytest.mark.parametrize("command", [["report"], ["merge", "--save", "out"]], ids=lambda c: c[0])
def test_states_that_are_refused(run, command):
    save(counted(ROWS), "a")
    save(counted(ROWS, ignore="cat"), "ignoring")
    save(Grouped(), "groups")
    for name in ("last", "last2"):
        save(counted(ROWS, window=Last(5)), name)
    os.link("a", "same")
    text = Path("a").read_text()
    run(*command, "a", "./a").refused("./a is given twice")
    run(*command, "a", "same").refused("same is given twice (also as a)")
    run(*command, "a", "ignoring").refused("ignoring: ", "ignore")
    run(*command, "a", "groups").refused("groups (Grouped)", "a (Accumulator)")
    run(*command, "last", "last2").refused("last2: ", "cannot merge", "Report each alone")
    assert "counts()" not in run(*command, "last", "last2").err
    run(*command, "a", "absent").refused("absent: No such file")
    run(*command, "a", put("cut", text[:-9])).refused("cut: ", "cut short")
    run(*command, put("new", text.replace('"version":3', '"version":9'))).refused("new: ", "newer")
    run(*command, put("part-0", as_csv(ROWS))).refused("part-0: ", "streamavg score")
    assert not os.path.exists("out")


@pytest.mark.parametrize("target", ["f", "./f", "link", "hard", "other.csv"])
def test_save_never_overwrites_predictions(run, target):
    os.symlink(put("f", as_csv(ROWS)), "link")
    os.link("f", "hard")
    put("other.csv", as_csv(ROWS))
    run("score", "f", "--save", target).refused("would overwrite")
    assert Path(target).read_text() == as_csv(ROWS)


@pytest.mark.parametrize("name", ["a.json", "k.txt", "part-00000"])
@pytest.mark.parametrize(
    "content", [as_csv(ROWS), as_json_lines(ROWS), '{"streamavg": 1}'], ids=len
)
def test_save_replaces_nothing_but_a_state(run, name, content):
    save(counted(ROWS), "state")
    put(name, content)
    for command, source in (("score", put("b.csv", as_csv(ROWS))), ("merge", "state")):
        run(command, "--save", name, source).refused(name, "not a saved state")
        assert Path(name).read_text() == content


@pytest.mark.parametrize("old", ["", dumps(Grouped()), dumps(Ledger())], ids=len)
def test_save_replaces_a_state_or_an_empty_file_of_any_name(run, old):
    put("f", as_csv(ROWS))
    assert run("score", "f", "--weight", "w", "--save", put("s.csv", old)).status == 0
    assert load("s.csv") == counted(ROWS)


def test_plot_never_overwrites_predictions(run):
    os.symlink(put("a.csv", as_csv(ROWS)), "link.png")
    run("score", "--plot", "a.csv", put("b.csv", as_csv(ROWS))).refused("end the name")
    run("score", "a.csv", "--plot", "link.png").refused("would overwrite")
    assert Path("a.csv").read_text() == as_csv(ROWS)


def test_targets_are_checked_before_reading(run):
    os.mkfifo("pipe")
    put("f.png", "not read")
    run("score", "f.png", "--save", "absent/s").refused("no such folder")
    run("score", "f.png", "--save", "pipe").refused("needs the name of a file")
    run("score", "f.png", "--plot", "f.png").refused("would overwrite")
    run("score", "f.png", "--plot", "p.txt").refused(".png, .svg, .pdf, .jpg")
    run("score", "f.png", "--plot", "p.png", "--save", "p.png").refused("both name")
