"""From a chunk's cells to the library's arguments, for `score`, `compare` and `watch` alike."""

from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

import streamavg
from streamavg import Accumulator, Grouped, Last, Within
from streamavg._inputs.arrays import Array
from streamavg._inputs.keys import combined_keys
from streamavg._inputs.labels import Label
from streamavg._inputs.layout import Layout
from streamavg._inputs.times import Exact
from streamavg._state.stream import Inside, LiveState, Stream
from streamavg.cli._messages import InputError, in_own_words
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.column import LabelColumn, Values, for_library, integers
from streamavg.cli.decode.gaps import Gaps
from streamavg.cli.decode.ids import Units, read_ids
from streamavg.cli.decode.labels import Labels
from streamavg.cli.decode.matrices import Matrix, Scores, read_flags
from streamavg.cli.decode.nested import naming_rows, nested, plain_sets, tokens
from streamavg.cli.decode.numbers import Numbers
from streamavg.cli.decode.times import check_zone, periods, read_times
from streamavg.cli.sources.chunk import Chunk, reading_column
from streamavg.cli.sources.names import Wanted

Side: TypeAlias = "Values | Matrix"  # the truths, or what a model gave


class Samples(NamedTuple):
    """A batch. What no option asked for is None."""

    true: Values
    output: Values
    classes: list[Label] | None  # of the output's columns
    w: Array | None
    keys: object
    t: Array | None
    unit: "Values | None"
    is_flags: bool = False  # whether the output has a column of 0 and 1 for each label
    lengths: Array | None = None  # under --flatten, each row's tokens, which are the samples

    def count_in(self, state: LiveState) -> None:
        """Count all of them, or none. Only a `Grouped` takes the keys."""
        t = None if self.t is None else Exact(self.t.view(np.int64), np.zeros(len(self.t)))
        named = {"classes": self.classes, "t": t, "unit": self.unit}
        options: dict[str, object] = {name: x for name, x in named.items() if x is not None}
        if self.lengths is not None:
            return self._count_tokens(Inside(state), self.lengths) if len(self.true) else None
        keys = [self.keys] if isinstance(state, Grouped) else []
        if self.is_flags:  # 0 and 1 are scores too, and this call takes their columns' labels
            options["threshold"] = 0.5
        count = getattr(state, "update_scores" if self.is_flags else "update_many")
        count(*keys, self.true, self.output, self.w, **options)

    def _count_tokens(self, state: Inside, lengths: Array) -> None:
        """The state must know which tokens share a row, and no call takes ragged scores."""
        w = None if self.w is None else self.w.repeat(lengths)
        options = {} if self.classes is None else {"classes": self.classes}
        with naming_rows(lengths):
            batch = state.family.read_batch(state.settings, self.true, self.output, w, **options)
        batch.layout = Layout((len(lengths), lengths))
        state.count(batch, self.keys, self.unit)


class Decoder:
    """Decodes the chunks of one model's stream. A bad cell raises ValueError, with its row."""

    def __init__(self, reading: ReadOptions) -> None:
        self._reading, self.labels = reading, (labels := Labels(reading))
        self._true = LabelColumn(labels.true, not reading.multilabel)
        self._pred = LabelColumn(labels.pred, not reading.multilabel)
        self._by = {name: LabelColumn(partial(labels.key, name)) for name in reading.by}
        self._gaps = Gaps(
            {*labels.ignore, *reading.background, *(labels.classes or ())},
            not (reading.text or reading.entities),
        )
        self._scores, self._weights = Scores(reading, labels), Numbers("weight")
        self._units = Units()
        self.span = (np.inf, -np.inf)  # the earliest and the latest time, in seconds

    def template(
        self,
        pairs: bool,
        window: Last | Within | None = None,
        units: bool = False,
        threshold: float | None = None,
    ) -> Stream:
        """An empty accumulator. With `pairs` it has Python's defaults, so that the two merge.

        Pairs of classes grow with the rows, so only `--save` and `--explain` ask for them.
        """
        reading, labels = self._reading, self.labels
        options: dict[str, Any] = {"ignore": labels.ignore, "window": window}
        options["units"] = units or reading.unit is not None
        try:
            if reading.entities:
                options |= {"scheme": reading.scheme, "tags": labels.classes}
                return streamavg.EntityAccumulator(**options)
            options["multilabel"] = reading.multilabel
            options["background"] = labels.named("background", reading.background) or None
            if reading.score:
                given = [] if reading.positive is None else [reading.positive]
                options["pos_label"] = next(iter(labels.named("positive", given)), None)
                return streamavg.ScoreAccumulator(labels.classes, exact_at=threshold, **options)
            return Accumulator(labels.classes, confusion=pairs, unknown=reading.unknown, **options)
        except ValueError as error:
            raise InputError(in_own_words(error)) from None

    def new_state(self, template: Stream) -> LiveState:
        return Grouped(template, by=self._reading.key_names) if self._reading.grouped else template

    def count(self, state: LiveState, chunk: Chunk) -> None:
        self.samples(chunk).count_in(state)

    def samples(self, chunk: Chunk) -> Samples:
        reading, lengths = self._reading, None
        if reading.flatten or reading.entities:
            items, lengths = tokens(chunk, "O" if reading.entities else None)
            with naming_rows(lengths):
                true, output, classes = self._sides(items)
            if reading.entities:
                true, output, lengths = nested(true, lengths), nested(output, lengths), None
        else:
            true, output, classes = self._sides(chunk)
        t = None if reading.every else self.times(chunk)
        w, keys, unit = self.weights(chunk), self.keys(chunk), self.units(chunk)
        is_flags = classes is not None and not reading.score
        return Samples(true, output, classes, w, keys, t, unit, is_flags, lengths)

    def _sides(self, chunk: Chunk) -> tuple[Values, Values, list[Label] | None]:
        """The truths, the model's output, and the classes of its columns."""
        if not chunk.size:  # rows without tokens
            return np.zeros(0, np.int64), np.zeros(0, np.int64), None
        true, output = self.truths(chunk), self.outputs(chunk)
        if isinstance(output, Matrix):
            return true.ordered_like(output) if isinstance(true, Matrix) else true, *output
        if isinstance(true, Matrix):
            raise ValueError("--true names a column for each label, so --pred must too")
        return true, output, None

    def truths(self, chunk: Chunk) -> Side:
        if (wanted := chunk.of("true")[0]).part is not None:
            return read_flags(chunk, "true", self.labels)
        if self._takes_integers and (values := integers(chunk.columns[wanted])) is not None:
            self._gaps.has_numbers = True
            return values
        if (sets := self._sets(chunk, wanted)) is not None:
            return sets
        with reading_column(wanted):
            self._gaps.check_truths(labels := self._true.read(chunk.columns[wanted]))
            return for_library(labels)

    def outputs(self, chunk: Chunk) -> Side:
        if self._reading.score:
            return self._scores.read(chunk)
        if (wanted := chunk.of("pred")[0]).part is not None:
            return read_flags(chunk, "pred", self.labels)
        if self._takes_integers and (values := integers(chunk.columns[wanted])) is not None:
            return values
        if (sets := self._sets(chunk, wanted)) is not None:
            return sets
        with reading_column(wanted):
            return for_library(self._gaps.abstaining(self._pred.read(chunk.columns[wanted])))

    def _sets(self, chunk: Chunk, wanted: Wanted) -> "Values | None":
        is_sets = self._reading.multilabel
        return plain_sets(chunk.columns[wanted], self.labels.item) if is_sets else None

    @property
    def _takes_integers(self) -> bool:
        reading = self._reading
        return not (
            reading.text or reading.multilabel or reading.loose or reading.unknown == "abstain"
        )

    def weights(self, chunk: Chunk) -> Array | None:
        for wanted in chunk.of("weight"):
            with reading_column(wanted):
                return self._weights.read(chunk.columns[wanted], wanted, chunk.origins[wanted])
        return None

    def keys(self, chunk: Chunk) -> object:
        """The argument that a `Grouped` takes first."""
        reading, found, parts = self._reading, {one.name: one for one in chunk.of("by")}, []
        for name, column in self._by.items():
            with reading_column(found[name]):
                cells = chunk.columns[found[name]]
                values = None if reading.text else integers(cells)
                parts.append(for_library(column.read(cells)) if values is None else values)
        if reading.every is not None:
            parts.append(periods(self._micros(chunk), reading.every))
        return combined_keys(parts, chunk.size) if parts[1:] else next(iter(parts), None)

    def times(self, chunk: Chunk) -> Array | None:
        """In UTC. A time with no zone that is this machine's local time is refused."""
        for wanted in chunk.of("time"):
            micros = self._micros(chunk)
            check_zone(chunk.columns[wanted], micros, self._reading.time_format)
            return micros.view("M8[us]")
        return None

    def _micros(self, chunk: Chunk) -> Array:
        with reading_column(wanted := chunk.of("time")[0]):
            micros = read_times(chunk.columns[wanted], self._reading.time_format)
        self.span = min(self.span[0], micros.min() / 1e6), max(self.span[1], micros.max() / 1e6)
        return micros

    def ids(self, chunk: Chunk) -> "pa.Array | None":
        return self._texts(chunk, "id")

    def units(self, chunk: Chunk) -> "Values | None":
        texts = self._texts(chunk, "unit")
        return texts if texts is None or self._reading.text else self._units.read(texts)

    def _texts(self, chunk: Chunk, option: str) -> "pa.Array | None":
        for wanted in chunk.of(option):
            with reading_column(wanted):
                return read_ids(chunk.columns[wanted], wanted, self._reading.text)
        return None
