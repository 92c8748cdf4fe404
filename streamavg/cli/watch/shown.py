"""What `watch` shows at one moment, whatever the screen."""

import math
from typing import Any, NamedTuple, cast

from streamavg import Grouped
from streamavg._state.names import read_name
from streamavg._state.stream import LiveState, Stream
from streamavg.cli.output.results import Results

# Each metric's title in a line, and its name
_OF_LABELS = {
    "macro_f1": "f1_macro",
    "micro_f1": "f1_micro",
    "weighted_f1": "f1_weighted",
    "accuracy": "accuracy",
}
_OF_POSITIVE = {"precision": "precision_binary", "recall": "recall_binary", "f1": "f1_binary"}
_OF_SCORES = {"roc_auc": "roc_auc_macro", "average_precision": "average_precision_macro"}


class Status(NamedTuple):
    """How the stream has gone so far."""

    good: int  # lines, apart from empty ones
    bad: int
    late: int
    halves: dict[str, int]  # under --id: how many are waiting, expired and repeated
    alarms: int
    alarm: str  # the last one

    @property
    def uncounted(self) -> dict[str, int]:
        return {"bad": self.bad, "late": self.late} | self.halves

    @property
    def counts(self) -> dict[str, int]:
        return self.uncounted | {"alarms": self.alarms}


def total_of(state: LiveState) -> Any:
    """The snapshot of all the samples, of whichever family."""
    return state.total() if isinstance(state, Grouped) else cast(Stream, state).counts()


def main_metrics(results: Results, snapshot: Any, with_labels: bool) -> dict[str, float]:
    """The values in the line of the total, or of a group."""

    def read(names: dict[str, str], zero_division: float = 0.0) -> dict[str, float]:
        return {
            title: snapshot._value(read_name(name), results.positive, zero_division, True)
            for title, name in names.items()
        }

    values = read(_OF_SCORES) | {"log_loss": log_loss(snapshot)} if results.has_scores else {}
    if with_labels:
        values |= read(_OF_LABELS)
        if results.positive is not None:
            values |= read(_OF_POSITIVE, math.nan)
    return values


def log_loss(scores: Any) -> float:
    """NaN for logits, which have none."""
    return scores.log_loss() if scores._has_meaning(read_name("log_loss")) else math.nan
