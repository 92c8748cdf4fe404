"""Streaming classification metrics: scikit-learn's answers, however the stream was cut."""

import importlib as _importlib
import typing as _typing

from streamavg import _aliases  # noqa: F401
from streamavg._accumulator import Accumulator
from streamavg._confusion.explain import Explanation
from streamavg._confusion.intervals import Interval
from streamavg._counts import Counts
from streamavg._display.report import GroupReport, Report
from streamavg._grouped import Grouped
from streamavg._ledger import Ledger
from streamavg._merge import merge
from streamavg._storage import dumps, load, loads, save
from streamavg._windows import Fading, Last, Within

# These are imported on first use, so that a program that only counts labels starts quickly.
_LAZY = {
    "ScoreAccumulator": "streamavg._histogram.accumulator",
    "Bounded": "streamavg._histogram.bounded",
    "ScoreCounts": "streamavg._histogram.counts",
    "LabelJoiner": "streamavg._live.joiner",
    "Alarm": "streamavg._live.monitor",
    "Monitor": "streamavg._live.monitor",
    "Comparison": "streamavg._paired.comparison",
    "PairedCounts": "streamavg._paired.counts",
    "Difference": "streamavg._paired.difference",
}

if _typing.TYPE_CHECKING:
    from streamavg._histogram.accumulator import ScoreAccumulator
    from streamavg._histogram.bounded import Bounded
    from streamavg._histogram.counts import ScoreCounts
    from streamavg._live.joiner import LabelJoiner
    from streamavg._live.monitor import Alarm, Monitor
    from streamavg._paired.comparison import Comparison
    from streamavg._paired.counts import PairedCounts
    from streamavg._paired.difference import Difference
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(_importlib.import_module(_LAZY[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


__version__ = "0.2.0"

__all__ = [
    "Accumulator",
    "Alarm",
    "Bounded",
    "Comparison",
    "Counts",
    "Difference",
    "Explanation",
    "Fading",
    "GroupReport",
    "Grouped",
    "Interval",
    "LabelJoiner",
    "Last",
    "Ledger",
    "Monitor",
    "PairedCounts",
    "Report",
    "ScoreAccumulator",
    "ScoreCounts",
    "Within",
    "__version__",
    "dumps",
    "load",
    "loads",
    "merge",
    "save",
]
