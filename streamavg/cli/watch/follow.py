"""The loop of `watch`: count what has come, and now and then show it and write it."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from streamavg._display.text import counted
from streamavg._inputs.labels import Label, brief
from streamavg.cli._lock import sole_writer
from streamavg.cli._messages import InputError, in_option_names, say, warnings_as_lines
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import check_save
from streamavg.cli._signals import Signals
from streamavg.cli._states import save_state
from streamavg.cli.cells.labels import Labels
from streamavg.cli.output.results import Results, snapshots_of
from streamavg.cli.output.warnings import warn_about
from streamavg.cli.read.live import read_lines
from streamavg.cli.watch.counter import Counter
from streamavg.cli.watch.gauges import check_gauges, write_gauges
from streamavg.cli.watch.options import WatchOptions
from streamavg.cli.watch.screen import Screen, open_screen
from streamavg.cli.watch.shown import Status
from streamavg.cli.watch.tally import Tally

_WRITE_EVERY = 2.0  # seconds
_CHECK_EVERY = 1.0  # seconds, for alarms on a stream that pauses

Job = Callable[[], object]


def follow(reading: ReadOptions, options: WatchOptions) -> None:
    """Count standard input until it ends, a signal comes, or the output's reader goes."""
    labels, save = Labels(reading), options.save
    positive = _positive(labels, reading.positive)
    if save is not None:
        check_save(save, ["-"])
    if options.prometheus is not None:
        check_gauges(options.prometheus, save)
    with sole_writer(save, endless=True), Signals() as signals:
        tally = Tally(labels, reading, options)
        look = partial(snapshots_of, tally.state, positive)
        writers: list[Job] = []
        if options.prometheus is not None:
            writers.append(partial(write_gauges, tally.state, positive, options.prometheus))
        if save is not None:
            writers.insert(0, lambda: save_state(tally.checkpoint(), save))
        for write in writers:
            write()  # if this cannot be done, the time to say so is now
        with closing(open_screen(options.json)) as screen, warnings_as_lines(screen.complain):
            counter = Counter(
                tally, reading, labels, lambda text: screen.complain(in_option_names(text))
            )
            _count(counter, signals, writers, screen, look)
        status = counter.status
        if status.bad and not status.good:
            raise InputError(f"no line could be counted ({status.bad:,} bad)")
        if not screen.gone:
            _warn(look(), status, is_saved=save is not None)
        if status.bad:
            say(f"Warning: passed over {status.bad:,} of {status.bad + status.good:,} lines")


def _positive(labels: Labels, text: str | None) -> Label:
    if text is None:
        return None
    (label,) = labels.named("positive", [text])
    if labels.classes is not None and label not in labels.classes:
        raise InputError(f"--positive {text} is none of --classes ({brief(labels.classes)})")
    return label


def _count(
    counter: Counter,
    signals: Signals,
    writers: list[Job],
    screen: Screen,
    look: Callable[[], Results],
) -> None:
    check = _Periodic(_CHECK_EVERY, counter.check)
    writes = [_Periodic(_WRITE_EVERY, write) for write in writers]
    refresh = _Periodic(screen.interval, lambda: screen.show(look(), counter.status))
    try:
        for text in read_lines(signals):
            counter.count(text)
            if text == "":
                check.tick(counter.status)
            for job in (*writes, refresh):
                job.tick(counter.status)
            if screen.gone:
                break
        counter.check()
    finally:
        for job in writes:  # a last check changes the monitor, though it is no news
            job.run()
    refresh.tick(counter.status, now=True)


def _warn(results: Results, status: Status, is_saved: bool) -> None:
    if labels := results.decisions():
        warn_about(labels.total, labels.groups or ())
    if results.positive not in (None, *(classes := results.total.classes)) and classes:
        say(f"Warning: --positive {results.positive} is none of the classes ({brief(classes)})")
    if expired := status.halves.get("expired"):
        say(f"Warning: {counted(expired, 'id')} had only one half within --wait")
    if (waiting := status.halves.get("waiting")) and not is_saved:
        say(f"Warning: {counted(waiting, 'id')} still had only one half. --save keeps such ids")


class _Periodic:
    """A job to repeat when there is news. A slow one waits longer, to leave time for counting."""

    def __init__(self, interval: float, job: Job) -> None:
        self._interval, self.run = interval, job
        self._due = 0.0
        self._done: Status | None = None

    def tick(self, status: Status, now: bool = False) -> None:
        start, has_begun = time.monotonic(), status.good or status.bad
        if status != self._done and (now or (start >= self._due and has_begun)):
            self._done = status
            self.run()
            self._due = start + max(self._interval, 10 * (time.monotonic() - start))
