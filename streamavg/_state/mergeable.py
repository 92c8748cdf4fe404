"""What every public state shares: sums, copies, equality and pickling."""

import copyreg
from importlib import import_module
from typing import Any, ClassVar, Self, TypeVar

from streamavg._storage.document import PICKLE, Document, Style, comparing, field, frame, opened

_KINDS: dict[str, type["Documented"]] = {}  # each public class, under its name in documents


class Documented:
    """Pickles as a versioned document, so its attributes and its module are free to change."""

    _kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_kind" in vars(cls):
            _KINDS[cls._kind] = cls

    def _write(self, style: Style) -> Document:
        raise NotImplementedError

    def _load(self, document: Document, style: Style) -> None:
        """Set up a new object, in place of `__init__`."""
        raise NotImplementedError

    # The same two, with what is stored beside the counts but is not compared

    def _write_whole(self, style: Style) -> Document:
        return self._write(style)

    def _load_whole(self, document: Document, style: Style) -> None:
        self._load(document, style)

    def __reduce__(self) -> tuple[object, ...]:
        document = write_framed(self, PICKLE)
        if type(self).__module__.startswith("streamavg."):
            return unpickle, (document,)
        return copyreg.__newobj__, (type(self),), document  # type: ignore[attr-defined]

    def __setstate__(self, document: Document) -> None:
        opened(self._load_whole, document, PICKLE)


class Stored(Documented):
    """Can be saved, pickled and compared, all through the one document that it writes."""

    def _is_like(self, other: object) -> bool:
        return isinstance(other, Stored) and other._kind == self._kind

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Stored) and self._is_like(other)):
            return NotImplemented
        style = comparing()
        return self._write(style) == other._write(style)


_Class = TypeVar("_Class", bound=Documented)


def class_of(kind: str, base: type[_Class]) -> type[_Class]:
    """The subclass of `base` that documents call `kind`. Classes list themselves on import."""
    package = import_module("streamavg")
    for name in package.__all__:
        if kind not in _KINDS:
            getattr(package, name)  # which imports it
    found = _KINDS.get(kind)
    if found is None or not issubclass(found, base):
        raise ValueError(f"its kind, {kind!r}, is unknown, or cannot stand here")
    return found


def write_framed(state: Documented, style: Style) -> Document:
    return frame(state._kind, state._write_whole(style))


def write_part(state: Stored, style: Style) -> Document:
    """A state inside another's document."""
    written = state._write(style) if style.is_comparing else state._write_whole(style)
    return {"kind": state._kind, **written}


def load_part(document: Document, style: Style, base: type[Documented] = Stored) -> Any:
    cls = class_of(field(document, "kind", str), base)
    state = cls.__new__(cls)
    state._load_whole(document, style)
    return state


def unpickle(document: Document) -> object:
    """What every pickle calls, as `streamavg._unpickle`. That name must stay for good."""
    return opened(lambda part, style: load_part(part, style, Documented), document, PICKLE)


unpickle.__module__, unpickle.__qualname__ = "streamavg", "_unpickle"


class Mergeable(Stored):
    """A state that adds up with others of its kind."""

    def copy(self) -> Self:
        raise NotImplementedError

    def _absorb(self, other: Self) -> None:
        """Add `other`, or raise and change nothing."""
        raise NotImplementedError

    def __iadd__(self, other: Self) -> Self:
        if not self._is_like(other):
            raise TypeError(
                f"cannot merge {type(self).__name__} with {type(other).__name__}: merge states "
                "of one kind, or add snapshots, which come from counts() or a Grouped's total()"
            )
        self._absorb(other)
        return self

    def __add__(self, other: Self) -> Self:
        return self.copy().__iadd__(other)

    def __radd__(self, other: int) -> Self:
        """`sum` starts from 0."""
        return self.copy() if type(other) is int and other == 0 else NotImplemented

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()
