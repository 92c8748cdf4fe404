"""The stored document's frame and plain values: version, labels, numbers and settings."""

import math
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime
from typing import Any, TypeAlias, TypeVar

from streamavg._inputs.labels import Label, distinct, sort_order
from streamavg._inputs.settings import Settings, read_settings
from streamavg._inputs.times import EARLIEST, LATEST, MICROSECOND, Instant
from streamavg._inputs.twins import recounting
from streamavg._inputs.windows import Fading, Last, MaxAhead, Window, Within, buckets_of

FORMAT = "streamavg"
VERSION = 3

Document: TypeAlias = dict[str, Any]
_T = TypeVar("_T")


class Style:
    """How a document writes its labels, and the order in which it lists them.

    This base class leaves labels as they are, for pickle.
    """

    is_comparing = False

    def write(self, label: Label) -> object:
        return label

    def read(self, value: object) -> Label:
        return value

    def order(self, labels: Sequence[Label]) -> list[int]:
        return sort_order(labels)

    def written(self, labels: Collection[Label]) -> list[object]:
        listed = list(labels)
        return [self.write(listed[i]) for i in self.order(listed)]

    def labels(self, document: Document, name: str) -> list[Label]:
        return distinct(map(self.read, field(document, name, list)), name)


class _JsonStyle(Style):
    def write(self, label: Label) -> object:
        if type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label)):
            return label
        if type(label) is tuple:
            return [self.write(part) for part in label]
        if type(label) is datetime:
            return {"datetime": label.isoformat()}
        if type(label) is date:
            return {"date": label.isoformat()}
        raise TypeError(
            f"cannot store {label!r}: JSON keeps str, int, bool, finite float, date, datetime and "
            "tuples of these. Use pickle for other labels and keys"
        )

    def read(self, value: object) -> Label:
        if type(value) is list:
            return tuple(map(self.read, value))
        if type(value) is not dict:
            return self.write(value)
        if "date" in value:
            return date.fromisoformat(field(value, "date", str))
        return datetime.fromisoformat(field(value, "datetime", str))


class _ComparingStyle(Style):
    is_comparing = True

    def __init__(self) -> None:
        self._ranks: dict[Label, int] = {}

    def order(self, labels: Sequence[Label]) -> list[int]:
        keys = [self._ranks.setdefault(label, len(self._ranks)) for label in labels]
        return sorted(range(len(keys)), key=keys.__getitem__)


JSON, PICKLE = _JsonStyle(), Style()


def comparing() -> Style:
    """A style for two documents that are to be compared. Equal labels need not sort alike."""
    return _ComparingStyle()


def frame(kind: str, body: Document) -> Document:
    return {"format": FORMAT, "version": VERSION, "kind": kind, **body}


# For each earlier version, what turns its documents into today's. The migrations module fills this.
UPGRADES: dict[int, Callable[[Document, Style], Document]] = {}


def opened(load: Callable[[Document, Style], _T], document: Document, style: Style) -> _T:
    """Load a whole document of any version."""
    kind_of(document)
    if (upgrade := UPGRADES.get(document["version"])) is not None:
        document = checked(upgrade, document, style)
    return checked(load, document, style)


def kind_of(document: object) -> str:
    """Check a document's frame."""
    if type(document) is not dict or document.get("format") != FORMAT:
        raise ValueError('this is not a streamavg state: it lacks "format": "streamavg"')
    version, kind = checked(_load_frame, document, PICKLE)
    if version > VERSION:
        raise ValueError(
            f"this state has format version {version}, newer than the {VERSION} that this "
            "streamavg reads: upgrade streamavg"
        )
    return kind


def _load_frame(document: Document, style: Style) -> tuple[int, str]:
    version, kind = field(document, "version", int), field(document, "kind", str)
    require(version >= 1, "the version is below 1")
    return version, kind


def checked(load: Callable[[Document, Style], _T], document: Document, style: Style) -> _T:
    """Load a document. Whatever goes wrong in that means that the document is inconsistent."""
    try:
        return recounting().run(load, document, style)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"this state is inconsistent: {error}") from None


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def field(document: object, name: str, kind: type[_T]) -> _T:
    value = document.get(name) if type(document) is dict else None
    if type(value) is not kind:
        raise ValueError(f"{name!r} is missing or is not a {kind.__name__}")
    return value


def optional(document: Document, name: str, kind: type[_T]) -> _T | None:
    return None if document.get(name, "") is None else field(document, name, kind)


def load_instant(document: Document, name: str) -> Instant | None:
    now = optional(document, name, list)
    if now is None:
        return None
    require(list(map(type, now)) == [int, float], f"{name!r} is not a time")
    require(EARLIEST <= now[0] <= LATEST and abs(now[1]) <= 1, f"{name!r} is out of range")
    return now[0], now[1]


def write_settings(settings: Settings, style: Style) -> Document:
    window = settings.window
    unknown = {} if settings.unknown == "refuse" else {"unknown": settings.unknown}
    return {
        "classes": None if settings.classes is None else list(map(style.write, settings.classes)),
        "ignore": style.written(settings.ignore),
        "multilabel": settings.multilabel,
        "confusion": settings.confusion,
        "window": window and {"type": settings.window_type, **_write_window(settings)},
        "max_classes": settings.max_classes,
        **unknown,
        **({"background": style.written(settings.background)} if settings.background else {}),
        **({"units": True} if settings.units else {}),
    }


def load_settings(parent: Document, style: Style) -> Settings:
    document = field(parent, "settings", dict)
    return read_settings(
        None if optional(document, "classes", list) is None else style.labels(document, "classes"),
        style.labels(document, "ignore"),
        field(document, "multilabel", bool),
        field(document, "confusion", bool),
        _load_window(optional(document, "window", dict)),
        field(document, "max_classes", int),
        document.get("unknown", "refuse"),
        background=style.labels(document, "background") if "background" in document else None,
        units="units" in document and field(document, "units", bool),
    )


def _write_window(settings: Settings) -> Document:
    if isinstance(settings.window, Last):
        return {"n": settings.window.n}
    if not settings.timed:
        return {"samples": float(settings.half_life)}
    timing = settings.timing
    written: Document = {"micros": timing.micros}
    if timing.drops:
        written["buckets"] = timing.buckets
    if (ahead := timing.window.max_ahead) != "auto":
        written["max_ahead"] = None if ahead is None else ahead // MICROSECOND
    return written


def _load_window(document: Document | None) -> Window | None:
    if document is None:
        return None
    kind = field(document, "type", str)
    if kind == "last":
        return Last(field(document, "n", int))
    if kind == "fading" and "samples" in document:
        return Fading(field(document, "samples", float))
    span = field(document, "micros", int) * MICROSECOND
    ahead: MaxAhead = "auto"
    if "max_ahead" in document:
        micros = optional(document, "max_ahead", int)
        ahead = None if micros is None else micros * MICROSECOND
    if kind == "fading":
        return Fading(span, max_ahead=ahead)
    require(kind == "within", f"the window type {kind!r} is unknown")
    buckets, window = field(document, "buckets", int), Within(span, max_ahead=ahead)
    if buckets != buckets_of(window):
        window = Within(span, span // max(buckets, 1), max_ahead=ahead)
    require(buckets == buckets_of(window), "the buckets do not divide the period")
    return window
