"""Gates: the limits on metrics that set the exit status."""

import re
from typing import Any, NamedTuple

from streamavg.cli._messages import InputError

_AVERAGED = ("precision", "recall", "f1", "jaccard", "specificity", "ovr_accuracy")
_AVERAGES = ("macro", "micro", "weighted", "binary", "samples")
_WHOLE = ("accuracy", "balanced_accuracy", "mcc", "kappa", "f1_of_averages")
_NEEDS = {
    "binary": "binary scores the class 1 (or true), which is not among these classes. "
    "Choose macro, micro or weighted, or read one class's scores from --json",
    "samples": "samples needs counts made with --multilabel. Choose macro, micro or weighted",
}


class Gate(NamedTuple):
    """One `--fail-under`."""

    metric: str
    average: str | None
    least: float

    @property
    def name(self) -> str:
        return f"{self.metric}:{self.average}" if self.average else self.metric

    def value(self, counts: Any) -> float:
        read = getattr(counts, self.metric)
        try:
            return float(read(self.average) if self.average else read())
        except ValueError as error:
            reason = _NEEDS.get(self.average or "", error)  # the library's way out is for Python
            raise InputError(f"--fail-under {self.name}: {reason}") from None


def gate(text: str) -> Gate:
    match = re.fullmatch(r"(\w+)(?::(\w+))?=(-?[0-9]*\.?[0-9]+)", text.replace(" ", "").lower())
    if match is None:
        raise ValueError(f"write {text!r} like f1:macro=0.8 or accuracy=0.9")
    metric, average, least = match[1], match[2], float(match[3])
    if metric not in _AVERAGED + _WHOLE:
        raise ValueError(f"{metric!r} is not one of {', '.join(_AVERAGED + _WHOLE)}")
    if metric in _AVERAGED and average not in _AVERAGES:
        raise ValueError(f"{metric} needs one of {', '.join(_AVERAGES)}, as in {metric}:macro=0.8")
    if metric in _WHOLE and average:
        raise ValueError(f"{metric} takes no average: write {metric}={match[3]}")
    lowest = -1 if metric in ("mcc", "kappa") else 0
    if not lowest <= least <= 1:
        raise ValueError(f"{metric} runs from {lowest} to 1, so {match[3]} is out of its range")
    return Gate(metric, average, least)
