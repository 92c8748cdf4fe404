"""An alarm for a model that got worse, overall or in one class or group."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from streamavg._core.commit import Lock
from streamavg._display.text import counted, name
from streamavg._families.labels.accumulator import Accumulator
from streamavg._families.labels.counts import Counts
from streamavg._families.labels.reads import view_of
from streamavg._inputs.arrays import Ints
from streamavg._inputs.keys import read_key
from streamavg._inputs.labels import Label
from streamavg._inputs.units import FOLDS
from streamavg._inputs.windows import positive_int
from streamavg._insight.clumps import WARM_UP
from streamavg._insight.intervals import FEWEST_FOLDS
from streamavg._insight.scan import Rise, find_rise, samples_in
from streamavg._insight.track import NEW_TRACK, Track, lacks_samples, load_track
from streamavg._state.grouped import Grouped
from streamavg._state.history import History, history_of
from streamavg._state.merge import merge
from streamavg._state.mergeable import Stored
from streamavg._state.stream import settings_of
from streamavg._storage.document import Document, Style, field, require

_MOST_CHANCE = 0.05  # of a false alarm in one check, however many samples came since the last


@dataclass(frozen=True)
class Alarm:
    """The result of `Monitor.check` when the model got worse. It prints as a sentence.

    Attributes:
        metric: `"accuracy"`, `"recall"` or `"precision"`.
        label: The class, or None for accuracy.
        since: The state's `n`, or the group's, at the check after which the fall is clearest.
        at: That `n` at this check.
        before: The metric on a span of samples that ends at `since`.
        after: The metric on the samples from `since` to `at`.
        group: The group's key, or None for all the samples together.
        mix_changed: Whether the true classes came in other shares in the two spans. That alone can
            move accuracy and precision.
    """

    metric: str
    label: Label
    since: int
    at: int
    before: float
    after: float
    group: Label = None
    mix_changed: bool = False

    def __repr__(self) -> str:
        subject = self.metric.capitalize()
        if self.label is not None:
            subject += f" of class {name(self.label)}"
        if self.group is not None:
            subject += f" in group {name(self.group)}"
        digits = max(3, 1 - math.floor(math.log10(abs(self.before - self.after) or 1)))
        return (
            f"{subject} fell from {self.before:.{digits}f} to {self.after:.{digits}f} "
            f"between samples {self.since:,} and {self.at:,}."
            + (" The mix of classes changed too." if self.mix_changed else "")
        )


class _Memory(NamedTuple):
    """All that a monitor remembers. A check replaces it in one step, and never changes it."""

    tracks: dict[Label, Track]  # each group's under its key, and the total's under None
    oldest: int | None = None  # that of the last snapshot's `History`


class Monitor(Stored):
    """Tells when a model got worse: in accuracy, or in any class's recall or precision.

    It needs no baseline, as it compares the stream with its own past. It learns how much the errors
    come in clumps, as from retries or from one user, and is silent until it has seen ten blocks. A
    block ends at the first check with 100 new samples. A state with `units=True` shows its clumps
    at once. Threads may share a monitor, and it saves and loads as states do.

    Args:
        false_alarm_every: On an unchanged stream, the chance of an alarm within n samples is at
            most n divided by this. A larger value makes real alarms only a little later.
        independent: Take it that errors do not clump, and so watch from the first check.
        min_drop: The least fall of a metric that is worth an alarm, such as 0.02.

    >>> acc, monitor = Accumulator(), Monitor()
    >>> for missed in [1] * 10 + [15]:
    ...     y_pred = ["ok"] * (180 + missed) + ["fraud"] * (20 - missed)
    ...     acc.update_many(["ok"] * 180 + ["fraud"] * 20, y_pred)
    ...     alarm = monitor.check(acc)
    >>> alarm
    Recall of class fraud fell from 0.950 to 0.250 between samples 2,000 and 2,200.
    """

    _kind = "monitor"
    _false_alarm_every: int
    _independent: bool
    _min_drop: float
    _memory: _Memory
    _lock: Lock

    def __init__(
        self,
        false_alarm_every: float = 1_000_000,
        *,
        independent: bool = False,
        min_drop: float = 0.0,
    ) -> None:
        if isinstance(false_alarm_every, float) and false_alarm_every.is_integer():  # as in 1e6
            false_alarm_every = int(false_alarm_every)
        if independent not in (True, False):
            raise TypeError(f"independent must be True or False, not {independent!r}")
        if not (isinstance(min_drop, Real) and 0 <= min_drop < 1):
            raise ValueError(f"min_drop must be from 0 to under 1, such as 0.02, not {min_drop!r}")
        self._false_alarm_every = positive_int(false_alarm_every, "false_alarm_every")
        self._independent, self._min_drop = bool(independent), float(min_drop)
        self._memory = _Memory({None: NEW_TRACK})
        self._lock = Lock()

    def check(self, state: Accumulator | Counts | Mapping[Label, Counts]) -> Alarm | None:
        """Look at the samples that came since the last check. Call it as often as you like.

        Args:
            state: An `Accumulator` that only grows, its `Counts`, or a `Grouped` or dict of them:
                the same stream at each call, with single labels, no window and no weights. Each
                group and the total are watched within the one bound on false alarms.

        Returns:
            None, or the clearest `Alarm`. The monitor then starts afresh from this point, in that
            group and in the total. Another group that fell raises its alarm at a later check.
        """
        with self._lock.writing():  # the state is read inside, so that checks keep their order
            snapshots, old = _snapshots_of(state), self._memory.tracks
            history = history_of(snapshots[None])
            if history.lost_since(History(oldest=self._memory.oldest)):
                raise _windowed()
            if isinstance(state, Mapping) and not old.keys() <= snapshots.keys():
                raise lacks_samples()
            grown: dict[Label, Track] = {}
            for key, snapshot in snapshots.items():
                track = old.get(key, NEW_TRACK)
                if key is None or snapshot.n != track.samples:
                    longer = track.extended(*_read_counts(snapshot, not self._independent))
                    grown |= {} if longer is track else {key: longer}
            news = {key: grown[key].samples - old.get(key, NEW_TRACK).samples for key in grown}
            rises = self._rises(grown, news)
            tracks = old | {key: track.learned() for key, track in grown.items()}
            alarm = None
            if rises:
                key = _clearest(rises)
                alarm = _alarm(rises[key], grown[key], key)
                tracks |= {each: tracks[each].afresh() for each in _covered(key, rises, tracks)}
            self._memory = _Memory(tracks, history.oldest)
            return alarm

    def _rises(self, grown: dict[Label, Track], news: dict[Label, int]) -> dict[Label, Rise]:
        """The streams share this check's chance of a false alarm by their new samples."""
        chance = min(news.get(None, 0) / self._false_alarm_every, _MOST_CHANCE)
        samples, rises = sum(news.values()), {}
        for key, track in grown.items() if chance else ():
            divisors = track.clumping.divisors()
            is_learned = track.clumping.blocks >= WARM_UP
            if self._independent or not is_learned:
                folds = np.count_nonzero(track.snapshots[-1].any(axis=(1, 2)))
                if not self._independent and folds < FEWEST_FOLDS:
                    continue
                divisors = np.ones_like(divisors)
            share = chance * news[key] / samples
            if rise := find_rise(track.snapshots, divisors, share, self._min_drop):
                rises[key] = rise
        return rises

    def copy(self) -> Self:
        """Return an independent monitor that remembers the same checks."""
        result = type(self)(
            self._false_alarm_every, independent=self._independent, min_drop=self._min_drop
        )
        result._memory = self._memory
        return result

    def _options(self) -> dict[str, float]:
        """The keyword arguments that are not at their defaults."""
        options = {"independent": self._independent, "min_drop": self._min_drop}
        return {option: value for option, value in options.items() if value}

    def __repr__(self) -> str:
        samples = counted(self._memory.tracks[None].samples, "sample")
        options = "".join(f", {option}={value}" for option, value in self._options().items())
        every = f"false_alarm_every={self._false_alarm_every:_}"
        return f"<Monitor({every}{options}): {samples} checked>"

    def _write(self, style: Style) -> Document:
        tracks, oldest = self._memory
        document: Document = {"false_alarm_every": self._false_alarm_every, **self._options()}
        document |= tracks[None].write(style) | ({} if oldest is None else {"oldest": oldest})
        if keys := [key for key in tracks if key is not None]:
            keys = [keys[i] for i in style.order(keys)]
            document["keys"] = list(map(style.write, keys))
            document["groups"] = [tracks[key].write(style) for key in keys]
        return document

    def _load(self, document: Document, style: Style) -> None:
        Monitor.__init__(
            self,
            field(document, "false_alarm_every", int),
            independent=document.get("independent", False),
            min_drop=document.get("min_drop", 0.0),
        )
        tracks: dict[Label, Track] = {None: load_track(document, style)}
        if "keys" in document:
            keys, groups = style.labels(document, "keys"), field(document, "groups", list)
            require(len(keys) == len(groups), "the keys do not match the groups")
            tracks |= {key: load_track(part, style) for key, part in zip(keys, groups, strict=True)}
        oldest = field(document, "oldest", int) if "oldest" in document else None
        self._memory = _Memory(tracks, oldest)


def _clearest(rises: dict[Label, Rise]) -> Label:
    """A group is named rather than the total, unless the total's fall is twice as clear."""
    return min(rises, key=lambda key: rises[key].log_margin / (2 if key is None else 1))


def _alarm(rise: Rise, track: Track, group: Label) -> Alarm:
    label = None if rise.column is None else track.classes[rise.column]
    since = int(samples_in(track.snapshots)[rise.split])
    return Alarm(
        rise.metric, label, since, track.samples, rise.before, rise.after, group, rise.mix_changed
    )


def _covered(key: Label, rises: dict[Label, Rise], tracks: dict[Label, Track]) -> list[Label]:
    """The streams that an alarm about `key` speaks for, so that one fall raises one alarm.

    An alarm about the total speaks for the groups too, unless a few of them stand out.
    """
    if key is not None:
        return [key, None]
    are_few = len(rises) < len(tracks) and len(rises) <= 4
    return [each for each in tracks if each is None or not (are_few and each in rises)]


def _windowed() -> ValueError:
    return ValueError(
        "a monitor needs counts that only grow, and a window drops samples: "
        "count in a second Accumulator, with no window"
    )


def _snapshots_of(state: object) -> dict[Label, Counts]:
    """The total under None, and each group under its key, all of one moment."""
    if isinstance(state, Counts):
        return {None: state}
    if isinstance(state, dict):
        groups = {read_key(key): _snapshots_of(part)[None] for key, part in state.items()}
        return {None: merge(groups.values()).counts(), **groups}
    template = state.settings["template"] if isinstance(state, Grouped) else state
    if not isinstance(template, Accumulator):
        raise TypeError(
            "check takes an Accumulator, its Counts or a Grouped of them, not "
            f"{type(template).__name__}: of scores, give at(0.5), or count the decisions in an "
            "Accumulator"
        )
    if settings_of(template).window is not None:
        raise _windowed()
    if not isinstance(state, Grouped):
        return {None: template.counts()}
    frozen = state.copy()
    return {None: frozen.total(), **dict(frozen.items())}


def _read_counts(snapshot: Counts, by_fold: bool) -> tuple[list[Label], Ints]:
    """The classes, and for each fold their tp, fp and fn. Without units there is one fold."""
    view = view_of(snapshot)
    store = view.require_samples("a monitor")
    if store.multilabel:
        raise ValueError(
            "a monitor needs single labels: count each label of interest as yes or no, "
            "in an Accumulator with a monitor of its own"
        )
    if store.is_faded or store.settings.window is not None:
        raise _windowed()
    if store.weighted:
        raise ValueError(
            "a monitor needs unweighted samples, since sums of weights do not say how much they "
            "vary: count in a second Accumulator, without weights"
        )
    # A stand-in for the negative class is left out, since later it has its real label.
    labels = [label for label in view.all.labels if label != view.stand_in]
    folds = history_of(snapshot).folds if by_fold else None
    counts = np.zeros((1 if folds is None else FOLDS, 3, len(labels)), np.int64)
    for fold, part in ({0: snapshot} if folds is None else folds).items():
        view = view_of(part)
        if view.all.labels == labels:
            counts[fold] = np.array(view.all[1:4])
        else:
            columns = [view.position.get(label, -1) for label in labels]
            counts[fold] = np.hstack([np.array(view.all[1:4]), np.zeros((3, 1))])[:, columns]
    return labels, counts
