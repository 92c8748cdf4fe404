"""Streaming classification metrics: scikit-learn's answers, however the stream was cut."""

import importlib as _importlib
import typing as _typing

from streamavg._display.report import GroupReport, Report
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.labels.counts import Counts
from streamavg._families.labels.explain import Explanation
from streamavg._inputs.windows import Fading, Last, Within
from streamavg._insight.intervals import Interval
from streamavg._state.grouped import Grouped
from streamavg._state.ledger import Ledger
from streamavg._state.merge import merge
from streamavg._state.mergeable import unpickle as _unpickle  # noqa: F401
from streamavg._storage import migrations as _migrations  # noqa: F401
from streamavg._storage.text import dumps, load, loads, save

# These are imported on first use, so that a program that only counts labels starts quickly.
_LAZY = {
    "ScoreAccumulator": "streamavg._families.scores.accumulator",
    "Bounded": "streamavg._families.scores.bounded",
    "ScoreCounts": "streamavg._families.scores.counts",
    "EntityAccumulator": "streamavg._families.entities.accumulator",
    "EntityCounts": "streamavg._families.entities.counts",
    "LabelJoiner": "streamavg._joiner.joiner",
    "Alarm": "streamavg._insight.monitor",
    "Monitor": "streamavg._insight.monitor",
    "Comparison": "streamavg._families.paired.comparison",
    "PairedCounts": "streamavg._families.paired.counts",
    "Difference": "streamavg._insight.difference",
    "compare": "streamavg._insight.compare",
}

if _typing.TYPE_CHECKING:
    from streamavg._families.entities.accumulator import EntityAccumulator
    from streamavg._families.entities.counts import EntityCounts
    from streamavg._families.paired.comparison import Comparison
    from streamavg._families.paired.counts import PairedCounts
    from streamavg._families.scores.accumulator import ScoreAccumulator
    from streamavg._families.scores.bounded import Bounded
    from streamavg._families.scores.counts import ScoreCounts
    from streamavg._insight.compare import compare
    from streamavg._insight.difference import Difference
    from streamavg._insight.monitor import Alarm, Monitor
    from streamavg._joiner.joiner import LabelJoiner
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value = getattr(_importlib.import_module(_LAZY[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


__version__ = "0.3.0"

__all__ = [
    "Accumulator",
    "Alarm",
    "Bounded",
    "Comparison",
    "Counts",
    "Difference",
    "EntityAccumulator",
    "EntityCounts",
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
    "compare",
    "dumps",
    "load",
    "loads",
    "merge",
    "save",
]
