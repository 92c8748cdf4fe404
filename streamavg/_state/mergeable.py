"""What every public state shares: sums, copies, equality and pickling."""

import copyreg
from importlib import import_module
from typing import Any, ClassVar, Self

from streamavg._storage.document import (
    FIRST_KINDS,
    PICKLE,
    Document,
    Style,
    checked,
    comparing,
    field,
    frame,
    kind_of,
)

_KINDS: dict[str, type["Stored"]] = {}  # each public class, under its name in stored documents


def class_of(kind: str) -> type["Stored"]:
    """The class that documents call `kind`. Classes list themselves when they are imported."""
    if kind not in FIRST_KINDS:  # the package imports the others on first use
        package = import_module("streamavg")
        for name in package.__all__:
            getattr(package, name)
    if kind not in _KINDS:
        raise ValueError(f"its kind, {kind!r}, is unknown")
    return _KINDS[kind]


class Stored:
    """Can be saved, pickled and compared, all through the one document that it writes."""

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

    def _is_like(self, other: object) -> bool:
        return isinstance(other, Stored) and other._kind == self._kind

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, Stored) and self._is_like(other)):
            return NotImplemented
        style = comparing()
        return self._write(style) == other._write(style)

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), frame(self._kind, self._write)  # type: ignore[attr-defined]

    def __setstate__(self, document: Document) -> None:
        kind_of(document)
        checked(self._load, document, PICKLE)


def write_part(state: Stored, style: Style) -> Document:
    """A state inside another's document."""
    return {"kind": style.kind(state._kind), **state._write(style)}


def load_part(document: Document, style: Style) -> Any:
    cls = class_of(field(document, "kind", str))
    state = cls.__new__(cls)
    state._load(document, style)
    return state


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


class Snapshot:
    """A family's immutable counts. Snapshots add up whatever windows they came from."""

    _kind: ClassVar[str]

    @classmethod
    def _pool(cls, snapshots: list[Self]) -> Self:
        """The sum of one or more snapshots, by label."""
        raise NotImplementedError

    def counts(self) -> Self:
        """Return this snapshot itself, so that code can take a live state or a snapshot."""
        return self

    def _is_like(self, other: object) -> bool:
        return isinstance(other, Snapshot) and other._kind == self._kind

    def __add__(self, other: Self) -> Self:
        return self._pool([self, other]) if self._is_like(other) else NotImplemented

    def __radd__(self, other: int) -> Self:
        return self if type(other) is int and other == 0 else NotImplemented


class DocumentSnapshot(Snapshot):
    """A snapshot that pickles as a versioned document, so its attributes are free to change."""

    def _write(self, style: Style) -> Document:
        raise NotImplementedError

    def _load(self, document: Document, style: Style) -> None:
        """Set up a new object, in place of `__init__`."""
        raise NotImplementedError

    def __getstate__(self) -> Document:
        return frame(self._kind, self._write)

    def __setstate__(self, document: Document) -> None:
        kind_of(document)
        checked(self._load, document, PICKLE)
