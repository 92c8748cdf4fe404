"""What `watch` shows at one moment, whatever the screen."""

import math
from typing import NamedTuple

from streamavg.cli.output.results import Results

# Each metric's title in a line, and its name
_OF_LABELS = {
    "macro_f1": "f1_macro",
    "micro_f1": "f1_micro",
    "weighted_f1": "f1_weighted",
    "accuracy": "accuracy",
}
_OF_POSITIVE = {"precision": "precision_binary", "recall": "recall_binary", "f1": "f1_binary"}
_OF_SCORES = {
    "roc_auc": "roc_auc_macro",
    "average_precision": "average_precision_macro",
    "log_loss": "log_loss",
}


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


def main_metrics(results: Results, with_labels: bool) -> list[dict[str, float]]:
    """The values in the line of each group, and then in that of the total."""
    names = {"n": "n"} | (_OF_SCORES if results.has_scores else {})
    if with_labels:
        names |= _OF_LABELS | ({} if results.positive is None else _OF_POSITIVE)
    total = {title: total_value(results, name) for title, name in names.items()}
    known = [name for title, name in names.items() if not math.isnan(total[title])]
    columns = results.values(known) if results.keys else {}
    return [
        {title: columns[name][i] if name in columns else math.nan for title, name in names.items()}
        for i in range(len(results.keys))
    ] + [total]


def total_value(results: Results, name: str) -> float:
    """NaN where there is none, as for the log loss of logits, or for a class that is absent."""
    is_binary = name.endswith("_binary")
    label, fill = (results.positive, math.nan) if is_binary else (None, 0.0)
    try:
        return results.total.metrics(name, pos_label=label, zero_division=fill)[name]
    except ValueError:
        return math.nan
