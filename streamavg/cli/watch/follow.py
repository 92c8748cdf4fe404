"""The loop of `watch`: count what has come, and now and then show it and write it."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

from streamavg import Counts
from streamavg._display.text import counted
from streamavg._inputs.labels import Label, brief
from streamavg.cli._lock import sole_writer
from streamavg.cli._messages import InputError, say, warnings_as_lines
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import check_save
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.output.results import Results, snapshots_of, total_of
from streamavg.cli.output.warnings import warn_about
from streamavg.cli.watch.checkpoint import Checkpoint
from streamavg.cli.watch.counter import Counter
from streamavg.cli.watch.feed import Files, read_standard_input
from streamavg.cli.watch.lines import Lines
from streamavg.cli.watch.merge import Merge
from streamavg.cli.watch.options import WatchOptions
from streamavg.cli.watch.screen import open_screen
from streamavg.cli.watch.signals import Signals
from streamavg.cli.watch.tally import Tally

_WRITE_EVERY = 2.0  # seconds
_CHECK_EVERY = 1.0  # seconds, for alarms on a stream that pauses


def follow(reading: ReadOptions, options: WatchOptions) -> None:
    """Count lines until they end, a signal comes, or the output's reader goes."""
    inputs = options.files or ["-"]
    if options.save is not None:
        check_save(options.save, inputs)
    if options.prometheus is not None:
        from streamavg.cli.watch.gauges import check_gauges  # here, since it is slow to import

        check_gauges(options.prometheus, options.save, inputs)
    with sole_writer(options.save, endless=True), Signals() as signals:
        watch = _Watch(reading, options, signals)
        watch.run()
        watch.conclude()


class _Watch:
    def __init__(self, reading: ReadOptions, options: WatchOptions, signals: Signals) -> None:
        self._reading, self._options, self._signals = reading, options, signals
        self._complain: Callable[[str], None] = say
        decoder, self._saved = Decoder(reading), Checkpoint.read(options.save)
        self._positive = _positive(decoder, reading.positive)
        self._tally = Tally(decoder, reading, options, self._saved)
        counts = self._saved.counts if options.files else {}
        self._counter = Counter(self._tally, decoder, reading, options, counts, self._tell)
        self._files = Files(options.files, options.save, self._saved.files, self._tell)
        self._is_live = bool(options.within) and not options.until_end
        has_lines = not self._saved.files and any(map(os.path.getsize, options.files))
        if has_lines and (n := total_of(self._tally.state).n):
            raise InputError(
                f"{options.save} has {counted(n, 'sample')} but no place in a file, so lines could "
                "count twice: choose a new checkpoint, or start on a log that is still empty"
            )

    def _tell(self, message: str) -> None:
        self._complain(message)

    def _look(self) -> Results:
        return snapshots_of(self._tally.shown, self._positive, self._options.threshold)

    def _feed(self) -> Iterator[Lines | None]:
        if not self._options.files:
            return read_standard_input(self._signals)
        merge = None if self._reading.time is None else Merge(self._reading, self._tally.ahead)
        return self._files.read(self._signals, merge, self._options.until_end)

    def _save(self) -> None:
        if self._options.save is not None:
            counts = self._counter.counts if self._options.files else self._saved.counts
            self._tally.checkpoint(self._files.places(), counts).write()

    def _write_gauges(self) -> None:
        if (path := self._options.prometheus) is not None:
            from streamavg.cli.watch.gauges import write_gauges

            state, counts = self._tally.shown, self._counter.status.counts
            write_gauges(
                path, state, counts, self._positive, self._options.threshold, self._is_live
            )

    def run(self) -> None:
        counter, files = self._counter, self._files
        with_labels = not self._reading.score or self._options.threshold is not None
        with ExitStack() as stack:
            stack.callback(files.close)
            self._save()  # if these cannot be done, the time to say so is now
            self._write_gauges()
            screen = stack.enter_context(closing(open_screen(self._options.json, with_labels)))
            stack.enter_context(warnings_as_lines(screen.complain))
            stack.callback(setattr, self, "_complain", say)
            self._complain, self._screen = screen.complain, screen

            def news() -> object:
                return counter.status if counter.counts["good"] or counter.counts["bad"] else None

            check = _Periodic(_CHECK_EVERY, counter.check, news)
            refresh = _Periodic(
                screen.interval, lambda: screen.show(self._look(), counter.status), news
            )
            jobs = [
                _Periodic(_WRITE_EVERY, self._save, lambda: news() and (news(), files.places())),
                # A window that is read as of the machine's clock changes with no news.
                _Periodic(_WRITE_EVERY, self._write_gauges, time.time if self._is_live else news),
                refresh,
            ]
            has_ended = False
            is_whole = True  # whether the counts are those of just the lines before the places
            try:
                for lines in self._feed():
                    is_whole = False
                    counter.count(lines)
                    is_whole = True
                    for job in jobs if lines else (check, *jobs):
                        job.tick()
                    if screen.gone:
                        break
                else:  # an input that has an end is a replay
                    has_ended = not self._signals.came
                    self._is_live &= not has_ended
                is_whole = False
                counter.finish()
                if has_ended and self._options.default is not None and self._options.save is None:
                    self._tally.end_waits()
                is_whole = True
            finally:
                if is_whole:
                    self._save()
                    self._write_gauges()
            refresh.finish()

    def conclude(self) -> None:
        status, options = self._counter.status, self._options
        if status.bad and not status.good:
            raise InputError(f"no line could be counted ({status.bad:,} bad)")
        if not self._screen.gone:
            _warn_about_classes(self._look())
            if (expired := status.halves.get("expired")) and options.default is None:
                say(
                    f"Warning: {counted(expired, 'id')} had only one half within --wait. If only "
                    "some truths are logged, give the other as --default"
                )
            if self._tally.lacks_defaults:
                say("Nothing is shown until the first wait has ended, and --default is counted.")
            elif (waiting := status.halves.get("waiting")) and options.save is None:
                ids = counted(waiting, "id")
                say(f"Warning: {ids} still had only one half. --save keeps such ids")
        if status.bad:
            say(f"Warning: passed over {status.bad:,} of {status.bad + status.good:,} lines")


def _positive(decoder: Decoder, text: str | None) -> Label:
    if text is None:
        return None
    (label,), classes = decoder.labels.named("positive", [text]), decoder.labels.classes
    if classes is not None and label not in classes:
        raise InputError(f"--positive {text} is none of --classes ({brief(classes)})")
    return label


def _warn_about_classes(results: Results) -> None:
    if (labels := results.decisions()) and isinstance(labels.total, Counts):
        warn_about(labels.total, labels.keys)
    if results.positive not in (None, *(classes := results.total.classes)) and classes:
        say(f"Warning: --positive {results.positive} is none of the classes ({brief(classes)})")


class _Periodic:
    """A job to repeat when there is news. A slow one waits longer, to leave time for counting."""

    def __init__(
        self, interval: float, job: Callable[[], None], news: Callable[[], object]
    ) -> None:
        self._interval, self._job, self._news = interval, job, news
        self._due = 0.0
        self._done: object = None  # the news when the job last ran

    def tick(self) -> None:
        start = time.monotonic()
        if start >= self._due and (news := self._news()) != self._done:
            self._done = news
            self._job()
            self._due = start + max(self._interval, 10 * (time.monotonic() - start))

    def finish(self) -> None:
        """Run the job unless it has run since the last news."""
        if self._done is None or self._news() != self._done:
            self._job()
