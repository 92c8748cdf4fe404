"""What a snapshot knows of where its samples came from, beside their counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Generic, TypeVar, cast

from streamavg._cached import cached_property
from streamavg._errors import RefusedValueError

_S = TypeVar("_S")
_T = TypeVar("_T")


@dataclass(frozen=True)
class History(Generic[_S]):
    """Attributes:
    make_folds: Gives `folds`, when they are first needed. None without units.
    ids: The type of the units' ids, or "" if none was given.
    flattened: Whether some row gave several samples, as an image or a sentence does.
    oldest, horizon: Under a window that drops samples, the place of the oldest one held, and
        the place before which all have left. They are times under `Within`.
    """

    make_folds: Callable[[], Mapping[int, _S]] | None = None
    ids: str = ""
    flattened: bool = False
    oldest: int | None = None
    horizon: int | None = None

    @cached_property
    def folds(self) -> Mapping[int, _S] | None:
        """A snapshot of each fold that has samples, in order. They have no history of their own."""
        return None if self.make_folds is None else self.make_folds()

    def lost_since(self, earlier: "History[_S]") -> bool:
        """Whether samples of the earlier snapshot have left the window since."""
        if self.horizon is None or earlier.oldest is None:
            return False
        return earlier.oldest < self.horizon


NO_HISTORY: History[object] = History()


def history_of(snapshot: _S) -> History[_S]:
    return cast(History[_S], vars(snapshot).get("_history", NO_HISTORY))


def with_history(snapshot: _S, history: History[_S]) -> _S:
    """For a snapshot that was just made."""
    vars(snapshot)["_history"] = history
    return snapshot


def derived(snapshot: _S, derive: Callable[[_S], _T]) -> _T:
    """`derive(snapshot)`, a new snapshot of the same samples, with its folds derived alike."""
    history = history_of(snapshot)

    def make_folds() -> dict[int, _T]:
        return {fold: derive(part) for fold, part in (history.folds or {}).items()}

    carried = replace(cast(History[_T], history), make_folds=history.make_folds and make_folds)
    return with_history(derive(snapshot), carried)


def subtracted(later: _S, earlier: _S, subtract: Callable[[_S, _S], _S]) -> _S:
    """`subtract(later, earlier)`, a new snapshot, with its folds subtracted alike."""
    history, before = history_of(later), history_of(earlier)
    if history.lost_since(before):
        raise RefusedValueError(
            "samples have left the window between the two snapshots, so their difference is not "
            "what came in between.",
            "Take both from a state with no window or, under Within, read periods()",
        )
    result, mine, theirs = subtract(later, earlier), history.folds, before.folds
    if mine is None or theirs is None or not theirs.keys() <= mine.keys():
        return with_history(result, replace(history, make_folds=None))
    folds = {
        fold: subtract(part, theirs[fold]) if fold in theirs else part
        for fold, part in mine.items()
        if part != theirs.get(fold)
    }
    return with_history(result, replace(history, make_folds=folds.copy))
