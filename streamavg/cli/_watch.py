"""`watch`: counting a stream of JSON Lines, showing it and checkpointing it."""

import os
import re
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import lru_cache, partial
from typing import Any

from streamavg import Accumulator, Last, Within
from streamavg._inputs.times import MICROSECOND
from streamavg.cli._lock import sole_writer
from streamavg.cli._messages import InputError, say, warnings_as_lines
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import check_save
from streamavg.cli._screen import Screen, Status, open_screen
from streamavg.cli._signals import Signals
from streamavg.cli._states import load_state, save_state
from streamavg.cli._warnings import warn_about
from streamavg.cli.cells.labels import Labels
from streamavg.cli.cells.times import EPOCH, read_time
from streamavg.cli.read.live import read_lines
from streamavg.cli.read.records import TOO_LONG, Records

CHECKPOINT = 2.0  # seconds
_UNDECODED = re.compile("[\udc80-\udcff]")


def follow(
    reading: ReadOptions, window: Last | Within | None, save: str | None, json: bool
) -> None:
    """Count standard input until it ends, a signal comes, or the output's reader goes."""
    labels = Labels(reading)
    new = labels.template(save is not None, window)
    if save is not None:
        check_save(save, ["-"])
    with sole_writer(save, endless=True), Signals() as signals:
        acc = _resumed(new, save)
        with closing(open_screen(json)) as screen, warnings_as_lines(partial(_complain, screen)):
            counter = _Counter(acc, reading, labels, screen)
            refresh = _Periodic(screen.interval, lambda: screen.show(acc, counter.status))
            checkpoint = _Periodic(CHECKPOINT, lambda: save_state(acc, save) if save else None)
            try:
                for text in read_lines(signals):
                    counter.count(text)
                    checkpoint.tick(counter.status)
                    refresh.tick(counter.status)
                    if screen.gone:
                        break
            finally:
                checkpoint.tick(counter.status, now=True)
            refresh.tick(counter.status, now=True)
        status = counter.status
        if status.bad and not status.good:
            raise InputError(f"no line could be counted ({status.bad:,} bad)")
        if not screen.gone:
            warn_about(acc.counts())
        if status.bad:
            say(f"Warning: passed over {status.bad:,} of {status.bad + status.good:,} lines")


def _resumed(new: Accumulator, path: str | None) -> Accumulator:
    """The checkpoint at `path` if there is one, and else `new`."""
    if path is None:
        return new
    if not os.path.exists(path):
        save_state(new, path)  # if this cannot be done, the time to say so is now
        return new
    saved = load_state(path)
    if type(saved) is type(new):
        emptied = saved.copy()
        emptied.reset()
        if emptied == new:
            return saved
        with suppress(ValueError):  # a merge allows another --max-ahead, and keeps the smaller
            saved += new
            return saved
    raise InputError(
        f"{path} holds {saved!r}, but these options ask for {new!r}: "
        "resume with the options that it was made with, or choose another file"
    )


def _complain(screen: Screen, message: str) -> None:
    screen.complain(message.replace("max_ahead", "--max-ahead"))  # the library's name for it


class _Periodic:
    """A job to repeat when there is news. A slow one waits longer, to leave time for counting."""

    def __init__(self, interval: float, job: Callable[[], object]) -> None:
        self._interval, self._job = interval, job
        self._due = 0.0
        self._done: Status | None = None

    def tick(self, status: Status, now: bool = False) -> None:
        start = time.monotonic()
        if status != self._done and (now or (start >= self._due and any(status))):
            self._done = status
            self._job()
            self._due = start + max(self._interval, 10 * (time.monotonic() - start))


class _Counter:
    """Counts lines in `acc`. A bad line is reported and passed over."""

    def __init__(
        self, acc: Accumulator, reading: ReadOptions, labels: Labels, screen: Screen
    ) -> None:
        self._acc, self._reading, self._labels, self._screen = acc, reading, labels, screen
        self._records = Records(reading.columns)
        remembered = lru_cache(maxsize=2**16)
        self._true, self._pred = remembered(labels.true), remembered(labels.pred)
        self._lines = self._good = self._bad = 0

    @property
    def status(self) -> Status:
        return Status(self._good, self._bad)

    def count(self, text: str | None) -> None:
        if text is None:
            self._lines += 1
            self._pass_over(self._lines, TOO_LONG)
            return
        lines, read = self._records.split(text)
        update, true, pred = self._acc.update, self._true, self._pred
        damaged = not text.isascii() and _UNDECODED.search(text)
        quick, good = self._reading.time is None, 0
        for number, line in enumerate(lines, self._lines + 1):
            try:
                if damaged and _UNDECODED.search(line):
                    raise ValueError("this is not UTF-8 text: convert the stream, as with iconv")
                if cells := read(line):
                    if quick and type(cells[0]) is str and type(cells[1]) is str:
                        update(true(cells[0]), pred(cells[1]))
                    else:
                        self._update(*cells)
                    good += 1
            except ValueError as error:
                self._pass_over(number, error)
        self._lines += len(lines)
        self._good += good

    def _update(self, true: Any, pred: Any, when: Any = None) -> None:
        t = None
        if self._reading.time is not None:
            t = EPOCH + read_time(when, self._reading.time_format) * MICROSECOND
        true = self._true(true) if type(true) is str else self._labels.true(true)
        pred = self._pred(pred) if type(pred) is str else self._labels.pred(pred)
        self._acc.update(true, pred, t=t)

    def _pass_over(self, number: int, reason: object) -> None:
        self._bad += 1
        _complain(self._screen, f"line {number}: {reason}")
