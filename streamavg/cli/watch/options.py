"""The options that only `watch` has."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from streamavg.cli._options import ReadOptions, duration, number


@dataclass(frozen=True)
class WatchOptions:
    """What to keep of a stream, and where to show it."""

    files: tuple[str, ...]  # none for standard input
    until_end: bool
    last: int | None
    within: timedelta | None
    max_ahead: timedelta | Literal["auto", "none"] | None  # None if it was not given
    wait: timedelta | None
    default: str | None
    threshold: float | None
    alarm: bool
    alarm_every: int | None
    min_drop: float | None
    save: str | None
    prometheus: str | None
    json: bool

    def faults(self, reading: ReadOptions) -> list[tuple[object, str]]:
        """Each way in which options may not go together: whether they do so, and the message."""
        timed, joined, last = reading.time is not None, reading.id is not None, self.last
        return [
            ("-" in self.files, "give files or standard input, not both"),
            (last is not None and self.within, "give --last or --within, not both"),
            (
                last is not None and not 0 < last < 2**63,
                "--last needs a number of samples, from 1 up",
            ),
            (last and reading.unit, "--unit takes no window but --within"),
            (joined != bool(self.wait), "--id and --wait go together: give both"),
            (self.default is not None and not joined, "--default needs --id and --wait"),
            (self.within and not timed, "--time and --within go together: give both"),
            (timed and not (self.within or joined), "--time needs --within, or --id and --wait"),
            (self.max_ahead and not timed, "--max-ahead needs --within, or --id with --time"),
            (
                self.threshold is not None and not reading.score,
                "--threshold needs scores, from --score",
            ),
            (self.alarm and reading.multilabel, "--alarm needs single labels, not --multilabel"),
            (self.alarm and reading.weight, "--alarm counts samples, so it takes no --weight"),
        ]


def max_ahead(text: str) -> timedelta | str:
    return text.lower() if text.lower() in ("auto", "none") else duration(text)


def samples(text: str) -> int:
    """A number of samples, which may be written as 1e6."""
    if not (1 <= (value := number(text)) < 2**63 and value.is_integer()):
        raise ValueError(f"{text!r} is not a number of samples, such as 1000000")
    return int(value)
