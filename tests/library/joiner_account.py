"""A plain account of what a `LabelJoiner` should do with halves that come one by one."""

from streamavg import Grouped
from tests.library.reference import SECOND, at

WAIT = 10 * SECOND


def counts_of(joiner):
    return joiner.waiting, joiner.expired, joiner.repeated, joiner.late


class Account:
    def __init__(self, default=None, count_at="label"):
        self.default, self.count_at, self.known, self.pairs = default, count_at, {}, []
        self.now, self.expired, self.repeated, self.late = None, 0, 0, 0

    @property
    def counts(self):
        waiting = sum(len(sides) == 1 for _, sides in self.known.values())
        return waiting, self.expired, self.repeated, self.late

    def take(self, kind, id, value, t):
        """Returns False if the half is to be refused."""
        self.now = t if self.now is None else max(self.now, t)
        for known, (start, sides) in sorted(self.known.items(), key=lambda item: item[1][0]):
            if start + 10 <= self.now:
                del self.known[known]
                self.expired += len(sides) == 1
                if list(sides) == ["predict"] and self.default is not None:
                    time = start + 10 * (self.count_at == "label")
                    self.pairs.append((self.default, sides["predict"][0], known, time))
        if kind == "advance":
            return True
        if id not in self.known and t + 10 <= self.now:
            is_refused = kind == "label" and self.default not in (None, value)
            self.late += not is_refused
            return not is_refused
        sides = self.known.setdefault(id, (t, {}))[1]
        if kind in sides:
            self.repeated += 1
            return True
        sides[kind] = value, t
        if len(sides) == 2:
            (y, labelled), (p, predicted) = sides["label"], sides["predict"]
            time = max(labelled, predicted) if self.count_at == "label" else predicted
            self.pairs.append((y, p, id, time))
        return True

    def counted_in(self, state, window):
        """The pairs' ids are their keys."""
        for y, p, key, t in self.pairs:
            state.update(*[key] * isinstance(state, Grouped), y, p, **at(window, t))
        if self.now is not None and at(window, 0):
            state.advance(self.now)
        return state
