"""Groups under `Last` or `Fading`, where each has its own samples or landmark: a state for each."""

import heapq
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self, cast

from streamavg._core.commit import Assign, Plan, Together, commit
from streamavg._core.loops import split_time
from streamavg._inputs.arrays import Floats
from streamavg._inputs.batch import Batch
from streamavg._inputs.keys import Keys, spelling
from streamavg._inputs.labels import Label, in_order
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import Instant, latest
from streamavg._inputs.twins import recounting
from streamavg._state.general import window_history
from streamavg._state.groups import too_many_groups
from streamavg._state.history import History, with_history
from streamavg._state.periods import no_buckets
from streamavg._state.protocols import Family, Read, State, Store
from streamavg._state.small_weights import SMALL_WEIGHT, check_weight, check_weights
from streamavg._state.snapshot import Snapshot, pooled
from streamavg._state.twin_watch import TwinWatch
from streamavg._storage.document import Document, Style, field, load_instant, require

_ANY_LABEL = Settings()
_RESPELLED = frozenset({bool, tuple})  # keys that an equal key can change, as 1 changes True


@dataclass(slots=True)
class Group:
    key: Label  # as results show it: True and 1 are one key
    state: State


class SeparateGroups:
    """A group catches up with the clock when it is next used, so a tick does not visit them all.

    Groups come and go outside commits, but only while they are empty. A new one is listed before
    its first commit, and `live` drops any that has stayed or become empty.
    """

    shortcut = None
    late = 0

    def __init__(self, family: Family, settings: Settings, limit: int) -> None:
        self._family, self._settings, self.limit = family, settings, limit
        self._groups: dict[Label, Group] = {}
        # A heap of (a time before which the group does not expire, a tie-breaker, the group).
        self._due: list[tuple[int, int, Group]] = []
        self._unsure: list[Group] = []  # new, or taken off the heap: `live` looks at them again
        self._serial = itertools.count()
        self._twins = TwinWatch(settings, family.predicts_labels, "classes")
        self._key_twins = TwinWatch(_ANY_LABEL, False, "groups")
        self._forms = family.new_form_check(settings)
        self.now: Instant | None = None

    def live(self) -> dict[Label, Group]:
        """The groups that have samples."""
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

    def stores(self) -> Iterator[Store]:
        """Not through `live`, which would stop watching the groups that a plan is to empty."""
        return (self.state(key).store for key in self._groups)

    def _classes(self) -> Iterator[Label]:
        return itertools.chain.from_iterable(map(self._family.classes, self.stores()))

    def update(
        self, key: Label, y_true: object, y_pred: object, w: object, t: object, unit: object
    ) -> None:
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
            commit(self.plan_one(key, y_true, y_pred, w, t, unit))

    def plan_one(
        self, key: Label, y_true: object, y_pred: object, w: object, t: object, unit: object
    ) -> Plan:
        groups, settings = self.live(), self._settings
        now = split_time(t) if settings.timed else None
        state = self.state(key)
        check_weight(self._family, settings, state, y_true, w)
        if self._forms:
            self._forms.check_sample(y_true, y_pred, self.stores)
        plan = state.plan_one(y_true, y_pred, w, t)
        self._twins.check_sample(y_true, y_pred, self._classes)
        if len(groups) >= self.limit and key not in groups and not settings.ignores(y_true):
            plan = Together(plan, self._make_room([key], now))
        return self._with_groups([(key, state, plan)], now)

    def plan(self, keys: Keys, batch: Batch, units: object) -> Plan:
        groups, now = self.live(), batch.newest_time()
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
        return Together(room, self._with_groups(changes, now))

    def plan_merge(self, other: Self) -> Plan:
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
        return Together(room, self._with_groups(changes, other.now))

    def _with_groups(
        self, changes: Iterable[tuple[Label, State, Plan]], now: Instant | None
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
            raise too_many_groups(self.limit)
        empty = self._family.new_state
        return Together(*[Assign(g, "state", empty(self._settings)) for g in leaving.values()])

    def copy(self) -> Self:
        return self.regrouped(list)

    def regrouped(self, new_keys: Callable[[list[Label]], list[Label]]) -> Self:
        result, keys = type(self)(self._family, self._settings, self.limit), self.keys()
        result.now, context = self.now, recounting()
        for key, new_key in zip(keys, new_keys(keys), strict=True):
            if new_key in result._groups:
                commit(context.run(result.state(new_key).plan_merge, self.state(key)))
            elif new_key is not None:
                result.add(new_key, self.state(key).copy())
        return result

    # Reading

    def __contains__(self, key: Label) -> bool:
        return key in self.live()

    def __len__(self) -> int:
        return len(self.live())

    def keys(self) -> list[Label]:
        return in_order([group.key for group in self.live().values()])

    def samples(self) -> int:
        return sum(self.state(key).store.n for key in self.live())

    def _snapshot(self, state: State, columns: frozenset[Label]) -> Snapshot:
        history = cast(History[Snapshot], window_history(self._settings, state))
        return with_history(self._family.snapshot(state.store, columns), history)

    def snapshot(self, keys: Iterable[Label] | None, columns: frozenset[Label]) -> Snapshot:
        groups = self.live()
        states = [self.state(groups[key].key) for key in (groups if keys is None else keys)]
        if len(states) == 1:
            return self._snapshot(states[0], columns)
        if states and not self._settings.timed:
            return recounting().run(pooled, [self._snapshot(state, columns) for state in states])
        # What has faded depends on the newest sample of any group. The sum may pass the limit.
        total = self._family.new_state(replace(self._settings, max_classes=2**62))
        context = recounting()
        for state in states:
            commit(context.run(total.plan_merge, state))
        return self._snapshot(total, columns)

    def snapshots(self, columns: frozenset[Label]) -> dict[Label, Snapshot]:
        return {key: self._snapshot(self.state(key), columns) for key in self.keys()}

    def values(
        self, reads: Sequence[Read], columns: frozenset[Label]
    ) -> tuple[list[Label], list[Floats | None], Iterable[Snapshot]]:
        snapshots = self.snapshots(columns)
        return list(snapshots), [None] * len(reads), snapshots.values()

    def any_snapshot(self, columns: frozenset[Label]) -> Snapshot:
        return self.snapshot(itertools.islice(self.live(), 1), columns)

    def total(self, columns: frozenset[Label]) -> Snapshot:
        return self.snapshot(None, columns)

    def periods(
        self, key: Label, columns: frozenset[Label], every: timedelta | None
    ) -> dict[datetime, Snapshot]:
        raise no_buckets(self._settings)

    # Storing

    def write(self, style: Style) -> Document:
        keys = [group.key for group in self.live().values()]
        keys = [keys[i] for i in style.order(keys)]
        return {
            "now": None if self.now is None else list(self.now),
            "keys": list(map(style.write, keys)),
            "states": [self.state(key).copy().write(style) for key in keys],
        }

    def load(self, document: Document, style: Style) -> None:
        keys, parts = style.labels(document, "keys"), field(document, "states", list)
        self.now = load_instant(document, "now")
        require(len(keys) == len(parts) <= self.limit, "the keys do not match the states")
        require(self._settings.timed or self.now is None, "there is a clock but no time window")
        for key, part in zip(keys, parts, strict=True):
            require(type(part) is dict, "a group is not a state")
            state = self._family.new_state(self._settings)
            state.load(part, style)
            require(state.now == self.now, "a group has its own clock")
            require(state.store.n, "a group is empty")
            self.add(key, state)
