from collections.abc import Iterable

from typing_extensions import disjoint_base

from streamavg._core.commit import Lock
from streamavg._inputs.labels import Label
from streamavg._state.protocols import State

@disjoint_base
class ScoreFastPath:
    _lock: Lock
    _state: State
    def update(
        self, y_true: object, score: object, w: float = 1, *, t: object = None, unit: object = None
    ) -> None: ...
    def update_many(
        self,
        y_true: object,
        scores: object,
        w: object = None,
        *,
        classes: Iterable[Label] | None = None,
        axis: int | None = None,
        t: object = None,
        unit: object = None,
    ) -> None: ...

def running_roc_auc(acc: ScoreFastPath) -> float: ...
def running_average_precision(acc: ScoreFastPath) -> float: ...
def running_log_loss(acc: ScoreFastPath) -> float: ...
