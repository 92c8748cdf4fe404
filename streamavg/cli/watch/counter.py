"""From the lines of a stream to the samples in its `Tally`."""

import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from streamavg._inputs.labels import Label, quoted
from streamavg._inputs.times import EPOCH, MICROSECOND
from streamavg.cli._options import ReadOptions
from streamavg.cli.cells.labels import Labels
from streamavg.cli.cells.times import read_time
from streamavg.cli.cells.values import as_text
from streamavg.cli.read.fields import ABSENT, Fields
from streamavg.cli.read.records import TOO_LONG, Records
from streamavg.cli.watch.scores import Scores
from streamavg.cli.watch.shown import Status
from streamavg.cli.watch.tally import Tally

_UNDECODED = re.compile("[\udc80-\udcff]")
_remembered = lru_cache(maxsize=2**16)


class Counter:
    """Counts lines. A bad one, and an alarm, are told to `complain`."""

    def __init__(
        self, tally: Tally, reading: ReadOptions, labels: Labels, complain: Callable[[str], None]
    ) -> None:
        self._tally, self._reading, self._labels, self._complain = tally, reading, labels, complain
        wanted = reading.columns
        optional = () if tally.joiner is None else ("true", "pred", "score", "by")
        is_simple = not (optional or reading.score or any(one.is_pattern for one in wanted))
        self._records = Records(wanted) if is_simple else Fields(wanted, optional)
        self._scores = Scores(reading, labels) if reading.score else None
        self._true, self._pred = _remembered(labels.true), _remembered(labels.pred)
        self._key = _remembered(labels.key)
        self._is_plain = is_simple and len(wanted) == 2 and tally.monitor is None
        self._count_cells = self._count_sample if tally.joiner is None else self._count_halves
        self._lines = self._good = self._bad = 0
        self._alarm, self._now = "", 0.0

    @property
    def status(self) -> Status:
        joiner = self._tally.joiner
        names = () if joiner is None else ("waiting", "expired", "repeated")
        halves = {name: getattr(joiner, name) for name in names}
        return Status(self._good, self._bad, self._tally.state.late, halves, self._alarm)

    def count(self, text: str | None) -> None:
        """Take what `read_lines` gave."""
        if self._tally.joiner is not None and self._reading.time is None:
            self._now = time.time()
            self._tally.joiner.advance(self._now)
        if text is None:
            self._lines += 1
            self._pass_over(self._lines, TOO_LONG)
            return
        lines, read = self._records.split(text)
        damaged = not text.isascii() and bool(_UNDECODED.search(text))
        if self._tally.monitor is None:
            self._count_lines(lines, read, damaged)
            return
        start = 0
        while start < len(lines):  # a line gives at most one sample
            due = self._tally.samples_to_check()
            wanted = self._tally.history.n + due
            self._count_lines(lines[start : start + due], read, damaged)
            start += due
            if self._tally.history.n == wanted:
                self.check()

    def check(self) -> None:
        """Under `--alarm`, look for a fall in the samples so far."""
        if self._tally.monitor is not None and (alarm := self._tally.check()):
            self._alarm = f"Alarm at line {self._lines}: {alarm}"
            self._complain(self._alarm)

    def _count_lines(self, lines: list[str], read: Any, damaged: bool) -> None:
        update, true, pred = self._tally.state.update, self._true, self._pred
        is_plain, good = self._is_plain, 0
        for number, line in enumerate(lines, self._lines + 1):
            try:
                if damaged and _UNDECODED.search(line):
                    raise ValueError("this is not UTF-8 text: convert the stream, as with iconv")
                if cells := read(line):
                    if is_plain and type(cells[0]) is str and type(cells[1]) is str:
                        update(true(cells[0]), pred(cells[1]))
                    else:
                        self._count_cells(cells)
                    good += 1
            except ValueError as error:
                self._pass_over(number, error)
        self._lines += len(lines)
        self._good += good

    def _pass_over(self, number: int, reason: object) -> None:
        self._bad += 1
        self._complain(f"line {number}: {reason}")

    # The cells of a line are in the order of `ReadOptions.columns`: the truth, the prediction,
    # the groups, the time and the id.

    def _count_sample(self, cells: tuple[Any, ...]) -> None:
        reading, tally = self._reading, self._tally
        t = None if reading.time is None else self._time(cells[-1])
        true, pred = self._truth(cells[0]), self._prediction(cells[1])
        if reading.by:
            tally.state.update(self._group(cells), true, pred, t=t)
        else:
            tally.state.update(true, pred, t=t)
        if tally.history is not None:
            tally.history.update(true, pred)

    def _count_halves(self, cells: tuple[Any, ...]) -> None:
        """Logs with one schema write null for the other half, so beside a truth it is no half."""
        reading, joiner = self._reading, self._tally.joiner
        has_truth = _is_filled(cells[0])
        has_prediction = _is_filled(cells[1]) if has_truth else cells[1] is not ABSENT
        if not (has_truth or has_prediction):
            truth, output = reading.columns[:2]
            raise ValueError(
                f"there is neither a truth ({truth.title}) nor a prediction ({output.title}). "
                f"Choose their keys with --true and --{output.option}"
            )
        id, t = self._id(cells[-1]), self._now if reading.time is None else self._time(cells[-2])
        true = self._truth(cells[0]) if has_truth else None
        pred = self._prediction(cells[1]) if has_prediction else None
        key = self._group(cells) if has_prediction and reading.by else None
        if has_prediction:
            joiner.predict(id, pred, t=t, key=key)
        if has_truth:
            joiner.label(id, true, t=t)

    def _truth(self, cell: Any) -> Any:
        return self._true(cell) if type(cell) is str else self._labels.true(cell)

    def _prediction(self, cell: Any) -> Any:
        if self._scores is not None:
            return self._scores.read(cell)
        return self._pred(cell) if type(cell) is str else self._labels.pred(cell)

    def _group(self, cells: tuple[Any, ...]) -> Label:
        key = [
            self._key(name, cell)
            if type(cell) is str
            else self._labels.key(name, None if cell is ABSENT else cell)
            for name, cell in zip(self._reading.by, cells[2:], strict=False)
        ]
        return tuple(key) if len(key) > 1 else key[0]

    def _time(self, cell: Any) -> Any:
        return EPOCH + read_time(cell, self._reading.time_format) * MICROSECOND

    def _id(self, cell: Any) -> str:
        """Ids are text, so 7 pairs with "7", and with the 7.0 that pandas writes beside a gap."""
        text = "" if isinstance(cell, list | dict) else as_text(cell)
        if not text:
            raise ValueError(
                f"the id ({quoted(self._reading.id)}) is empty or is not one value: "
                "give a prediction and its truth the same id"
            )
        is_whole = text.endswith(".0") and text[:-2].isdigit() and not self._reading.text
        return text[:-2] if is_whole else text


def _is_filled(cell: Any) -> bool:
    if type(cell) is dict:  # the keys that a pattern found
        return any(map(_is_filled, cell.values()))
    return cell is not ABSENT and (isinstance(cell, list | dict) or bool(as_text(cell)))
