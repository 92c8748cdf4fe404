from collections.abc import Callable

from typing_extensions import disjoint_base

from streamavg._inputs.labels import Label

@disjoint_base
class FastScores:
    def _bind(
        self, count: Callable[..., None], read: Callable[[], float], positive: Label
    ) -> None: ...
    def update(self, y_true: Label, y_pred: object, w: float = 1) -> None: ...
    def get(self) -> float: ...
