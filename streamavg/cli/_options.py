"""The options' values, and the readers of those that have a syntax."""

import io
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from streamavg.cli._messages import InputError

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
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


@dataclass(frozen=True)
class Output:
    """What to do with a finished state."""

    json: bool = False
    explain: bool = False
    plot: str | None = None
    fail_under: tuple[Gate, ...] = ()
    save: str | None = None


@dataclass(frozen=True)
class Reading:
    """Which columns to read, and how."""

    true: str
    pred: str
    weight: str | None = None
    by: str | None = None
    time: str | None = None
    time_format: str | None = None
    every: timedelta | None = None
    ignore: tuple[str, ...] = ()
    multilabel: bool = False
    text: bool = False
    many_classes: bool = False
    encoding: str = "utf-8"

    @property
    def columns(self) -> dict[str, str]:
        """Each wanted column's name, under the option that gave it."""
        roles = ("true", "pred", "weight", "by", "time")
        return {role: getattr(self, role) for role in roles if getattr(self, role) is not None}


def duration(text: str) -> timedelta:
    match = re.fullmatch(rf"([0-9]+(?:\.[0-9]+)?) ?({'|'.join(_SECONDS)})", text.strip())
    if match is None:
        raise ValueError(f"{text!r} is not a duration: write it like 30s, 10m, 1h, 1d or 1w")
    seconds = float(match[1]) * _SECONDS[match[2]]
    if not 0.001 <= seconds <= 36_500 * 86_400:
        raise ValueError(f"{text!r} is not between a millisecond and 100 years")
    return timedelta(seconds=seconds)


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


def encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError(f"{name!r} is no text encoding: try utf-8, cp1252 or utf-16") from None
    return name
