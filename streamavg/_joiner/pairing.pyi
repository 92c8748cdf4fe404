from typing_extensions import disjoint_base

from streamavg._core.commit import Lock
from streamavg._core.guard import ClockGuard
from streamavg._inputs.labels import Label
from streamavg._joiner.halves import Halves

@disjoint_base
class Pairing:
    _wait: int
    _max_ids: int
    _now: int
    _waiting: int
    _expired: int
    _repeated: int
    _late: int
    _last_prediction: int
    _last_truth: int
    _default: object
    _guard: ClockGuard | None
    _only: object
    _state_lock: Lock
    _timed: bool
    _at_prediction: bool
    @property
    def _lock(self) -> Lock: ...
    def predict(
        self, id: Label, y_pred: object, *, t: object, key: object = None, unit: object = None
    ) -> None: ...
    def label(self, id: Label, y_true: object, w: float = 1, *, t: object) -> None: ...
    def advance(self, t: object) -> None: ...
    def _unchecked(self, values: set[object], are_truths: bool) -> set[object]: ...
    def _note_checked(self, values: set[object], are_truths: bool) -> None: ...
    def _take_many(self, halves: Halves | None, now: int, in_turn: bool) -> None: ...
    def _remembered(self) -> list[tuple[Label, str, int, object, object, object]]: ...
    def _restore(
        self, id: Label, status: str, time: int, value: object, extra: object, unit: object
    ) -> None: ...
