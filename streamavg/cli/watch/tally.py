"""The states that `watch` counts in, and their checkpoint."""

import os
from contextlib import suppress
from typing import Any, cast

from streamavg import Alarm, Grouped, LabelJoiner, Monitor, ScoreAccumulator
from streamavg._errors import warn
from streamavg.cli._messages import InputError
from streamavg.cli._options import ReadOptions
from streamavg.cli._states import load_state
from streamavg.cli.cells.labels import Labels
from streamavg.cli.watch.options import WatchOptions

_CHECK_EVERY = 100  # samples, for every ten classes, since a check takes longer with more

_OF_ALARM, _OF_ID = {"state", "history", "monitor"}, {"state", "joiner", "event_time"}
_CHECKPOINTS = (_OF_ALARM, _OF_ID, _OF_ALARM | _OF_ID)
_KINDS = {"monitor": Monitor, "joiner": LabelJoiner}


class Tally:
    """What the options ask for, as the checkpoint of `--save` left it if there is one.

    Attributes:
        state: What is shown: under the window, and in groups.
        history: Under `--alarm`, every sample since the start, for the `monitor`.
        joiner: Under `--id`, what pairs the lines, and counts each pair in both.
    """

    def __init__(self, labels: Labels, reading: ReadOptions, options: WatchOptions) -> None:
        self._path, self._event_time = options.save, reading.time is not None
        saved = self._load(options)
        template = labels.template(options.save is not None, options.window)
        self.state: Any = Grouped(template) if reading.by else template
        if saved:
            self.state = self._resumed(saved["state"], self.state)
        self.history: Any = None
        self.monitor: Any = None
        self.joiner: Any = None
        if options.alarm:
            self.history, self.monitor = labels.template(pairs=False), Monitor()
            if "monitor" in saved:
                self.history = self._resumed(saved["history"], self.history)
                self.monitor = saved["monitor"]
        if options.wait:
            states = [self.state, self.history] if options.alarm else [self.state]
            old = saved.get("joiner")
            limits = filter(
                None, [options.max_ahead, old and old._max_ahead != "auto" and old._max_ahead]
            )
            self.joiner = LabelJoiner(states, options.wait, max_ahead=min(limits, default=None))
            if old is not None:
                self.joiner._take_over(old)

    # Alarms

    def samples_to_check(self) -> int:
        """How many more samples `check` can wait for."""
        gap = _CHECK_EVERY * (1 + len(self.history.classes) // 10)
        return gap - int(self.history.n) % gap

    def check(self) -> Alarm | None:
        counts = self.history
        if isinstance(counts, ScoreAccumulator):
            if not (scores := counts.counts())._has_decisions:
                warn("--alarm is off: it cuts scores at 0.5, and these are not probabilities")
                return None
            counts = scores._decisions
        return cast(Alarm | None, self.monitor.check(counts))

    # The checkpoint

    def checkpoint(self) -> Any:
        """The one state, or a dict where there is more. A joiner is saved with its states."""
        parts = {} if self.monitor is None else {"monitor": self.monitor}
        if self.joiner is not None:
            return {"joiner": self.joiner, "event_time": self._event_time} | parts
        return {"state": self.state, "history": self.history} | parts if parts else self.state

    def _load(self, options: WatchOptions) -> dict[str, Any]:
        """The saved parts, by name. An option may be added, but none may be dropped."""
        if self._path is None or not os.path.exists(self._path):
            return {}
        saved = load_state(self._path)
        if not isinstance(saved, dict):
            return {"state": saved}
        if isinstance(joiner := saved.get("joiner"), LabelJoiner):
            saved |= zip(("state", "history"), joiner.state, strict=False)
        is_fit = all(isinstance(part, _KINDS.get(name, object)) for name, part in saved.items())
        if not (is_fit and saved.keys() in _CHECKPOINTS):
            raise InputError(f"{self._path} is a checkpoint, but not of watch: choose another file")
        if "monitor" in saved and not options.alarm:
            raise self._refusal("was made with --alarm")
        if "joiner" in saved and not options.wait:
            raise self._refusal("was made with --id and --wait")
        if saved.get("event_time", self._event_time) != self._event_time:
            raise self._refusal(f"was made {'without' if self._event_time else 'with'} --time")
        return saved

    def _resumed(self, saved: Any, new: Any) -> Any:
        if type(saved) is type(new):
            emptied = saved.copy()
            emptied.reset()
            if emptied == new:
                return saved
            with suppress(ValueError):  # a merge allows another --max-ahead, and keeps the smaller
                saved += new
                return saved
        raise self._refusal(f"holds {saved!r}, but these options ask for {new!r}")

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"{self._path} {reason}: "
            "resume with the options that it was made with, or choose another file"
        )
