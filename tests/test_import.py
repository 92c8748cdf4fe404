"""`import streamavg` needs numpy alone."""

import subprocess
import sys

import streamavg

USE_IT = """
import sys, numpy
before = set(sys.modules)
import streamavg
imported = set(sys.modules) - before
acc = streamavg.Accumulator()
acc.update_many(numpy.arange(5000) % 3, ["a"] * 5000)
str(streamavg.loads(streamavg.dumps(acc + acc)).report())
print(*imported)
print(*set(sys.modules) - before)
"""
SLOW = {"asyncio", "concurrent", "email", "logging", "multiprocessing", "subprocess", "tempfile"}
SLOW |= {"html", "statistics"}


def test_nothing_else_is_pulled_in():
    output = subprocess.run(
        [sys.executable, "-c", USE_IT], capture_output=True, text=True, check=True
    )
    at_import, in_use = (set(line.split()) for line in output.stdout.splitlines())
    packages = {name.partition(".")[0] for name in in_use if "cython" not in name}
    assert packages - sys.stdlib_module_names - {"numpy"} == {"streamavg"}
    assert not at_import & SLOW
    assert all(name.startswith("streamavg._") for name in in_use if name.startswith("streamavg."))


def test_the_public_names():
    """Programs rely on these, so none may ever go."""
    names = {"Accumulator", "Counts", "Grouped", "Ledger", "Last", "Within", "Fading", "merge"}
    names |= {"dumps", "loads", "save", "load", "__version__"}
    names |= {"Report", "GroupReport", "Explanation", "Interval"}
    names |= {"LabelJoiner", "Monitor", "Alarm", "Comparison", "PairedCounts", "Difference"}
    names |= {"ScoreAccumulator", "ScoreCounts", "Bounded"}
    assert set(streamavg.__all__) == names
    assert all(hasattr(streamavg, name) for name in names)
