"""A state for each key, and the clock that they share."""

import heapq
import itertools
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from streamavg._core.commit import Assign, Plan, Together, commit
from streamavg._core.loops import split_time
from streamavg._inputs.batch import Batch
from streamavg._inputs.keys import Keys, spelling
from streamavg._inputs.labels import Label
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import EARLIEST, Instant, latest
from streamavg._inputs.twins import recounting
from streamavg._state.lateness import count_late, split_by_lateness
from streamavg._state.protocols import Family, State
from streamavg._state.small_weights import SMALL_WEIGHT, check_weight, check_weights
from streamavg._state.twin_watch import TwinWatch

_ANY_LABEL = Settings()
_RESPELLED = frozenset({bool, tuple})  # keys that an equal key can change, as 1 changes True


@dataclass(slots=True)
class Group:
    key: Label  # as results show it: True and 1 are one key
    state: State


class Groups:
    """A group catches up with the clock when it is next used, so a tick does not visit them all.

    Groups come and go outside commits, but only while they are empty. A new one is listed before
    its first commit, and `live` drops any that has stayed or become empty.
    """

    def __init__(self, family: Family, settings: Settings, limit: int) -> None:
        self._family, self._settings, self.limit = family, settings, limit
        self._groups: dict[Label, Group] = {}
        # A heap of (a time before which the group does not expire, a tie-breaker, the group).
        self._due: list[tuple[int, int, Group]] = []
        self._unsure: list[Group] = []  # new, or taken off the heap: `live` looks at them again
        self._serial = itertools.count()
        self._twins = TwinWatch(settings, family.predicts_labels, "classes in the groups' total")
        self._key_twins = TwinWatch(_ANY_LABEL, False, "groups")
        self._forms = family.new_form_check(settings)
        self.now: Instant | None = None
        self.late = 0

    def live(self) -> dict[Label, Group]:
        """The groups that have samples."""
        if self.now is not None and self._settings.time_window._drops:
            while self._due and self._due[0][0] <= self.now[0]:
                self._take_oldest()
        while self._unsure:
            group = self._unsure[-1]
            if self._groups.get(group.key) is group:
                if not self.state(group.key).store.n:
                    del self._groups[group.key]
                elif (expiry := group.state.expires_at) is not None:
                    heapq.heappush(self._due, (expiry, next(self._serial), group))
            self._unsure.pop()
        return self._groups

    def _take_oldest(self) -> None:
        self._unsure.append(self._due[0][2])  # first, so that an interrupt cannot lose it
        heapq.heappop(self._due)

    def state(self, key: Label) -> State:
        """The group's state, or a new one, at the shared time."""
        group = self._groups.get(key)
        state = self._family.new_state(self._settings) if group is None else group.state
        if self.now is not None:
            state.advance(self.now)
        return state

    def add(self, key: Label, state: State) -> None:
        self._unsure.append(group := Group(key, state))
        self._groups[key] = group

    def advance(self, now: Instant) -> None:
        self.now = latest(self.now, now)

    def stores(self) -> Iterator[Any]:
        """Not through `live`, which would stop watching the groups that a plan is to empty."""
        return (self.state(key).store for key in self._groups)

    def _classes(self) -> Iterator[Label]:
        return itertools.chain.from_iterable(map(self._family.classes, self.stores()))

    def update(self, key: Label, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        group, safe = self._groups.get(key), self._twins.safe_types
        if (
            group
            and self.now is None
            and not self._unsure
            and type(group.key) not in _RESPELLED
            and (type(w) is int or (type(w) is float and w >= SMALL_WEIGHT))
            and (
                (type(y_true) in safe and type(y_pred) in safe)
                or self._twins.is_safe(y_true, y_pred)
            )
            and (self._forms is None or self._forms.is_safe(y_true, y_pred))
        ):
            group.state.update(y_true, y_pred, w, t)  # nothing but the group's own state changes
        else:
            commit(self.plan_one(key, y_true, y_pred, w, t))

    def plan_one(self, key: Label, y_true: Any, y_pred: Any, w: Any, t: Any) -> Plan:
        groups, settings = self.live(), self._settings
        now = split_time(t) if settings.timed else None
        if now and self.now and now[0] < settings.time_window._horizon(self.now[0]):
            return self._with_groups([], now, count_late(self._family, settings, y_true, y_pred, w))
        state = self.state(key)
        if type(w) is not int:
            check_weight(self._family, settings, state, y_true, w)
        if self._forms:
            self._forms.check_sample(y_true, y_pred, self.stores)
        plan = state.plan_one(y_true, y_pred, w, t)
        self._twins.check_sample(y_true, y_pred, self._classes)
        if len(groups) >= self.limit and key not in groups and not settings.ignores(y_true):
            plan = Together(plan, self._make_room([key], now))
        return self._with_groups([(key, state, plan)], now, 0)

    def plan(self, keys: Keys, batch: Batch) -> Plan:
        groups, late, now = self.live(), 0, batch.newest_time()
        if now is not None:
            clock = (self.now or (EARLIEST,))[0]
            kept, late, _ = split_by_lateness(self._family, self._settings, clock, batch)
            if kept is not None:
                batch, keys = batch.take(kept), keys.take(kept)
        room = Plan()
        if len(batch) > (spare := self.limit - len(groups)) and keys.at_most() > spare:
            counted = keys.take(batch.counted(self._settings).nonzero()[0])
            room = self._make_room(counted.distinct(), now)
        changes = []
        for number, part in batch.split(keys.groups):
            state = self.state(key := keys.name(number))
            check_weights(self._family, self._settings, state, part)
            changes.append((key, state, state.plan(part)))
        if self._forms and changes:
            self._forms.check_batch(batch, self.stores)
        self._twins.check_batch(batch, self._classes)
        return Together(room, self._with_groups(changes, now, late))

    def plan_merge(self, other: "Groups") -> Plan:
        """`other` must be a copy, since its clock is moved."""
        other.now = latest(other.now, self.now)
        coming = [group.key for group in other.live().values()]
        room = self._make_room(coming, other.now)
        changes = []
        for key in coming:
            state = self.state(key)
            changes.append((key, state, state.plan_merge(other.state(key))))
        if self._forms:
            self._forms.check_merge(other.stores, self.stores)
        self._twins.check(other._classes(), self._classes)
        return Together(room, self._with_groups(changes, other.now, other.late))

    def _with_groups(
        self, changes: Iterable[tuple[Label, State, Plan]], now: Instant | None, late: int
    ) -> Plan:
        """The groups' plans and the clock's as one. Lists the groups that are new."""
        plans = []
        for key, state, plan in changes:
            plans.append(plan)
            if (group := self._groups.get(key)) is None:
                if type(key) not in self._key_twins.safe_types:
                    self._key_twins.check([key], self._groups.keys)
                self.add(key, state)
            elif group.key is not key and type(group.key) in _RESPELLED:
                plans.append(Assign(group, "key", spelling(group.key, key)))
        if now is not None and (self.now is None or now > self.now):
            plans.append(Assign(self, "now", now))
        if late:
            plans.append(Assign(self, "late", self.late + late))
        return Together(*plans)

    def _make_room(self, keys: Collection[Label], now: Instant | None) -> Plan:
        """Plan to empty as many expired groups as these distinct keys need, oldest first.

        Refuses the keys if too many groups would still be left at the time `now`.
        """
        groups, coming, now = self.live(), set(keys), latest(self.now, now)
        excess = len(groups) + sum(key not in groups for key in coming) - self.limit
        leaving: dict[Label, Group] = {}
        while len(leaving) < excess and now and self._due and self._due[0][0] <= now[0]:
            due, _, group = self._due[0]
            is_listed = groups.get(group.key) is group
            expiry = group.state.expires_at if is_listed else None
            if expiry is not None and expiry > due:  # it has had samples since
                heapq.heapreplace(self._due, (expiry, next(self._serial), group))
                continue
            self._take_oldest()
            if is_listed and group.key not in coming:
                leaving[group.key] = group
        if len(leaving) < excess:
            raise ValueError(
                f"more than max_groups={self.limit:,} groups: is the key a column of ids? "
                "If not, raise max_groups"
            )
        empty = self._family.new_state
        return Together(*[Assign(g, "state", empty(self._settings)) for g in leaving.values()])

    def merged(self) -> State:
        """One state of all the groups' samples. Together they may pass `max_classes`."""
        total = self._family.new_state(replace(self._settings, max_classes=2**62))
        context = recounting(warns=True)
        for key in self.live():
            commit(context.run(total.plan_merge, self.state(key)))
        return total

    def copy(self) -> "Groups":
        result = Groups(self._family, self._settings, self.limit)
        result.now, result.late = self.now, self.late
        for group in self.live().values():
            result.add(group.key, self.state(group.key).copy())
        return result
