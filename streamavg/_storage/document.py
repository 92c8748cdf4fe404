"""The stored document's frame and plain values: version, labels, numbers and settings."""

import math
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime
from typing import Any, TypeAlias, TypeVar

from streamavg._inputs.labels import Label, distinct, sort_order
from streamavg._inputs.settings import Settings, read_settings
from streamavg._inputs.times import EARLIEST, LATEST, MICROSECOND, Instant
from streamavg._inputs.twins import recounting
from streamavg._inputs.windows import Fading, Last, Window, Within

FORMAT = "streamavg"
VERSION = 2
FIRST_KINDS = frozenset({"accumulator", "grouped", "ledger", "counts"})  # those of version 1

Document: TypeAlias = dict[str, Any]
_T = TypeVar("_T")


class Style:
    """How a document writes its labels, and the order in which it lists them.

    This base class leaves labels as they are, for pickle.
    """

    version = 1  # the lowest format version that can hold what was written so far

    def use_version(self, version: int) -> None:
        self.version = max(self.version, version)

    def kind(self, name: str) -> str:
        """Write the name of a kind of state."""
        self.use_version(1 if name in FIRST_KINDS else 2)
        return name

    def write(self, label: Label) -> Any:
        return label

    def read(self, value: Any) -> Label:
        return value

    def order(self, labels: Sequence[Label]) -> list[int]:
        return sort_order(labels)

    def written(self, labels: Collection[Label]) -> list[Any]:
        listed = list(labels)
        return [self.write(listed[i]) for i in self.order(listed)]

    def labels(self, document: Document, name: str) -> list[Label]:
        return distinct(map(self.read, field(document, name, list)), name)


class _JsonStyle(Style):
    def write(self, label: Label) -> Any:
        if type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label)):
            return label
        if type(label) is tuple:
            return [self.write(part) for part in label]
        if type(label) is datetime:
            return {"datetime": label.isoformat()}
        if type(label) is date:
            self.use_version(2)
            return {"date": label.isoformat()}
        raise TypeError(
            f"cannot store {label!r}: JSON keeps str, int, bool, finite float, date, datetime and "
            "tuples of these. Use pickle for other labels and keys"
        )

    def read(self, value: Any) -> Label:
        if type(value) is list:
            return tuple(map(self.read, value))
        if type(value) is not dict:
            return self.write(value)
        if "date" in value:
            return date.fromisoformat(field(value, "date", str))
        return datetime.fromisoformat(field(value, "datetime", str))


class _ComparingStyle(Style):
    def __init__(self) -> None:
        self._ranks: dict[Label, int] = {}

    def order(self, labels: Sequence[Label]) -> list[int]:
        keys = [self._ranks.setdefault(label, len(self._ranks)) for label in labels]
        return sorted(range(len(keys)), key=keys.__getitem__)


JSON, PICKLE = _JsonStyle(), Style()


def comparing() -> Style:
    """A style for two documents that are to be compared. Equal labels need not sort alike."""
    return _ComparingStyle()


def frame(kind: str, write: Callable[[Style], Document], like: Style = PICKLE) -> Document:
    """A whole document. It has the lowest version that can hold it, so older releases open it."""
    style = type(like)()
    body = {"kind": style.kind(kind), **write(style)}
    return {"format": FORMAT, "version": style.version, **body}


def kind_of(document: Any) -> str:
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


def field(document: Any, name: str, kind: type[_T]) -> _T:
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
    if settings.max_ahead is not None or unknown:
        style.use_version(2)
    return {
        "classes": None if settings.classes is None else list(map(style.write, settings.classes)),
        "ignore": style.written(settings.ignore),
        "multilabel": settings.multilabel,
        "confusion": settings.confusion,
        "window": window and {"type": window._type, **window._write()},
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


def _load_window(document: Document | None) -> Window | None:
    if document is None:
        return None
    kind = field(document, "type", str)
    if kind == "last":
        return Last(field(document, "n", int))
    if kind == "fading" and "samples" in document:
        return Fading(field(document, "samples", float))
    span = field(document, "micros", int) * MICROSECOND
    ahead = field(document, "max_ahead", int) * MICROSECOND if "max_ahead" in document else None
    if kind == "fading":
        return Fading(span, max_ahead=ahead)
    require(kind == "within", f"the window type {kind!r} is unknown")
    buckets, window = field(document, "buckets", int), Within(span, max_ahead=ahead)
    if buckets != window._buckets:
        window = Within(span, span // max(buckets, 1), max_ahead=ahead)
    require(buckets == window._buckets, "the buckets do not divide the period")
    return window
