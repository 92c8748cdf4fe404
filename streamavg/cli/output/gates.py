"""Gates: the limits on metrics that set the exit status."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from streamavg import Counts
from streamavg._display.text import counted, name
from streamavg._state.names import LABEL_AVERAGES, NAMES, MetricName, read_name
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


def check_gates(
    gates: Sequence[Gate], total: Any, groups: Mapping[Any, Any], pos_label: Any
) -> Iterator[str]:
    """A line for each miss by the pooled snapshot, or by one of `groups`."""
    for gate in gates:
        value = _pooled_value(gate, total, pos_label)
        if not gate.passes(value):
            yield gate.failure(value)
        values = {
            key: group._value(gate.name, pos_label, 0.0, may_be_absent=True)
            for key, group in groups.items()
        }
        missed = [key for key, value in values.items() if not gate.passes(value)]
        missed.sort(key=lambda key: -groups[key].n)
        for key in missed[:_MOST_NAMED]:
            size = counted(groups[key].n, "sample")
            yield gate.failure(values[key], f" in {name(key_text(key), 54)} ({size})")
        if missed[_MOST_NAMED:]:
            rest = counted(len(missed) - _MOST_NAMED, "smaller group")
            yield f"Failed: {gate.name.text} in {rest}"


def _pooled_value(gate: Gate, total: Any, pos_label: Any) -> float:
    try:
        return float(total._value(gate.name, pos_label, 0.0))
    except (ValueError, TypeError) as error:
        reason = _why_not(gate.name, total, pos_label) or in_own_words(error)
        raise InputError(f"{gate}: {reason}") from None


def _why_not(metric: MetricName, total: Any, pos_label: Any) -> str | None:
    """The command's own words for a refusal, where the library's way out is for Python."""
    if metric.metric.needs == "scores" and isinstance(total, Counts):
        return "these counts have no scores: make them with --score"
    if metric.average == "binary":
        return _NEEDS["binary"] if pos_label is None else None
    labels = total if isinstance(total, Counts) else total._decisions
    if metric.metric.needs == "labels" and labels._view().store is None:
        return _NEEDS["whole samples"]
    return _NEEDS.get(metric.average or "")
