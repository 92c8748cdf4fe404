"""What every family's snapshot shares: sums and pickling, with its history."""

from dataclasses import replace
from typing import ClassVar, Self, TypeVar

from streamavg._inputs.units import FOLDS, two_kinds
from streamavg._state.history import NO_HISTORY, History, history_of, with_history
from streamavg._state.mergeable import Documented
from streamavg._storage.document import Document, Style, comparing, field, optional, require


class Snapshot:
    """A family's immutable counts. Snapshots add up whatever windows they came from."""

    _kind: ClassVar[str]

    @classmethod
    def _pool(cls, snapshots: list[Self]) -> Self:
        """A new snapshot, the sum of one or more, by label. `pooled` adds their history."""
        raise NotImplementedError

    @classmethod
    def _pooled(cls, snapshots: list[Self]) -> Self:
        total = cls._pool(snapshots)
        histories = list(map(history_of, snapshots))
        if all(history is NO_HISTORY for history in histories):
            return total
        ids = sorted({part.ids for part in histories} - {""})
        if len(ids) > 1:
            raise two_kinds(*ids[:2])
        history = History[Self](
            ids="".join(ids),
            flattened=any(part.flattened for part in histories),
            oldest=min((p.oldest for p in histories if p.oldest is not None), default=None),
            horizon=max((p.horizon for p in histories if p.horizon is not None), default=None),
        )
        if all(part.folds is not None for part in histories):
            parts: dict[int, list[Self]] = {}
            for part in histories:
                for fold, snapshot in (part.folds or {}).items():
                    parts.setdefault(fold, []).append(snapshot)
            folds = {fold: cls._pool(parts[fold]) for fold in sorted(parts)}
            history = replace(history, make_folds=folds.copy)
        return with_history(total, history)

    def counts(self) -> Self:
        """Return this snapshot itself, so that code can take a live state or a snapshot."""
        return self

    def _is_like(self, other: object) -> bool:
        return isinstance(other, Snapshot) and other._kind == self._kind

    def __add__(self, other: Self) -> Self:
        return self._pooled([self, other]) if self._is_like(other) else NotImplemented

    def __radd__(self, other: int) -> Self:
        return self if type(other) is int and other == 0 else NotImplemented


_S = TypeVar("_S", bound=Snapshot)


def pooled(snapshots: list[_S]) -> _S:
    """The sum of one or more snapshots of one kind."""
    for snapshot in snapshots:
        if not (isinstance(snapshots[0], Snapshot) and snapshots[0]._is_like(snapshot)):
            raise TypeError(
                f"cannot merge a {type(snapshot).__name__} here: give states of one kind, "
                "such as all Accumulators or all Counts"
            )
    return snapshots[0]._pooled(snapshots)


def bare_sum(snapshots: list[_S]) -> _S:
    """A new snapshot with the counts of one or more, and none of their history."""
    return snapshots[0]._pool(snapshots)


class DocumentSnapshot(Snapshot, Documented):
    """A snapshot that pickles as a versioned document, so its attributes are free to change."""

    def _content(self, style: Style) -> Document:
        """The counts without their settings, which is what `==` compares."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        if not (isinstance(other, DocumentSnapshot) and self._is_like(other)):
            return NotImplemented
        style = comparing()
        return self._content(style) == other._content(style)

    def _write_whole(self, style: Style) -> Document:
        history = history_of(self)
        if history is NO_HISTORY:
            return self._write(style)
        written: Document = {
            name: getattr(history, name) for name in ("ids", "flattened", "oldest", "horizon")
        }
        written["folds"] = history.folds and {f: s._write(style) for f, s in history.folds.items()}
        return self._write(style) | {"history": written}

    def _load_whole(self, document: Document, style: Style) -> None:
        self._load(document, style)
        if "history" not in document:
            return
        written, folds = field(document, "history", dict), {}
        for fold, part in (optional(written, "folds", dict) or {}).items():
            require(fold in range(FOLDS), "a fold is out of range")
            folds[fold] = type(self).__new__(type(self))
            folds[fold]._load(part, style)
        history = History(
            None if written["folds"] is None else folds.copy,
            field(written, "ids", str),
            field(written, "flattened", bool),
            optional(written, "oldest", int),
            optional(written, "horizon", int),
        )
        with_history(self, history)
