from collections.abc import Sequence
from typing import TypeAlias

from typing_extensions import disjoint_base

from streamavg._core.commit import Plan
from streamavg._families.scores.table import Table
from streamavg._inputs.arrays import Array, Floats, Ints, Words
from streamavg._inputs.labels import Label

_Kept: TypeAlias = tuple[int, tuple[int, ...], bool, Sequence[int], list[float]]

class ScoreTable(Table):
    def plan_one(
        self, y_true: object, score: object, w: object, factor: float = 1.0, /
    ) -> Plan: ...
    def check_scores(self, score: object) -> None: ...
    def plan_matrix(
        self,
        truths: Array,
        truth_labels: Sequence[Label] | None,
        scores: Array,
        names: tuple[Label, ...] | None,
        weights: Words | None,
        factors: Floats | None,
        rows: Ints | None,
    ) -> Plan: ...
    def plan_samples(
        self,
        truths: list[object],
        scores: list[object],
        weights: Words | None,
        factors: Floats | None,
        rows: Ints | None,
    ) -> Plan: ...
    def plan_merge(self, other: Table) -> Plan: ...
    def plan_subtract(self, other: Table) -> Plan | None: ...
    def revert(self, y_true: object, score: object, w: object) -> bool: ...

@disjoint_base
class LastScoreTable(ScoreTable):
    def kept(self) -> tuple[list[_Kept | None], Words]: ...
    def plan_stored(
        self,
        truths: Array | list[Label],
        truth_labels: Sequence[Label] | None,
        scores: Array | list[dict[Label, float]],
        names: tuple[Label, ...] | None,
        weights: Words | None,
        is_dict: bool,
        was_float32: bool,
    ) -> Plan: ...
    def plan_weightless(self, n: int) -> Plan: ...
