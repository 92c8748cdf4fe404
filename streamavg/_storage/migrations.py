"""Opens what earlier releases stored. Nothing else knows their formats or their modules' names."""

import sys
from importlib import import_module
from types import ModuleType

# An old pickle names the module that held each class. Here are those that have moved or gone, and
# where their classes are now.
_MOVED = {
    "_accumulator": "streamavg",
    "_confusion.explain": "streamavg",
    "_confusion.formulas": "streamavg._families.labels.formulas",
    "_confusion.intervals": "streamavg",
    "_confusion.report": "streamavg._families.labels.report",
    "_counts": "streamavg",
    "_explain": "streamavg",
    "_formulas": "streamavg._families.labels.formulas",
    "_grouped": "streamavg",
    "_histogram.accumulator": "streamavg",
    "_histogram.bounded": "streamavg",
    "_histogram.counts": "streamavg",
    "_histogram.report": "streamavg._families.scores.report",
    "_intervals": "streamavg",
    "_ledger": "streamavg",
    "_live.joiner": "streamavg",
    "_live.monitor": "streamavg",
    "_page": "streamavg._display.page",
    "_paired.comparison": "streamavg",
    "_paired.counts": "streamavg",
    "_paired.difference": "streamavg",
    "_report": "streamavg._display.report",
    "_windows": "streamavg",
}


class _MovedModule(ModuleType):
    """Imports a class's present home only when a pickle asks for it."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(import_module(_MOVED[self.__name__.removeprefix("streamavg.")]), name)


for _old in _MOVED:
    sys.modules[f"streamavg.{_old}"] = _MovedModule(f"streamavg.{_old}")
