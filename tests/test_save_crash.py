"""A process that is killed during `save` leaves the old file or the new one."""

import itertools
import os
import signal
import sys
from pathlib import Path

import pytest

from streamavg import Accumulator, Ledger, dumps, load, save
from streamavg._storage.files import write_atomically
from tests.engine_cases import run_python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")


def ledger(classes):
    acc, result = Accumulator(), Ledger()
    acc.update_many(range(classes), range(classes))
    result.put("worker", acc)
    return result


OLD, NEW = ledger(3), ledger(2000)


def killed_saving(path, arrange):
    """Save over an old file in a child that `arrange` dooms. Returns whether it died."""
    save(OLD, path)
    if (child := os.fork()) == 0:
        arrange()
        save(NEW, path)
        os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def die_at_each_step(folder):
    """SIGKILL before and after each call that the storing code makes."""

    def arrange():
        steps = itertools.count()

        def watch(frame, event, argument):
            names = {f.f_globals["__name__"] for f in (frame, frame.f_back) if f}
            if write_atomically.__module__ in names and next(steps) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.setprofile(watch)

    fatal = 0
    while killed_saving(Path(folder, f"{fatal:03}.json"), arrange):
        fatal += 1
    Path(folder, f"{fatal:03}.json").unlink()


def die_inside_the_write(folder):
    """The system kills a process when its file passes a limit on size."""
    import resource

    def arrange():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    for limit in (1, 4096, len(dumps(NEW)) - 1):
        assert killed_saving(Path(folder, f"{limit}.json"), arrange)


def die_again_and_again(folder):
    save(OLD, path := Path(folder, "state.json"))
    for _ in range(5):
        if (child := os.fork()) == 0:
            os.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL)
            save(NEW, path)
        os.waitpid(child, 0)


def left_by(deaths, folder):
    """A process of its own does the forking, since this one may have threads."""
    run_python("-c", f"import {__name__} as t; t.{deaths.__name__}({str(folder)!r})")
    return [load(path) for path in sorted(folder.glob("*.json"))]


def test_killed_between_any_two_steps(tmp_path):
    left = left_by(die_at_each_step, tmp_path)
    assert [state for state, _ in itertools.groupby(left)] == [OLD, NEW]


def test_killed_in_the_middle_of_writing(tmp_path):
    assert left_by(die_inside_the_write, tmp_path) == [OLD] * 3


def test_drafts_do_not_pile_up(tmp_path):
    assert left_by(die_again_and_again, tmp_path) == [OLD]
    assert len(os.listdir(tmp_path)) == 2
    save(NEW, tmp_path / "state.json")
    assert os.listdir(tmp_path) == ["state.json"]
