"""What `watch` shows at one moment, whatever the screen."""

import math
from typing import Any, NamedTuple

from streamavg._state.names import read_name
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
    alarm: str  # the last one

    @property
    def uncounted(self) -> dict[str, int]:
        return {"bad": self.bad, "late": self.late} | self.halves


def main_metrics(results: Results, snapshot: Any) -> dict[str, float]:
    """The values in the line of the total, or of a group."""
    names = _OF_SCORES if results.has_scores else _OF_LABELS
    if results.positive is not None and not results.has_scores:
        names = names | _OF_POSITIVE
    values = {
        title: snapshot._value(read_name(name), results.positive, 0.0, may_be_absent=True)
        for title, name in names.items()
    }
    return values | {"log_loss": log_loss(snapshot)} if results.has_scores else values


def log_loss(scores: Any) -> float:
    """NaN for logits, which have none."""
    return scores.log_loss() if scores._has_meaning(read_name("log_loss")) else math.nan
