"""Gates: the limits on metrics that set the exit status."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from streamavg._display.text import counted, name
from streamavg._inputs.labels import Label
from streamavg._state.names import LABEL_AVERAGES, NAMES, MetricName, NamedMetrics, read_name
from streamavg.cli._messages import InputError, in_own_words, key_text

_MOST_NAMED = 20  # groups, for each gate
_NEEDS = {
    "binary": "binary scores the class 1 (or true), which is not among these classes. "
    "Name the class with --positive, or choose macro, micro or weighted",
    "samples": "samples needs counts made with --multilabel. Choose macro, micro or weighted",
    "whole samples": "a threshold on several columns of scores counts each class apart, and this "
    "metric needs whole samples. Choose a macro, micro or weighted average",
}


class Gate(NamedTuple):
    """One `--fail-under` or `--fail-over`."""

    side: str  # "under" or "over"
    name: MetricName
    limit: float

    def __str__(self) -> str:
        return f"--fail-{self.side} {self.name.text}"

    def passes(self, value: float) -> bool:
        """NaN passes neither kind."""
        return value >= self.limit if self.side == "under" else value <= self.limit

    def failure(self, value: float, where: str = "") -> str:
        if math.isnan(value):
            return f"Failed: {self.name.text} has no value (NaN){where}"
        shown = value if self.passes(round(value, 4)) else round(value, 4)
        return f"Failed: {self.name.text} is {shown}{where}, {self.side} {self.limit}"


def read_gate(side: str, text: str) -> Gate:
    """A name from the library's table, and a limit."""
    number = r"-?[0-9]*\.?[0-9]+(?:e-?[0-9]{1,2})?"
    match = re.fullmatch(f"([^=]+)=({number})", text.replace(" ", "").lower())
    if match is None:
        example = "f1_macro=0.8 or accuracy=0.9" if side == "under" else "log_loss=0.3"
        raise ValueError(f"write {text!r} like {example}")
    name, limit = match[1].replace(":", "_"), float(match[2])
    whole, _, average = name.rpartition("_")
    if whole in NAMES and average in LABEL_AVERAGES:
        raise ValueError(f"{whole} takes no average: write {whole}={match[2]}")
    known = read_name(name)
    if name != match[1]:
        raise ValueError(f"a metric's name has no colon: write {name}={match[2]}")
    if known.metric.higher_is_better is False and side == "under":
        raise ValueError(
            f"a lower {name} is better, so this would pass a bad model and fail a good one: "
            f"write --fail-over {name}={match[2]}"
        )
    lowest, highest = known.metric.lowest, known.metric.highest
    if not lowest <= limit <= highest:
        raise ValueError(
            f"{known.text} runs from {lowest:g} to {highest:g}, so {match[2]} is out of its range"
        )
    return Gate(side, known, limit)


def check_total(gate: Gate, total: NamedMetrics, pos_label: Label) -> list[str]:
    """A line, if the snapshot of all the samples misses the gate."""
    try:
        value = total.metrics([gate.name.text], pos_label=pos_label)[gate.name.text]
    except (ValueError, TypeError) as error:
        reason = _why_not(gate.name, total, pos_label) or in_own_words(error)
        raise InputError(f"{gate}: {reason}") from None
    return [] if gate.passes(value) else [gate.failure(value)]


def check_groups(gate: Gate, groups: list[tuple[Label, float, float]]) -> Iterator[str]:
    """A line for each miss, the largest first, by groups given as their key, size and value."""
    missed = sorted((x for x in groups if not gate.passes(x[2])), key=lambda group: -group[1])
    for key, n, value in missed[:_MOST_NAMED]:
        yield gate.failure(value, f" in {name(key_text(key), 54)} ({counted(int(n), 'sample')})")
    if rest := missed[_MOST_NAMED:]:
        yield f"Failed: {gate.name.text} in {counted(len(rest), 'smaller group')}"


def _why_not(metric: MetricName, total: NamedMetrics, pos_label: Label) -> str | None:
    """The command's own words for a refusal, where the library's way out is for Python."""
    if metric.metric.needs == "scores" and not hasattr(total, "roc_curve"):
        return "these counts have no scores: make them with --score"
    if metric.average == "binary":
        return _NEEDS["binary"] if pos_label is None else None
    if metric.metric.needs == "labels" and hasattr(total, "roc_curve"):
        return None if "accuracy" in total.metrics() else _NEEDS["whole samples"]
    return _NEEDS.get(metric.average or "")
