"""Opens what earlier releases stored. Nothing else knows their formats or their modules' names."""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import cast

from streamavg._display.report import Report
from streamavg._inputs.times import MICROSECOND
from streamavg._inputs.windows import allowed_ahead
from streamavg._state.buckets import Buckets
from streamavg._state.groups import Groups
from streamavg._state.stream import Inside, Stream, family_called
from streamavg._storage.document import (
    UPGRADES,
    Document,
    Style,
    field,
    load_instant,
    optional,
    require,
)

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


class _FirstReport(Report):
    """Takes the attributes that the first release gave a `Report`, and becomes one."""

    def __setstate__(self, state: dict[str, object]) -> None:
        accuracy = state.pop("_accuracy", None)
        overall = {} if accuracy is None else {"accuracy": accuracy}
        vars(self).update({"_notes": (), "_advice": None, "_overall": overall} | state)
        self.__class__ = Report  # type: ignore[assignment]


class _MovedModule(ModuleType):
    """Imports a class's present home only when a pickle asks for it."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if (self.__name__, name) == ("streamavg._report", "Report"):
            return _FirstReport
        return getattr(import_module(_MOVED[self.__name__.removeprefix("streamavg.")]), name)


for _old in _MOVED:
    sys.modules[f"streamavg.{_old}"] = _MovedModule(f"streamavg.{_old}")


# Documents. Version 2 only added to version 1, so one step takes both to version 3.


def _upgraded(document: Document, style: Style) -> Document:
    """A document, or a state inside one, as version 3."""
    for step in _STEPS.get(field(document, "kind", str), ()):
        document = step(document, style)
    return document


def _states(document: Document, style: Style) -> Document:
    parts = field(document, "states", list)
    return document | {"states": [_upgraded(part, style) for part in parts]}


def _entries(document: Document, style: Style) -> Document:
    entries = dict(field(document, "entries", dict))
    for name, entry in entries.items():
        if type(entry) is dict and "state" in entry:
            entries[name] = entry | {"state": _upgraded(entry["state"], style)}
    return document | {"entries": entries}


def _max_ahead(document: Document, style: Style) -> Document:
    """A window with no `max_ahead` gets today's default, unless its clock is already past that."""
    settings = field(document, "settings", dict)
    window = settings.get("window") and field(settings, "window", dict)
    if not window or "micros" not in window or "max_ahead" in window:
        return document
    length = field(window, "micros", int)
    clock = field(document, "state", dict) if "state" in document else document
    if window.get("type") == "within" and clock is not document:
        bucket = optional(clock, "now", int)
        now = bucket and bucket * length // max(field(window, "buckets", int), 1)
    else:
        now = (load_instant(clock, "now") or [None])[0]
    ahead = allowed_ahead("auto", length * MICROSECOND) or 0 * MICROSECOND
    if now is None or now <= time.time_ns() // 1000 + ahead // MICROSECOND:
        return document
    return document | {"settings": settings | {"window": window | {"max_ahead": None}}}


def _joiner_max_ahead(document: Document, style: Style) -> Document:
    """The same for a joiner, which stored the lack of one as null."""
    now, wait = optional(document, "now", int), field(document, "wait", int) * MICROSECOND
    ahead = (allowed_ahead("auto", wait) or 0 * MICROSECOND) // MICROSECOND
    if document.get("max_ahead") is not None or (now or 0) > time.time_ns() // 1000 + ahead:
        return document
    return {name: value for name, value in document.items() if name != "max_ahead"}


def _groups(document: Document, style: Style) -> Document:
    """Each group had a state of its own. That still holds under `Last` and `Fading`."""
    document = {"template": "accumulator", "by": None} | document
    family = family_called(field(document, "template", str))
    settings = family.load_settings(document, style)
    if settings.window_type not in (None, "within"):
        return document
    keys, parts = style.labels(document, "keys"), field(document, "states", list)
    require(len(keys) == len(parts), "the keys do not match the states")
    groups, now = Groups(family, settings, len(keys)), load_instant(document, "now")
    if now is not None:
        require(settings.timed, "there is a clock but no time window")
        groups.advance(now)
    for key, part in zip(keys, parts, strict=True):
        require(type(part) is dict, "a group is not a state")
        state = family.new_state(settings)
        state.load(part, style)
        require(state.now == groups.now, "a group has its own clock")
        require(state.store.n, "a group is empty")
        stores = state.live() if isinstance(state, Buckets) else {0: state.store}
        for bucket, store in stores.items():
            groups.add(key, store, bucket)
    return document | groups.write(style)


_STEPS: dict[str, list[Callable[[Document, Style], Document]]] = {
    "accumulator": [_max_ahead],
    "checkpoint": [_entries],
    "grouped": [_max_ahead, _groups],
    "joiner": [_states, _joiner_max_ahead],
    "ledger": [_states],
    "scores": [_max_ahead],
}
UPGRADES[1] = UPGRADES[2] = _upgraded


def migrated_metric(state: dict[str, object]) -> dict[str, object]:
    """The attributes of a pickled torchmetrics `Metric`. Release 0.2 took scores as they came."""
    if "_template" in state:
        return state
    names, counts = cast(list[tuple[str]], state["_names"]), cast(Stream, state["accumulator"])
    added = {
        "_template": Inside(counts).twin(),
        "_logits": False,
        "_ranks": None,
        "_restored": None,
    }
    return state | added | {"_names": [name[0] for name in names]}
