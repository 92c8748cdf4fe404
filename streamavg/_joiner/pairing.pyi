from typing import Any

from typing_extensions import disjoint_base

from streamavg._core.commit import Lock

@disjoint_base
class Pairing:
    _wait: int
    _max_ids: int
    _now: int
    _waiting: int
    _expired: int
    _repeated: int
    _guard: Any
    _only: Any
    _only_lock: Lock
    _timed: bool
    _has_default: bool
    _at_prediction: bool
    @property
    def _lock(self) -> Lock: ...
    def predict(self, id: Any, y_pred: Any, *, t: Any, key: Any = None) -> None: ...
    def label(self, id: Any, y_true: Any, w: float = 1, *, t: Any) -> None: ...
    def advance(self, t: Any) -> None: ...
    def _check(self, id: Any, t: Any) -> tuple[Any, int]: ...
    def _take(self, is_label: bool, id: Any, value: Any, extra: Any, time: int) -> None: ...
    def _remembered(self) -> list[tuple[Any, str, int, Any, Any]]: ...
    def _restore(self, id: Any, status: str, time: int, value: Any, extra: Any) -> None: ...
