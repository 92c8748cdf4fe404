"""An alarm for a model that got worse, overall or in one class."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from streamavg._core.commit import Lock
from streamavg._display.text import counted, name
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.labels.counts import Counts
from streamavg._inputs.arrays import Ints
from streamavg._inputs.labels import Label
from streamavg._inputs.windows import positive_int
from streamavg._insight.scan import find_rise, kept_checks, samples_in
from streamavg._state.mergeable import Stored
from streamavg._storage.document import Document, Style, field, require

_MOST_CHANCE = 0.05  # of a false alarm in one check, however many samples came since the last
_COUNTS = ("tp", "fp", "fn")


@dataclass(frozen=True)
class Alarm:
    """The result of `Monitor.check` when the model got worse. It prints as a sentence.

    Attributes:
        metric: `"accuracy"`, `"recall"` or `"precision"`.
        label: The class, or None for accuracy.
        since: The state's `n` at the earlier check after which the fall is clearest.
        at: The state's `n` at this check.
        before: The metric on a span of samples that ends at `since`.
        after: The metric on the samples from `since` to `at`.
    """

    metric: str
    label: Label
    since: int
    at: int
    before: float
    after: float

    def __repr__(self) -> str:
        subject = self.metric.capitalize()
        if self.label is not None:
            subject += f" of class {name(self.label)}"
        digits = max(3, 1 - math.floor(math.log10(abs(self.before - self.after) or 1)))
        return (
            f"{subject} fell from {self.before:.{digits}f} to {self.after:.{digits}f} "
            f"between samples {self.since:,} and {self.at:,}."
        )


class _History(NamedTuple):
    """What a monitor remembers. A check replaces it in one step, and never changes it."""

    checks: int  # since the start or the last alarm
    classes: list[Label]
    snapshots: Ints  # for each of `kept_checks(checks)`: tp, fp and fn, by class


class Monitor(Stored):
    """Tells when a model got worse: in accuracy, or in any class's recall or precision.

    It needs no baseline, as it compares the stream with its own past. The bound on false alarms
    assumes independent samples. Threads may share a monitor, and it saves and loads as states do.

    Args:
        false_alarm_every: On an unchanged stream, the chance of an alarm within n samples is at
            most n divided by this. A larger value makes real alarms only a little later.

    >>> acc, monitor = Accumulator(), Monitor()
    >>> acc.update_many(["ok"] * 900 + ["fraud"] * 100, ["ok"] * 905 + ["fraud"] * 95)
    >>> monitor.check(acc)
    >>> acc.update_many(["ok"] * 180 + ["fraud"] * 20, ["ok"] * 195 + ["fraud"] * 5)
    >>> monitor.check(acc)
    Recall of class fraud fell from 0.950 to 0.250 between samples 1,000 and 1,200.
    """

    _kind = "monitor"

    def __init__(self, false_alarm_every: int = 1_000_000) -> None:
        every: Any = false_alarm_every
        if isinstance(every, float) and every.is_integer():  # as in 1e6
            every = int(every)
        self._false_alarm_every = positive_int(every, "false_alarm_every")
        self._history = _History(0, [], np.zeros((1, 3, 0), np.int64))
        self._lock = Lock()

    def check(self, state: Accumulator | Counts) -> Alarm | None:
        """Look at the samples that came since the last check. Call it as often as you like.

        Args:
            state: An `Accumulator` that only grows, or its `Counts`: the same stream at each
                call, with single labels, no window and no weights.

        Returns:
            None, or an `Alarm`, after which the monitor starts afresh from this point.
        """
        with self._lock.writing():  # the state is read inside, so that checks keep their order
            classes, counts = _read_state(state)
            snapshots = _with_snapshot(self._history, classes, counts)
            samples = samples_in(snapshots).tolist()
            if samples[-1] == samples[-2]:
                return None
            checks = self._history.checks + 1
            kept = set(kept_checks(checks))
            snapshots = snapshots[[i in kept for i in (*kept_checks(checks - 1), checks)]]
            chance = (samples[-1] - samples[-2]) / self._false_alarm_every
            rise = find_rise(snapshots, min(chance, _MOST_CHANCE))
            if rise is None:
                self._history = _History(checks, classes, snapshots)
                return None
            label = None if rise.column is None else classes[rise.column]
            since = int(samples_in(snapshots)[rise.split])
            alarm = Alarm(rise.metric, label, since, samples[-1], rise.before, rise.after)
            self._history = _History(0, classes, counts[None])
            return alarm

    def copy(self) -> Self:
        """Return an independent monitor that remembers the same checks."""
        result = type(self)(self._false_alarm_every)
        result._history = self._history
        return result

    def __repr__(self) -> str:
        samples = counted(int(samples_in(self._history.snapshots)[-1]), "sample")
        return f"<Monitor(false_alarm_every={self._false_alarm_every:_}): {samples} checked>"

    def _write(self, style: Style) -> Document:
        checks, classes, snapshots = self._history
        order = style.order(classes)
        return {
            "false_alarm_every": self._false_alarm_every,
            "checks": checks,
            "classes": [style.write(classes[i]) for i in order],
            **{count: snapshots[:, i, order].tolist() for i, count in enumerate(_COUNTS)},
        }

    def _load(self, document: Document, style: Style) -> None:
        Monitor.__init__(self, field(document, "false_alarm_every", int))
        checks, classes = field(document, "checks", int), style.labels(document, "classes")
        require(0 <= checks < 2**63, "the number of checks is out of range")
        counts = np.array([field(document, count, list) for count in _COUNTS], object)
        shape = (3, len(kept_checks(checks)), len(classes))
        require(counts.shape == shape, "the snapshots do not match the checks and classes")
        require(set(map(type, counts.flat)) <= {int}, "a count is not a whole number")
        snapshots = counts.astype(np.int64).transpose(1, 0, 2)
        require((np.diff(snapshots, axis=0, prepend=0) >= 0).all(), "a count is negative or falls")
        require((np.diff(samples_in(snapshots)) > 0).all(), "a snapshot has no new samples")
        self._history = _History(checks, classes, snapshots)


def _read_state(state: Any) -> tuple[list[Label], Ints]:
    """The classes, and their tp, fp and fn as three rows."""
    if not isinstance(state, Accumulator | Counts):
        raise TypeError(
            f"check takes an Accumulator or its Counts, not a {type(state).__name__}: of a "
            "Grouped, give total() or one group; of scores, give at(0.5), or count the decisions "
            "in an Accumulator"
        )
    view = state._view()
    store = view.require_samples("a monitor")
    if store.multilabel:
        raise ValueError(
            "a monitor needs single labels: count each label of interest as yes or no, "
            "in an Accumulator with a monitor of its own"
        )
    settings = state._settings if isinstance(state, Accumulator) else store.settings
    if settings.window is not None or store.is_faded:
        raise ValueError(
            "a monitor needs counts that only grow, and a window drops samples: "
            "count in a second Accumulator, with no window"
        )
    if store.weighted:
        raise ValueError(
            "a monitor needs unweighted samples, since sums of weights do not say how much they "
            "vary: count in a second Accumulator, without weights"
        )
    labels, counts = view.all.labels, store.words()[1][:, :, 0].T.astype(np.int64)
    if view.stand_in is not None and view.stand_in in labels:  # later it has its real label
        counts = np.delete(counts, view.position[view.stand_in], axis=1)
        labels = [label for label in labels if label != view.stand_in]
    return labels, counts


def _with_snapshot(history: _History, classes: list[Label], counts: Ints) -> Ints:
    """The old snapshots, with their columns in the order of `classes`, and then the new one."""
    position = {label: i for i, label in enumerate(classes)}
    columns = [position.get(label, -1) for label in history.classes]
    snapshots = np.zeros((len(history.snapshots) + 1, *counts.shape), np.int64)
    if -1 not in columns:
        snapshots[:-1, :, columns], snapshots[-1] = history.snapshots, counts
        if (snapshots[-1] >= snapshots[-2]).all():
            return snapshots
    raise ValueError(
        "this state lacks samples that it had at the last check: a monitor follows one growing "
        "stream. After reset() or revert(), or for another stream, start a new Monitor"
    )
