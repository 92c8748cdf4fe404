"""The options' values, and the readers of those that have a syntax."""

import csv
import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from streamavg.cli.output.gates import Gate
from streamavg.cli.sources.names import Wanted

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class OutputOptions:
    """What to do with a finished state."""

    json: bool = False
    csv: bool = False
    positive: str | None = None
    threshold: float | None = None
    explain: bool = False
    intervals: bool = False
    worst: str | None = None
    plot: str | None = None
    html: str | None = None
    fail_under: tuple[Gate, ...] = ()
    fail_over: tuple[Gate, ...] = ()
    each_group: bool = False
    min_samples: int | None = None
    save: str | None = None

    @property
    def gates(self) -> tuple[Gate, ...]:
        return self.fail_under + self.fail_over

    @property
    def needs_units(self) -> bool:
        """A page does without its intervals where they would change what is saved."""
        return bool(self.intervals or self.worst or (self.html and not self.save))


@dataclass(frozen=True)
class ReadOptions:
    """Which columns to read, and how."""

    true: str
    pred: str
    score: tuple[str, ...] = ()  # in place of `pred`
    positive: str | None = None
    weight: str | None = None
    by: tuple[str, ...] = ()
    time: str | None = None
    time_format: str | None = None
    every: timedelta | None = None
    id: str | None = None
    unit: str | None = None
    truth: str | None = None  # the file of truths
    missing: Literal["abstain", "skip"] | None = None
    background: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    classes: tuple[str, ...] | None = None
    unknown: Literal["refuse", "abstain"] = "refuse"
    loose: bool = False
    multilabel: bool = False
    flatten: bool = False
    entities: bool = False
    scheme: str | None = None
    text: bool = False
    many_classes: bool = False
    encoding: str = "utf-8"
    no_quotes: bool = False
    no_header: bool = False
    conll: bool = False

    @property
    def grouped(self) -> bool:
        return bool(self.by or self.every)

    @property
    def key_names(self) -> list[str]:
        """The names of the parts of a group's key. A period is called as its column is."""
        period = [f"{self.time} (period)" if self.time in self.by else str(self.time)]
        return list(dict.fromkeys(self.by)) + period * bool(self.every)

    @property
    def columns(self) -> list[Wanted]:
        """The truth, the model's output, and then the other columns that the options name."""
        lists = self.multilabel
        names = [
            ("true", self.true, lists),
            ("pred", None if self.score else self.pred, lists),
            *(("score", name, True) for name in self.score),
            ("weight", self.weight, False),
            *(("by", name, False) for name in self.by),
            ("unit", self.unit, False),
            ("time", self.time, False),
            ("id", self.id, False),
        ]
        return [
            Wanted(option, name, takes_pattern and "*" in name)
            for option, name, takes_pattern in names
            if name is not None
        ]


def duration(text: str) -> timedelta:
    match = re.fullmatch(rf"([0-9]+(?:\.[0-9]+)?) ?({'|'.join(_SECONDS)})", text.strip())
    if match is None:
        raise ValueError(f"{text!r} is not a duration: write it like 30s, 10m, 1h, 1d or 1w")
    seconds = float(match[1]) * _SECONDS[match[2]]
    if not 0.001 <= seconds <= 36_500 * 86_400:
        raise ValueError(f"{text!r} is not between a millisecond and 100 years")
    return timedelta(seconds=seconds)


def names(text: str) -> tuple[str, ...]:
    """A,B,C as a line of CSV, so that a name with a comma can stand in double quotes."""
    return tuple(next(csv.reader([text.replace("\n", ",")], skipinitialspace=True))) or ("",)


def number(text: str) -> float:
    with suppress(ValueError):
        if not math.isnan(float(text)):
            return float(text)
    raise ValueError(f"{text!r} is not a number, such as 0.5")


def encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError(f"{name!r} is no text encoding: try utf-8, cp1252 or utf-16") from None
    return name
