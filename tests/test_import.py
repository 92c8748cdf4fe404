"""`import streamavg` needs numpy alone."""

import pickle
import subprocess
import sys
from datetime import timedelta

import pytest

import streamavg

USE_IT = """
import sys, numpy
before = set(sys.modules)
import streamavg
imported = set(sys.modules) - before
acc = streamavg.Accumulator()
acc.update_many(numpy.arange(5000) % 3, [1] * 5000)
str(streamavg.loads(streamavg.dumps(acc + acc)).report())
print(*imported)
print(*set(sys.modules) - before)
"""
SLOW = {"asyncio", "concurrent", "email", "logging", "multiprocessing", "subprocess", "tempfile"}
SLOW |= {"html", "statistics"}
ON_FIRST_USE = ("streamavg._families.scores", "streamavg._joiner", "streamavg._families.paired")


def test_nothing_else_is_pulled_in():
    output = subprocess.run(
        [sys.executable, "-c", USE_IT], capture_output=True, text=True, check=True
    )
    at_import, in_use = (set(line.split()) for line in output.stdout.splitlines())
    packages = {name.partition(".")[0] for name in in_use if "cython" not in name}
    assert packages - sys.stdlib_module_names - {"numpy"} == {"streamavg"}
    assert not at_import & SLOW
    assert all(name.startswith("streamavg._") for name in in_use if name.startswith("streamavg."))
    assert not [name for name in in_use if name.startswith(ON_FIRST_USE)]


def fresh_python(code, given=b""):
    command = [sys.executable, "-c", f"import pickle, sys, streamavg; {code}"]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout.decode()


def test_what_is_imported_on_first_use_loads_in_a_new_process():
    groups = streamavg.Grouped(streamavg.ScoreAccumulator())
    groups.update("fr", 1, 0.7)
    joiner = streamavg.LabelJoiner(streamavg.Accumulator(), timedelta(hours=1))
    saved = {"race": streamavg.Comparison(), "monitor": streamavg.Monitor(), "joiner": joiner}
    again = "print(streamavg.dumps({}(sys.stdin.buffer.read())), end='')"
    text = streamavg.dumps(saved)
    assert fresh_python(again.format("streamavg.loads"), text.encode()) == text
    unpickled = fresh_python(again.format("pickle.loads"), pickle.dumps(groups))
    assert unpickled == streamavg.dumps(groups)


def test_help_lists_what_is_not_imported_yet():
    page = fresh_python("import pydoc; print(ascii(pydoc.plaintext.document(streamavg)))")
    assert "class ScoreAccumulator" in page
    with pytest.raises(AttributeError, match="has no attribute 'Scores'"):
        _ = streamavg.Scores


def test_the_public_names():
    """Programs rely on these, so none may ever go."""
    names = {"Accumulator", "Counts", "Grouped", "Ledger", "Last", "Within", "Fading", "merge"}
    names |= {"dumps", "loads", "save", "load", "__version__"}
    names |= {"Report", "GroupReport", "Explanation", "Interval"}
    names |= {"LabelJoiner", "Monitor", "Alarm", "Comparison", "PairedCounts", "Difference"}
    names |= {"ScoreAccumulator", "ScoreCounts", "Bounded", "compare"}
    names |= {"EntityAccumulator", "EntityCounts"}
    assert set(streamavg.__all__) == names
    assert all(hasattr(streamavg, name) for name in names)
