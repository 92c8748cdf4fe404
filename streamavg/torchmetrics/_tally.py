"""What a `Metric` has counted: its values, and its form for checkpoints and for other ranks."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar, cast

import torch

from streamavg._families.entities.accumulator import EntityAccumulator
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.scores.accumulator import ScoreAccumulator
from streamavg._families.scores.counts import ScoreCounts, with_threshold
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._state.merge import merge
from streamavg._state.names import MetricName, named_value
from streamavg._storage.text import dumps, loads

State: TypeAlias = Accumulator | ScoreAccumulator | EntityAccumulator
Threshold: TypeAlias = float | Sequence[float] | Mapping[Label, float] | None

_State = TypeVar("_State", bound=State)


class Tally(NamedTuple):
    """A state and, where top-k accuracy is all that needs scores, the truths' ranks beside it.

    A rank is the number of classes that came before the truth, up to the largest k.
    """

    state: State
    ranks: Accumulator | None = None

    def copy(self) -> "Tally":
        return Tally(self.state.copy(), self.ranks and self.ranks.copy())

    def emptied(self, **changes: object) -> "Tally":
        """A tally with no samples, and these changes to its settings."""
        return Tally(emptied(self.state, **changes), self.ranks and emptied(self.ranks, **changes))

    def can_go_on_from(self, saved: "Tally") -> bool:
        """Whether `saved` has these settings, or has whole scores where this keeps only ranks."""
        mine, theirs = self.state.settings, saved.state.settings
        if self.ranks is not None and isinstance(saved.state, ScoreAccumulator):
            return all(mine.get(key) == theirs.get(key) for key in mine.keys() & theirs.keys())
        free = {"exact_at": None}
        return (
            type(self.state) is type(saved.state)
            and mine | free == theirs | free
            and (self.ranks and self.ranks.settings) == (saved.ranks and saved.ranks.settings)
        )

    def values(
        self, names: list[MetricName], threshold: Threshold, pos_label: Label, may_be_absent: bool
    ) -> dict[str, float]:
        """With `may_be_absent`, `pos_label` need not occur, as in one batch of many."""
        state, values = self.state, dict.fromkeys((name.text for name in names), math.nan)
        if self.ranks is not None and self.ranks.n == state.n:
            values |= {name.text: _share_under(name.k, self.ranks) for name in names if name.k}
            names = [name for name in names if not name.k]
        is_cut = isinstance(state, ScoreAccumulator) and threshold is not None and state.n
        if not (is_cut or any(name.average == "binary" for name in names)):  # so no copy is needed
            return values | state.metrics([name.text for name in names])
        counts = state.counts()
        if is_cut:
            counts = with_threshold(cast(ScoreCounts, counts), _by_class(threshold, state))
        return values | {
            x.text: named_value(counts, x, pos_label, 0.0, may_be_absent) for x in names
        }

    def as_tensor(self) -> torch.Tensor:
        """The stored documents, a line for each, as bytes that `torch.load` accepts."""
        text = "\n".join(dumps(state) for state in self if state is not None)
        return torch.frombuffer(bytearray(text, "utf-8"), dtype=torch.uint8)


def new_tally(
    names: list[MetricName], template: State | None, threshold: Threshold, pos_label: Label
) -> Tally:
    of_scores = [name for name in names if name.metric.needs == "scores"]
    is_top_k = bool(of_scores) and all(name.k for name in of_scores)
    if template is None:
        template = ScoreAccumulator() if of_scores and not is_top_k else Accumulator()
    settings = template.settings
    if Settings(window=settings["window"]).timed:
        raise ValueError("a Metric gets no times: use Last, or Fading in samples, as the window")
    if isinstance(template, ScoreAccumulator):
        changes = {"pos_label": pos_label} if settings["pos_label"] is None else {}
        if threshold is not None:
            changes["exact_at"] = each_threshold(threshold) + list(settings.get("exact_at") or ())
        return Tally(emptied(template, **changes))
    classes = settings.get("classes") or []
    is_numbered = isinstance(template, Accumulator) and classes == list(range(len(classes)))
    if not (is_top_k and is_numbered) or settings["multilabel"]:
        return Tally(emptied(template))
    ranks = range(max(name.k or 0 for name in of_scores) + 1)
    return Tally(emptied(template), Accumulator(ranks, confusion=False, window=settings["window"]))


def emptied(state: _State, **changes: object) -> _State:
    make = cast(Callable[..., _State], type(state))
    return make(**state.settings | changes)


def each_threshold(threshold: Threshold) -> list[float]:
    if isinstance(threshold, Mapping):
        return list(threshold.values())
    return list(threshold) if isinstance(threshold, Sequence) else [threshold or 0.0]


def _by_class(threshold: Threshold, state: State) -> float | Mapping[Label, float] | None:
    """A list of thresholds is in the order of the columns."""
    if not isinstance(threshold, Sequence):
        return threshold
    return dict(zip(state.settings["classes"] or range(len(threshold)), threshold, strict=True))


def _share_under(k: int, ranks: Accumulator) -> float:
    counts = ranks.counts()
    hits = sum(x for rank, x in zip(counts.classes, counts.tp, strict=True) if rank < k)
    return float(hits / counts.total_weight) if counts.n else math.nan


def from_tensor(data: torch.Tensor) -> Tally:
    return Tally(*map(loads, data.cpu().numpy().tobytes().decode().split("\n")))


def added(tallies: Iterable[Tally]) -> Tally:
    states, ranks = zip(*tallies, strict=True)
    kept = [each for each in ranks if each is not None]
    return Tally(merge(states), merge(kept) if kept else None)
