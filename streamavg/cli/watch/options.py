"""The options that only `watch` has."""

from dataclasses import dataclass
from datetime import timedelta

from streamavg import Last, Within
from streamavg.cli._options import ReadOptions


@dataclass(frozen=True)
class WatchOptions:
    """What to keep of a stream, and where to show it."""

    last: int | None
    within: timedelta | None
    max_ahead: timedelta | None
    wait: timedelta | None
    alarm: bool
    save: str | None
    prometheus: str | None
    json: bool

    @property
    def window(self) -> Last | Within | None:
        if self.within:
            return Within(self.within, max_ahead=self.max_ahead)
        return Last(self.last) if self.last else None

    def faults(self, reading: ReadOptions) -> list[tuple[object, str]]:
        """Each way in which options may not go together: whether they do so, and the message."""
        timed, joined, last = reading.time is not None, reading.id is not None, self.last
        return [
            (last is not None and self.within, "give --last or --within, not both"),
            (
                last is not None and not 0 < last < 2**63,
                "--last needs a number of samples, from 1 up",
            ),
            (joined != bool(self.wait), "--id and --wait go together: give both"),
            (self.within and not timed, "--time and --within go together: give both"),
            (timed and not (self.within or joined), "--time needs --within, or --id and --wait"),
            (self.max_ahead and not timed, "--max-ahead needs --within, or --id with --time"),
            (self.alarm and reading.multilabel, "--alarm needs single labels, not --multilabel"),
        ]
