from collections.abc import Iterable

from typing_extensions import disjoint_base

from streamavg._core.commit import Lock
from streamavg._core.guard import ClockGuard
from streamavg._families.labels.arithmetic import Factors, Read
from streamavg._families.labels.formulas import Ratio
from streamavg._families.labels.labelled_store import LabelledStore
from streamavg._inputs.labels import Label
from streamavg._state.protocols import State

@disjoint_base
class FastPath:
    _state: State
    _guard: ClockGuard | None
    @property
    def _lock(self) -> Lock: ...
    @property
    def _store(self) -> LabelledStore: ...
    def update(
        self, y_true: object, y_pred: object, w: float = 1, *, t: object = None, unit: object = None
    ) -> None: ...
    def update_many(
        self,
        y_true: object,
        y_pred: object,
        w: object = None,
        *,
        t: object = None,
        flatten: bool = False,
        unit: object = None,
    ) -> None: ...
    def update_scores(
        self,
        y_true: object,
        scores: object,
        w: object = None,
        *,
        classes: Iterable[Label] | None = None,
        threshold: object = None,
        t: object = None,
        axis: int | None = None,
        unit: object = None,
    ) -> None: ...
    def _average(
        self,
        ratio: Ratio,
        average: str | None,
        labels: Iterable[Label] | None,
        pos_label: Label,
        zero_division: float,
    ) -> float | dict[Label, float]: ...
    def _of_samples(self, name: str) -> float: ...
    def _live_metrics(
        self, names: object, pos_label: Label, zero_division: float, prefix: str
    ) -> dict[str, float] | None: ...

@disjoint_base
class FastMetric:
    def _bind(self, source: FastPath, read: Read, factors: Factors, pos_label: Label) -> None: ...
    def update(self, y_true: Label, y_pred: Label, w: float = 1) -> None: ...
    def get(self) -> float: ...
