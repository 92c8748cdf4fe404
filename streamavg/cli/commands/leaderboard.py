"""Several models, each against the first, with Holm's correction for the number of tests."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from streamavg import Difference
from streamavg._display.page import Page
from streamavg._display.text import counted, name
from streamavg._state.names import MetricName

_ALPHA = 0.05


class _Entry(NamedTuple):
    """One model. The baseline has only a file and a value."""

    file: str
    value: float
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    p_holm: float | None = None
    winner: str | None = None  # by the corrected p-value
    reliable: bool | None = None


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p-value, corrected so that the chance of any false verdict is at most the level.

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    steps = np.take(p_values, order) * np.arange(len(order), 0, -1)
    corrected[order] = np.maximum.accumulate(steps).clip(max=1)
    return list(corrected.tolist())


class Leaderboard:
    def __init__(self, files: list[str], results: list[Difference], metric: MetricName) -> None:
        self._baseline, self._facts = files[0], results[0].to_dict()
        entries = [_Entry(files[0], cast(float, self._facts["baseline"]))]
        corrected = holm([result.p_value for result in results])
        for file, x, p in zip(files[1:], results, corrected, strict=True):
            value, winner = cast(float, x.to_dict()["candidate"]), x.winner if p < _ALPHA else None
            entries.append(
                _Entry(file, value, x.value, x.low, x.high, x.p_value, p, winner, x.reliable)
            )
        sign = -1 if metric.metric.higher_is_better else 1
        self._entries = sorted(entries, key=lambda x: (math.isnan(x.value), sign * x.value))

    def worse(self) -> list[str]:
        return [entry.file for entry in self._entries if entry.winner == "baseline"]

    def to_dict(self) -> dict[str, object]:
        facts = {key: self._facts[key] for key in ("metric", "n", "level", "anytime")}
        models = [entry._asdict() for entry in self._entries]
        return {**facts, "baseline": self._baseline, "models": models}

    def text(self) -> str:
        verdicts = {"candidate": "better", "baseline": "worse", None: "not shown to differ"}
        rows = [
            [name(x.file, 40), f"{x.value:.4f}", "", "", "", "baseline"]
            if x.difference is None
            else [
                name(x.file, 40),
                f"{x.value:.4f}",
                f"{x.difference:+.4f}",
                f"[{x.low:+.4f}, {x.high:+.4f}]",
                f"{x.p_holm:.2g}",
                verdicts[x.winner] + ("" if x.reliable else " *"),
            ]
            for x in self._entries
        ]
        size = counted(cast(int, self._facts["n"]), "sample")
        notes = [
            f"Each is compared with the baseline on {size}.",
            f"Holm's method corrects p for the {len(rows) - 1} tests. Each interval is for one.",
        ]
        if any(x.reliable is False for x in self._entries):
            notes.append("* There is too little data for this interval to be reliable.")
        header = ["", str(self._facts["metric"]), "difference", "95% interval", "p", ""]
        return Page((), header, [rows], notes, words_last=True).text()
