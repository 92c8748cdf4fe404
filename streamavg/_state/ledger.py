"""Each source's newest state, so that a message counts once however often it is delivered."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, NamedTuple, Self

from streamavg._core.commit import Lock
from streamavg._display.text import counted
from streamavg._inputs.labels import Label, in_order, plain, quoted, without_bools
from streamavg._inputs.twins import recounting
from streamavg._state.closeness import hold_the_same
from streamavg._state.merge import merge
from streamavg._state.mergeable import Mergeable, load_part, write_part
from streamavg._state.stream import LiveState, samples_in, settings_of
from streamavg._storage.document import Document, Style, field, require


class _Entry(NamedTuple):
    seq: int
    state: LiveState  # private and never changed, so ledgers may share it


class Ledger(Mergeable):
    """Keeps each source's state of highest `seq`, and merges them.

    A message that is retried, repeated or overtaken changes nothing. Threads may share a ledger.

    >>> from streamavg import Accumulator
    >>> worker, ledger = Accumulator(), Ledger()
    >>> worker.update("cat", "cat")
    >>> ledger.put("worker-1", worker, seq=1)
    >>> worker.update("cat", "dog")
    >>> ledger.put("worker-1", worker, seq=2)
    >>> ledger.put("worker-1", worker, seq=2)
    >>> ledger.total().n
    2
    """

    _kind = "ledger"

    def __init__(self) -> None:
        self._lock = Lock()
        self._entries: dict[Label, _Entry] = {}
        self._trial: Mergeable | None = None  # the sum of the held states and some replaced ones
        self._replaced = 0  # how many of those

    def put(self, source: Label, state: LiveState, seq: int = 0) -> None:
        """Keep a copy of a source's state, unless one with a higher `seq` is held.

        Args:
            source: A name for the worker, shard or batch.
            state: All that the source has counted so far, not just what is new.
            seq: A number that the source raises with each new state.
        """
        name = without_bools(plain(source))
        if name is None:
            raise ValueError("source is missing (None or NaN): name the worker, shard or batch")
        if not isinstance(state, LiveState):
            raise TypeError(
                "state must be one that counts, such as an Accumulator or a Grouped, not a "
                f"{type(state).__name__}: read a message with loads, and join ledgers with +"
            )
        if isinstance(seq, bool) or not isinstance(seq, Integral):
            raise TypeError(f"seq must be a whole number that grows with each report, not {seq!r}")
        settings_of(state).check_mergeable()
        self._take({name: _Entry(int(seq), state.copy())})

    def total(self) -> Any:
        """Return a new state, the sum of those held. Of none, an empty `Accumulator`."""
        entries = self._held()
        return recounting().run(merge, (entries[source].state for source in in_order(entries)))

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Label]:
        return iter(in_order(self._held()))

    def __contains__(self, source: object) -> bool:
        return plain(source) in self._entries

    def __getitem__(self, source: Label) -> Any:
        """Return a copy of the state that is held for a source."""
        return self._entries[plain(source)].state.copy()

    def __delitem__(self, source: Label) -> None:
        """Forget a source, its samples and its `seq`."""
        with self._lock.writing():
            self._trial = None
            del self._entries[plain(source)]

    def _held(self) -> dict[Label, _Entry]:
        with self._lock.reading():
            return self._entries.copy()

    def _take(self, offered: dict[Label, _Entry]) -> None:
        with self._lock.writing():
            news = {name: entry for name, entry in offered.items() if self._is_news(name, entry)}
            if news:
                self._check_merge(news)
                if len(news) == 1:
                    self._entries.update(news)
                else:  # in one step, since `update` can run out of memory half way
                    self._entries = self._entries | news

    def _is_news(self, source: Label, entry: _Entry) -> bool:
        held = self._entries.get(source)
        if held is None or held.seq > entry.seq:
            return held is None
        if held.seq < entry.seq:
            if settings_of(entry.state).window is None:
                _check_growth(source, samples_in(held.state), samples_in(entry.state))
            return True
        if held.state is not entry.state and not hold_the_same(held.state, entry.state):
            raise ValueError(
                f"source {quoted(source)} already has a different state under seq={entry.seq}: "
                "raise seq with each new state, and give each worker its own source"
            )
        return False

    def _check_merge(self, news: dict[Label, _Entry]) -> None:
        """Refuse now what `total` would refuse later, at the cost of merging only the news."""
        trial, self._trial = self._trial, None
        replaced = [(self._entries[name], news[name]) for name in news if name in self._entries]
        self._replaced += len(replaced)
        # A replaced state's classes may be gone for good, above all if its window has emptied.
        stale = self._replaced >= len(self._entries) or any(
            samples_in(old.state) > 2 * samples_in(new.state) for old, new in replaced
        )
        if trial is None or stale or not _absorbs(trial, news.values()):
            trial, self._replaced = merge(e.state for e in (self._entries | news).values()), 0
        self._trial = trial

    def __repr__(self) -> str:
        return f"<Ledger: {counted(len(self._entries), 'source')}>"

    # Merging and storing

    def copy(self) -> Self:
        """Return an independent ledger with the same states."""
        result = type(self)()
        with self._lock.reading():
            result._entries = self._held()
            result._trial = None if self._trial is None else self._trial.copy()
            result._replaced = self._replaced
        return result

    def _absorb(self, other: Self) -> None:
        self._take(other._held())

    def _write(self, style: Style) -> Document:
        held = self._held()
        found = list(held)
        sources = [found[i] for i in style.order(found)]
        states = [held[source].state for source in sources]
        return {
            "sources": list(map(style.write, sources)),
            "seqs": [held[source].seq for source in sources],
            "states": [write_part(state, style) for state in states],
        }

    def _load(self, document: Document, style: Style) -> None:
        Ledger.__init__(self)
        sources = style.labels(document, "sources")
        seqs, parts = field(document, "seqs", list), field(document, "states", list)
        require(len(sources) == len(seqs) == len(parts), "the sources do not match the states")
        for source, seq, part in zip(sources, seqs, parts, strict=True):
            self.put(source, load_part(part, style, LiveState), seq)


def _check_growth(source: Label, before: int, after: int) -> None:
    if after < before:
        raise ValueError(
            f"source {quoted(source)} had {counted(before, 'sample')} and now has {after:,}, so "
            "the others would be lost. If its worker started again, give it a new source, which "
            "keeps them. To drop them, del ledger[source] first"
        )


def _absorbs(total: Mergeable, entries: Iterable[_Entry]) -> bool:
    try:
        for entry in entries:
            total += entry.state
    except ValueError:
        return False
    return True
