"""Windows and groups against a plain list of events, which is scored afresh at each step."""

import math
import pickle

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sklearn.metrics import f1_score

from streamavg import Accumulator, Fading, Grouped, Last, Within, dumps, loads
from tests.library.reference import SECOND, WINDOWS, assert_counts, at, is_timed, tasks_of

LABELS = st.sampled_from([0, 1, 2, 3, 4])
# The key, then the truth and the prediction as both kinds of sample, the weight, and t - now.
EVENT = st.tuples(
    st.sampled_from(["a", "b", 7]),
    st.tuples(LABELS, LABELS | st.none()),
    st.tuples(st.sets(LABELS, max_size=3), st.sets(LABELS, max_size=3) | st.none()),
    st.sampled_from([1, 1, 1, 0, 0.1, 2.5]),
    st.sampled_from([0, 0, 0.25, 1, 3, 11, 45, -0.5, -4, -9, -10, -30]),
)


class Machine(RuleBasedStateMachine):
    def __init__(self, window, grouped):
        super().__init__()
        self.window, self.grouped = window, grouped
        self.events, self.now, self.late = [], None, 0

    @initialize(multilabel=st.booleans(), ignore=st.sampled_from([[], [4]]), pairs=st.booleans())
    def start(self, multilabel, ignore, pairs):
        self.multilabel, self.ignore = multilabel, ignore
        self.settings = {"multilabel": multilabel, "ignore": ignore, "confusion": pairs}
        self.state = self.new()

    def new(self):
        acc = Accumulator(window=self.window, **self.settings)
        return Grouped(acc) if self.grouped else acc

    def rows(self, events):
        return [
            (key if self.grouped else None, *(many if self.multilabel else one), w, dt + self.clock)
            for key, one, many, w, dt in events
        ]

    @property
    def clock(self):
        return 1000 if self.now is None else self.now

    def has_left(self, t, now):
        return isinstance(self.window, Within) and math.floor(t) <= math.floor(now) - 10

    def note(self, rows, now):
        """Add the rows to the model. Returns the time that their counter has reached."""
        for row in rows:
            now = row[4] if now is None else max(now, row[4])
            if self.multilabel or row[1] not in self.ignore:
                self.events.append(row)
                self.late += self.has_left(row[4], now)
        return now

    def give_batch(self, state, rows):
        key, y, p, w, t = map(list, zip(*rows, strict=True))
        state.update_many(*[key][: self.grouped], y, p, w, **at(self.window, t))

    @rule(event=EVENT)
    def update(self, event):
        [row] = self.rows([event])
        self.state.update(*row[0 if self.grouped else 1 : 4], **at(self.window, row[4]))
        self.now = self.note([row], self.now)

    @rule(events=st.lists(EVENT, min_size=1, max_size=10))
    def update_many(self, events):
        rows = self.rows(events)
        self.give_batch(self.state, rows)
        self.now = self.note(rows, self.now)

    @rule(events=st.lists(EVENT, min_size=1, max_size=4))
    def refused_batch(self, events):
        bad = {0.5} if self.multilabel else 0.5
        with pytest.raises(ValueError, match="update_scores"):
            self.give_batch(self.state, [*self.rows(events), ("new", bad, bad, 1, self.clock + 99)])

    @precondition(lambda self: is_timed(self.window))
    @rule(step=st.sampled_from([-5, 0.5, 2, 9, 10, 100]))
    def advance(self, step):
        t = self.clock + step
        self.state.advance(t)
        self.now = t if self.now is None else max(self.now, t)

    @precondition(lambda self: self.window is None or is_timed(self.window))
    @rule(events=st.lists(EVENT, min_size=1, max_size=6), on_the_left=st.booleans())
    def merge(self, events, on_the_left):
        other, rows = self.new(), self.rows(events)
        self.give_batch(other, rows)
        if on_the_left:
            self.state = other + self.state
        else:
            self.state += other
        now = self.note(rows, None)
        self.now = now if self.now is None else max(self.now, now)

    @rule(as_json=st.booleans())
    def save_and_load(self, as_json):
        before = self.state
        self.state = loads(dumps(before)) if as_json else pickle.loads(pickle.dumps(before))
        assert self.state == before
        self.late = 0

    @rule()
    def copy(self):
        self.state = self.state.copy()

    def in_window(self, key):
        rows = [row[1:] for row in self.events if row[0] == key]
        rows = [row for row in rows if not self.has_left(row[3], self.now)]
        return rows[-self.window.n :] if isinstance(self.window, Last) else rows

    @invariant()
    def holds_the_events(self):
        assert self.state.late == self.late
        parts = dict(self.state) if self.grouped else {None: self.state}
        if self.grouped:
            assert set(parts) == {row[0] for row in self.events if self.in_window(row[0])}
            assert self.state.total().n == sum(part.n for part in parts.values())
        for key, part in parts.items():
            rows = self.in_window(key)
            if isinstance(self.window, Fading):
                self.assert_faded(part, rows)
            else:
                assert_counts(part, [row[:3] for row in rows], self.multilabel, self.ignore)
            assert part.f1("macro") == part.counts().f1("macro")

    def assert_faded(self, part, rows):
        timed, life = is_timed(self.window), self.window.half_life
        life, now = (life / SECOND, self.now) if timed else (life, len(rows) - 1)
        times = [row[3] if timed else i for i, row in enumerate(rows)]
        faded = [
            (y, p, w * 2 ** ((t - now) / life)) for (y, p, w, _), t in zip(rows, times, strict=True)
        ]
        recent = [row for row, t in zip(faded, times, strict=True) if max(times) - t <= 10 * life]
        tasks, total = tasks_of(faded, self.multilabel, self.ignore, float)
        counts = part.counts()
        assert counts.n == len(rows)
        assert counts.classes == sorted(tasks_of(recent, self.multilabel, self.ignore, float)[0])
        assert counts.total_weight == pytest.approx(total, rel=1e-12, abs=0)
        for label, *found in zip(counts.classes, counts.tp, counts.fp, counts.fn, strict=True):
            assert found == pytest.approx(tasks[label], rel=1e-12, abs=0)

    def teardown(self):
        if self.grouped or isinstance(self.window, Fading) or not self.events or self.multilabel:
            return
        rows = [(y, -1 if p is None else p, w) for y, p, w, _ in self.in_window(None) if w]
        if rows:
            y, p, w = zip(*rows, strict=True)
            labels = sorted({*y, *p} - {-1, *self.ignore})
            theirs = f1_score(y, p, sample_weight=w, labels=labels, average="macro")
            assert self.state.f1("macro") == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("grouped", [False, True], ids=["accumulator", "grouped"])
@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_against_a_list_of_events(window, grouped):
    run_state_machine_as_test(
        lambda: Machine(window, grouped), settings=settings(max_examples=15, stateful_step_count=20)
    )
