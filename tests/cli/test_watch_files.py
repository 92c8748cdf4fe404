"""`watch FILE`: each line counts once, whatever happens to the process and to the file."""

import gzip
import json
import os
import random
import shutil
import time
from collections import Counter
from pathlib import Path

import pytest

from streamavg import Accumulator, load, save
from streamavg.cli.watch import log as log_module
from streamavg.cli.watch.rotation import Followed
from tests.cli.support import put
from tests.cli.watching import started, wait_for

BY_ID = ["--id", "id", "--wait", "10s", "--time", "t"]


def rows(start, stop):
    """Each line has a truth of its own, so that the counts show which lines were counted."""
    return "".join(f'{{"y_true": {i}, "y_pred": {i}}}\n' for i in range(start, stop))


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def counted(path="s"):
    state = load(path) if os.path.exists(path) else Accumulator()
    return Counter(dict(zip(state.classes, state.counts().support, strict=True)))


def once(stop):
    return Counter(range(stop))


def shift(name="log"):
    """Make room for name.1, as logrotate does."""
    for old in sorted(Path().glob(f"{name}.[0-9]*"), reverse=True):
        _, number, *ending = old.name.split(".")
        old.rename(".".join([name, str(int(number) + 1), *ending]))


def by_renaming():
    shift()
    os.rename("log", "log.1")
    put("log", "")


def by_copying():
    shift()
    shutil.copy("log", "log.1")
    os.truncate("log", 0)


def by_compressing():
    by_renaming()
    put("log.1.gz", gzip.compress(Path("log.1").read_bytes()))
    os.remove("log.1")


def by_date():
    os.rename("log", f"log-202601{len(os.listdir()):02}")
    put("log", "")


ROTATIONS = pytest.mark.parametrize("rotate", [by_renaming, by_copying, by_compressing, by_date])


@pytest.fixture
def to_end(run):
    def to_end(*arguments):
        result = run("watch", *(arguments or ["log"]), "--until-end", "--save", "s")
        assert result.status == 0, result.err
        return result.err

    return to_end


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(log_module, "BLOCK", 700)


# Between runs


def test_a_run_goes_on_where_the_last_one_stopped(to_end, small_blocks):
    put("log", rows(0, 50) + "oops\n" + rows(50, 60)[:-9])
    first, second, _ = to_end().splitlines()
    assert first.startswith("log, line 51: this is not JSON")
    assert "ends in a half-written line, 61" in second
    assert counted() == once(59)
    append("log", rows(50, 60)[-9:] + rows(60, 70).rstrip())  # whole, though it has no line break
    to_end()
    assert counted() == once(70)
    append("log", "\n" + rows(70, 80) + "oops\n")
    assert to_end().startswith("log, line 82: ")
    assert to_end() == "Warning: passed over 2 of 82 lines\n"
    assert counted() == once(80)


@ROTATIONS
@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize("first", [0, 300])
def test_rotation_while_it_is_down(to_end, rotate, times, first):
    put("log.7", rows(900, 999))  # from before the watch began
    os.utime("log.7", (1e9, 1e9))
    put("log", rows(0, first))
    to_end()
    for stop in range(first + 100, first + 200 * times + 1, 200):
        append("log", rows(stop - 100, stop))
        rotate()
        append("log", rows(stop, stop + 100))
    for _ in range(2):
        assert to_end() == ""
        assert counted() == once(first + 200 * times)


@pytest.mark.parametrize("rotate", [by_renaming, by_copying])
def test_files_with_the_same_lines_are_told_apart(to_end, rotate):
    put("log", rows(0, 5))
    to_end()
    append("log", rows(5, 10))
    rotate()
    append("log", rows(0, 10) if rotate is by_renaming else rows(0, 3))
    to_end()
    assert counted() == once(10) + once(10 if rotate is by_renaming else 3)


@pytest.mark.parametrize("lose", [os.remove, lambda path: os.truncate(path, 0)])
def test_it_says_where_lines_may_have_been_lost(to_end, lose):
    put("log", rows(0, 10))
    to_end()
    lose("log")
    append("log", rows(10, 40))
    assert "lines may have been lost: log was rotated or truncated after line 10" in to_end()
    assert (to_end(), counted()) == ("", once(40))


def test_a_file_renamed_to_anything_is_found(to_end):
    put("log", rows(0, 10))
    to_end()
    append("log", rows(10, 20))
    os.rename("log", "yesterday")
    assert (to_end(), counted()) == ("", once(20))  # though there is no new file yet
    put("log", rows(20, 30))
    assert (to_end(), counted()) == ("", once(30))


def test_copies_do_not_count(to_end):
    put("log", rows(0, 10))
    to_end()
    shutil.copy("log", "log.20260101")
    shutil.copy("log", "log.bak")
    append("log", rows(10, 20))
    to_end()
    by_renaming()
    append("log", rows(20, 30))
    assert (to_end(), counted()) == ("", once(30))


def test_a_glob_of_a_log_and_its_rotations(to_end):
    put("log", rows(0, 10))
    by_compressing()
    for stop in (20, 30, 40):
        append("log", rows(stop - 10, stop))
        assert (to_end(*sorted(Path().glob("log*"))), counted()) == ("", once(stop))
        by_compressing()


def test_a_folder_can_move_and_a_file_can_be_left_out(to_end, monkeypatch, tmp_path_factory):
    put("log", rows(0, 10)), put("other", rows(10, 20))
    to_end("log", "other")
    by_renaming()
    append("log", rows(20, 30))
    to_end(os.path.abspath("log"))
    copy = tmp_path_factory.mktemp("copy")
    monkeypatch.chdir(shutil.copytree(".", copy / "x", copy_function=shutil.copyfile))
    append("log", rows(30, 40))
    assert "do not count again" in to_end("other", "log")
    os.rename("other", "renamed")
    assert (to_end("log", "renamed"), counted()) == ("", once(40))


def test_a_line_that_is_too_long_and_a_hole(to_end):
    put("log", "\0" * 3 * 2**20 + rows(0, 5) + "x" * (2**24 + 1) + "\n" + rows(5, 10))
    assert to_end().startswith("log, line 6: the line is over 16 MiB")
    append("log", rows(10, 15))
    to_end()
    assert counted() == once(15)


def test_refusals(run, to_end):
    os.mkfifo("pipe")
    put("log", rows(0, 5))
    run("watch", "absent").refused("absent")
    run("watch", "pipe").refused("standard input")
    run("watch", "log", "./log").refused("twice")
    run("watch", "log", "-").refused("not both")
    run("watch", "log", "--save", "log").refused("would overwrite")
    save(Accumulator() + load_of(rows(0, 3), run), "s")
    run("watch", "log", "--until-end", "--save", "s").refused("no place in a file")
    put("log", "")
    to_end()
    append("log", rows(3, 5))
    to_end()
    assert load("s").n == 5


def load_of(text, run):
    run("score", put("scored.jsonl", text), "--save", "scored")
    return load("scored")


# While it runs, with the file's changes at chosen moments


@pytest.mark.parametrize("seed", range(30))
def test_any_run_of_writes_rotations_and_restarts(seed, small_blocks):
    rng, written, read, complaints = random.Random(seed), 0, [], []
    put("log", "")
    followed = Followed("log", complaints.append)
    followed.begin([])

    def take():
        if piece := followed.peek():
            followed.consume(piece)
            read.extend(json.loads(line)["y_true"] for line in piece.data.splitlines() if line)
        return piece

    def restart():
        followed.close()
        again = Followed("log", complaints.append)
        again.resume([log.place for log in followed.logs], followed.since)
        return again

    rotate = rng.choice([by_renaming, by_copying, by_compressing])
    for _ in range(8):
        text = rows(written, written := written + rng.randrange(1, 200))
        for part in text[: (cut := rng.randrange(len(text)))], text[cut:]:
            append("log", part)
            for _ in range(rng.choice([0, 0, 1, 20])):
                take()
            followed = restart() if rng.random() < 0.3 else followed
        if rng.random() < 0.7:
            rotate()
    followed = restart()
    while take():
        pass
    followed.close()
    assert (Counter(read), complaints) == (once(written), [])


def test_a_writer_that_has_not_let_go_of_a_rotated_file():
    with open(put("log", ""), "a", buffering=1) as writer, started("watch", "log", "--save", "s"):
        writer.write(rows(0, 10))
        wait_for(lambda: counted() == once(10))
        by_renaming()
        append("log", rows(10, 20))
        os.remove("log.1")
        writer.write(rows(20, 30))
        wait_for(lambda: counted() == once(30))


# Killed


@ROTATIONS
def test_killed_with_lines_in_every_state(to_end, rotate):
    """Some are in the checkpoint, some counted but not saved, some unread, and one half written."""
    put("log", rows(0, 100))
    with started("watch", "log", "--save", "s") as process:
        wait_for(lambda: counted() == once(100))
        append("log", rows(100, 200))
        rotate()
        append("log", rows(200, 300))
        wait_for(lambda: process.stdout.readline().startswith(b"n=300 "))
        append("log", rows(300, 400)[:-7])
    append("log", rows(300, 400)[-7:])
    rotate()
    append("log", rows(400, 500))
    assert (to_end(), counted()) == ("", once(500))


def halves(n):
    """Predictions, and a truth for each fraud up to 9 seconds later, in files of their own."""
    rng = random.Random(0)
    samples = [(rng.random() < 0.1, rng.random() < 0.2, i / 20) for i in range(n)]
    predictions = [{"id": i, "y_pred": int(p), "t": t} for i, (_, p, t) in enumerate(samples)]
    truths = [
        {"id": i, "y_true": 1, "t": t + rng.uniform(0, 9)}
        for i, (y, _, t) in enumerate(samples)
        if y
    ]
    truths = [*sorted(truths, key=lambda half: half["t"]), {"id": "end", "y_true": 1, "t": n}]
    wanted = Accumulator()
    wanted.update_many([int(y) for y, _, _ in samples], [int(p) for _, p, _ in samples])
    return [[json.dumps(half) + "\n" for half in side] for side in (predictions, truths)], wanted


def test_two_backlogs_are_read_in_order_of_time(to_end, small_blocks):
    (predictions, truths), wanted = halves(1000)
    truths[20:20] = ["oops\n", "\n", '{"id": "x", "y_true": 1, "t": 7e9}\n']
    put("a", "".join(predictions)), put("b", "".join(truths))
    oops, ahead, _ = to_end("a", "b", *BY_ID, "--default", 0).splitlines()
    assert oops.startswith("b, line 21: ")
    assert ahead.startswith("b, line 23: the time")
    assert load("s")["joiner"].state == [wanted]


def test_killed_in_a_backlog_of_two_files(to_end):
    (predictions, truths), wanted = halves(60_000)  # several blocks
    put("a", "".join(predictions)), put("b", "".join(truths))
    options = ["a", "b", *BY_ID, "--default", "0"]
    with started("watch", *options, "--save", "s") as process:
        process.stdout.readline()  # which comes after the checkpoint of the first block
    assert load("s")["joiner"].state[0].n > 0
    assert to_end(*options) == ""
    assert load("s")["joiner"].state == [wanted]


def test_without_times_a_stop_ends_no_wait(to_end, monkeypatch):
    options = ["a", "b", "--id", "id", "--wait", "1h", "--default", 0]
    put("a", '{"id": 1, "y_pred": 1}\n'), put("b", "")
    to_end(*options)
    append("b", '{"id": 1, "y_true": 1}\n')
    tomorrow = time.time() + 86_400
    monkeypatch.setattr("time.time", lambda: tomorrow)
    to_end(*options)
    assert load("s")["joiner"].state[0].accuracy() == 1
