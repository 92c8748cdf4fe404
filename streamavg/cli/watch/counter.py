"""From the lines of a stream to the samples in its `Tally`."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.sources.blocks import TOO_LONG
from streamavg.cli.sources.chunk import BadCellError, Chunk, sift
from streamavg.cli.sources.json_lines import JsonLines
from streamavg.cli.watch.doubts import Doubts
from streamavg.cli.watch.halves import Halves
from streamavg.cli.watch.lines import Lines
from streamavg.cli.watch.options import WatchOptions
from streamavg.cli.watch.shown import Status
from streamavg.cli.watch.tally import Tally

_PATIENCE = 8  # parts in a row that bring no sample, before the parts grow


class Counter:
    """Counts lines. A bad one, and an alarm, are told to `complain`.

    Attributes:
        counts: Of good lines, bad lines and alarms. They start from those of the checkpoint.
    """

    def __init__(
        self,
        tally: Tally,
        decoder: Decoder,
        reading: ReadOptions,
        options: WatchOptions,
        counts: dict[str, int],
        complain: Callable[[str], None],
    ) -> None:
        self._tally, self._decoder, self._complain = tally, decoder, complain
        self._parser = JsonLines(reading.columns, halves=tally.joiner is not None)
        self._doubts = Doubts(tally.state, decoder, reading, options)
        self._halves: Halves | None = None
        if tally.joiner is not None:
            self._halves = Halves(tally.joiner, decoder, self._doubts, reading, options)
        self._only_truths_count = self._halves is not None and options.default is None
        self.counts = {"good": 0, "bad": 0, "alarms": 0} | counts
        self._alarm, self._last_place = "", ""
        self._notes: list[tuple[int, str]] = []  # to tell, each with its line's position

    @property
    def status(self) -> Status:
        joiner, late = self._tally.joiner, self._tally.state.late
        names = () if joiner is None else ("waiting", "expired", "repeated")
        halves = {name: getattr(joiner, name) for name in names}
        late += 0 if joiner is None else joiner.late
        good, bad, alarms = (self.counts[name] for name in ("good", "bad", "alarms"))
        return Status(good, bad, late, halves, alarms, self._alarm)

    def count(self, lines: Lines | None) -> None:
        """Take what the feed gave. If this raises, only some of the lines have been counted."""
        if self._halves is not None:
            self._halves.tick(lines is not None and lines.is_backlog)
        if lines is None:
            return
        self._place = lines.place
        try:
            if lines.is_long:
                self._pass_over(1, TOO_LONG)
            for chunk in self._parser.parse(lines.data, "", 1, self._pass_over):
                self._count_with_checks(chunk) if self._tally.monitor else self._sift(chunk)
                self._last_place = lines.place(chunk.line(chunk.size - 1))
        finally:
            for _, note in sorted(self._notes):
                self._complain(note)
            self._notes.clear()
        self._doubts.check_labels(self.counts["good"])

    def finish(self) -> None:
        self._doubts.check_labels(self.counts["good"], is_over=True)
        self.check()

    def check(self) -> None:
        """Under `--alarm`, look for a fall in the samples so far."""
        if self._tally.monitor is not None and self._has_alarm(self._last_place):
            self._complain(self._alarm)

    def _has_alarm(self, place: str) -> bool:
        if (alarm := self._tally.check()) is not None:
            self._alarm = f"Alarm at {place}: {alarm}" if place else f"Alarm: {alarm}"
            self.counts["alarms"] += 1
        return alarm is not None

    def _count_with_checks(self, chunk: Chunk) -> None:
        """The monitor looks after the same samples, however the stream was cut."""
        counting = chunk.filled("true") if self._only_truths_count else np.ones(chunk.size, bool)
        rows, start, in_vain = np.flatnonzero(counting), 0, 0
        n, wanted = self._tally.next_check()
        while start < chunk.size:
            last = int(rows.searchsorted(start)) + (wanted - n << max(in_vain - _PATIENCE, 0)) - 1
            stop = int(rows[last]) + 1 if last < len(rows) else chunk.size
            self._sift(chunk.take(slice(start, stop)))
            before, is_due, start = n, wanted, stop
            n, wanted = self._tally.next_check()
            in_vain = in_vain + 1 if n == before else 0
            if n >= is_due and self._has_alarm(self._place(line := chunk.line(stop - 1))):
                self._notes.append((line, self._alarm))

    def _sift(self, chunk: Chunk) -> None:
        """A log may lack a value in many lines, so those are passed over all at once."""
        while self._halves is None and chunk.size:
            try:
                return self._count_part(chunk)
            except BadCellError as error:
                is_filled = chunk.filled(error.column.option)
                if error.row is None or is_filled[error.row]:
                    break
                for row in np.flatnonzero(~is_filled).tolist():
                    self._pass_over(chunk.line(row), error.text)
                chunk = chunk.take(np.flatnonzero(is_filled))
            except ValueError:
                break
        return sift(chunk, self._count_part, self._refused)

    def _count_part(self, chunk: Chunk) -> None:
        """Count all of its lines, or none."""
        with self._doubts.noting():
            if self._halves is not None:
                self._halves.take(chunk)
            else:
                samples = self._decoder.samples(chunk)
                self._doubts.check_scores(samples.output)
                samples.count_in(self._tally.state)
                if (history := self._tally.history) is not None:
                    with suppress(ValueError):  # it may be at a limit that a window is not
                        samples._replace(t=None).count_in(history)
        self.counts["good"] += chunk.size

    def _refused(self, line: int, reason: str) -> None:
        self._pass_over(line, reason)
        self._doubts.weigh_refusal(self.counts["good"])

    def _pass_over(self, line: int, reason: str) -> None:
        self.counts["bad"] += 1
        self._notes.append((line, f"{self._place(line)}: {reason}"))
