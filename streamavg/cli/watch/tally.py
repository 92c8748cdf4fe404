"""The states that `watch` counts in, as its options ask and as its checkpoint left them."""

import json
from datetime import UTC, datetime, timedelta
from typing import cast

from streamavg import Accumulator, Alarm, Counts, Grouped, LabelJoiner, Last, Monitor, Within, dumps
from streamavg._inputs.labels import Label
from streamavg._inputs.windows import MaxAhead, allowed_ahead
from streamavg._joiner.joiner import clock_of, end_waits, max_ahead_of, take_over
from streamavg._state.grouped import template_of
from streamavg._state.stream import LiveState, Stream
from streamavg._storage.document import Document
from streamavg.cli._messages import InputError
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.output.results import snapshots_of, total_of
from streamavg.cli.watch.checkpoint import Checkpoint, changed
from streamavg.cli.watch.options import WatchOptions

_CHECK_EVERY = 100  # samples, for every ten classes, since a check takes longer with more
_EARLY_CHECKS = 32


class Tally:
    """An option may be added to those of the checkpoint, but none may be dropped.

    Attributes:
        state: The counts to show: under the window, and in groups.
        history: Under `--alarm`, every sample since the start, for the `monitor`.
        joiner: Under `--id`, what pairs the lines, and counts each pair in both.
        ahead: How far past the machine's clock a line's time may be.
    """

    def __init__(
        self, decoder: Decoder, reading: ReadOptions, options: WatchOptions, saved: Checkpoint
    ) -> None:
        self._saved, self._event_time = saved, reading.time is not None
        self._has_scores = bool(reading.score)
        self._check_resumable(options)
        max_ahead = _max_ahead(options, saved)
        window: Last | Within | None = Last(options.last) if options.last else None
        if options.within:
            window = Within(options.within, max_ahead=max_ahead)
        template = decoder.template(options.save is not None, window, threshold=options.threshold)
        self.state = saved.resumed(saved.state, decoder.new_state(template))
        self.history: LiveState | None = None
        self.monitor: Monitor | None = None
        self.joiner: LabelJoiner | None = None
        if options.alarm:
            template = decoder.template(pairs=False, threshold=options.threshold)
            # A monitor that has watched all the groups as one goes on so.
            is_pooled = saved.history is not None and not isinstance(saved.history, Grouped)
            history = template if is_pooled else decoder.new_state(template)
            self.history = saved.resumed(saved.history, history)
            self.monitor = _monitor(options, saved.monitor)
        if options.wait:
            default = None if options.default is None else _default(decoder, options.default)
            states = [state for state in (self.state, self.history) if state is not None]
            ahead = max_ahead if self._event_time else None
            self.joiner = LabelJoiner(states, options.wait, default=default, max_ahead=ahead)
            if saved.joiner is not None:
                take_over(self.joiner, saved.joiner)
        self._threshold, self._options = options.threshold, _counted_by(reading, options)
        saved.check_options(self._options)
        self._awaits_default = options.default is not None and not self._has_expired
        shortest = min(filter(None, [options.within, options.wait]), default=None)
        self.ahead = shortest and allowed_ahead(max_ahead, shortest)
        self._check_clock()

    def _check_resumable(self, options: WatchOptions) -> None:
        saved = self._saved
        if saved.monitor is not None and not options.alarm:
            raise saved.refusal("was made with --alarm")
        if saved.joiner is not None and not options.wait:
            raise saved.refusal("was made with --id and --wait")
        if saved.event_time not in (None, self._event_time):
            raise saved.refusal(f"was made {'without' if self._event_time else 'with'} --time")

    def _check_clock(self) -> None:
        clocks = [self.state.now, self.joiner and self._event_time and clock_of(self.joiner)]
        latest = max((clock for clock in clocks if isinstance(clock, datetime)), default=None)
        if latest and self.ahead is not None and latest > datetime.now(UTC) + self.ahead:
            raise InputError(
                f"the clock of {self._saved.path} stands at {latest}, ahead of this machine's, so "
                "every line would be late. If a wrong time threw it there, choose another file. "
                "For a simulation use --max-ahead none"
            )

    def checkpoint(self, files: Document, counts: dict[str, int]) -> Checkpoint:
        self._settle()
        parts = self.state, self.history, self.monitor, self.joiner, self._event_time
        return Checkpoint(self._saved.path, *parts, self._options, files, counts)

    @property
    def lacks_defaults(self) -> bool:
        """In the first wait only the truths that came are counted, so no metric is right yet."""
        is_waiting = self.joiner is not None and self.joiner.waiting > 0
        return self._awaits_default and is_waiting and not self._has_expired

    @property
    def shown(self) -> LiveState:
        state = cast("Stream | Grouped[Counts]", self.state)
        return type(state)(**state.settings) if self.lacks_defaults else state

    def end_waits(self) -> None:
        """At the end of the input. A window that has had defaults holds its share of them."""
        has_window = template_of(self.state).settings.get("window") is not None
        if self.joiner is not None and (self.lacks_defaults or not has_window):
            end_waits(self.joiner)
            self._awaits_default = False

    # Alarms

    @property
    def _has_expired(self) -> bool:
        return self.joiner is not None and self.joiner.expired > 0

    def _settle(self) -> None:
        """The first wait counts only the truths that come. The defaults after it are no fall."""
        if self._awaits_default and self._has_expired:
            self._awaits_default = False
            if self.history is not None and self.monitor is not None:
                self.history.reset()
                self.monitor = changed(Monitor(), _settings_of(self.monitor))

    def next_check(self) -> tuple[int, int]:
        """How many samples the monitor's count has, and how many it will have at the next check."""
        assert self.history is not None
        self._settle()
        counts = total_of(self.history)
        groups = len(self.history) if isinstance(self.history, Grouped) else 0
        gap = _CHECK_EVERY * (1 + len(counts.classes) // 10)
        # A check takes time for each group, and more for scores. But the monitor learns from its
        # first ones, and a gap that is short beside the stream so far delays no alarm by much.
        cost = max(groups, 1) * (8 if self._has_scores else 1)
        times = min(max(counts.n // (_EARLY_CHECKS * gap), cost // 64), cost)
        gap <<= max(times.bit_length() - 1, 0)
        return counts.n, (counts.n // gap + 1) * gap

    def check(self) -> Alarm | None:
        self._settle()
        assert self.monitor is not None
        assert self.history is not None
        if not self._has_scores and isinstance(self.history, Accumulator | Grouped):
            return self.monitor.check(self.history)
        results = snapshots_of(self.history, None, self._threshold)
        # A checkpoint may hold a score past 1, which must not switch the alarm off.
        labels = results.decisions() or snapshots_of(self.history, None, 0.5).decisions()
        assert labels is not None
        return self.monitor.check(cast(Counts | dict[Label, Counts], labels.groups or labels.total))


def _max_ahead(options: WatchOptions, saved: Checkpoint) -> MaxAhead:
    """The option or, if it is not given, a limit that the checkpoint was given."""
    if options.max_ahead is not None:
        return None if options.max_ahead == "none" else options.max_ahead
    window = saved.state is not None and template_of(saved.state).settings.get("window")
    limits = [getattr(window, "max_ahead", None), saved.joiner and max_ahead_of(saved.joiner)]
    return min((limit for limit in limits if isinstance(limit, timedelta)), default="auto")


def _default(decoder: Decoder, text: str) -> object:
    try:
        return decoder.labels.true(text)
    except ValueError as error:
        raise InputError(f"--default: {error}") from None


def _monitor(options: WatchOptions, saved: Monitor | None) -> Monitor:
    """The options that are given replace those of a saved monitor."""
    given = {"false_alarm_every": options.alarm_every, "min_drop": options.min_drop}
    changes = {name: value for name, value in given.items() if value is not None}
    return changed(saved or Monitor(), changes)


def _settings_of(monitor: Monitor) -> Document:
    document = json.loads(dumps(monitor))
    return {name: document[name] for name in ("false_alarm_every", "min_drop") if name in document}


def _counted_by(reading: ReadOptions, options: WatchOptions) -> Document:
    """The options that say what the counts are of, and that the states themselves do not keep."""
    return {
        "true": reading.true,
        "pred": None if reading.score else reading.pred,
        "score": list(reading.score),
        "weight": reading.weight,
        "by": list(reading.by),
        "unit": reading.unit,
        "text": reading.text,
        "loose": reading.loose,
        **({"default": options.default} if options.wait else {}),
        **({"threshold": options.threshold} if options.alarm else {}),
    }
