"""Under `--id`: the predictions and the truths of a chunk, for the joiner."""

import time
from collections.abc import Callable

import numpy as np

from streamavg import LabelJoiner
from streamavg._errors import restated, row_of
from streamavg._inputs.arrays import Array, Ints
from streamavg._inputs.times import Exact
from streamavg._joiner.halves import Side
from streamavg._joiner.joiner import clock_of, take_lines
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.decode.matrices import Matrix
from streamavg.cli.sources.chunk import Chunk
from streamavg.cli.watch.doubts import Doubts
from streamavg.cli.watch.options import WatchOptions

_LONGEST_TICK = 1.0  # seconds. A longer one means that the process was suspended.


class Halves:
    """Without `--time`, a line has the time at which it is read.

    Files are not read as they are written, so their clock runs only while `watch` keeps up with
    them. Else a stop or a backlog would end the waits of ids whose truths are already there.
    """

    def __init__(
        self,
        joiner: LabelJoiner,
        decoder: Decoder,
        doubts: Doubts,
        reading: ReadOptions,
        options: WatchOptions,
    ) -> None:
        self._joiner, self._decoder, self._doubts = joiner, decoder, doubts
        self._reading, self._has_files = reading, bool(options.files)
        clock, self._ticked_at = clock_of(joiner), time.monotonic()
        self._now = time.time() if clock is None else clock.timestamp()

    def tick(self, is_backlog: bool) -> None:
        if self._reading.time is None:
            passed, self._ticked_at = time.monotonic() - self._ticked_at, time.monotonic()
            step = 0 if is_backlog else min(passed, _LONGEST_TICK)
            self._now = self._now + step if self._has_files else max(self._now, time.time())
            self._joiner.advance(self._now)

    def take(self, chunk: Chunk) -> None:
        """Logs with one schema write null for the other half, so beside a truth it is no half."""
        has_truth = chunk.filled("true")
        has_output = ~has_truth | chunk.filled("score" if self._reading.score else "pred")
        predictions = _side(self._predictions, chunk, has_output)
        take_lines(self._joiner, predictions, _side(self._truths, chunk, has_truth))

    def _predictions(self, chunk: Chunk, rows: Ints) -> Side:
        decoder, outputs = self._decoder, self._decoder.outputs(chunk)
        if isinstance(outputs, Matrix) and self._reading.score:
            self._doubts.check_scores(outputs.values)
        values = self._named(outputs, bool(self._reading.score))
        ids, t = decoder.ids(chunk), self._times(chunk)
        return Side(rows, ids, values, t, decoder.keys(chunk), decoder.units(chunk))

    def _truths(self, chunk: Chunk, rows: Ints) -> Side:
        decoder, values = self._decoder, self._named(self._decoder.truths(chunk), False)
        ids, t = decoder.ids(chunk), self._times(chunk)
        return Side(rows, ids, values, t, decoder.weights(chunk))

    def _times(self, chunk: Chunk) -> object:
        times = self._decoder.times(chunk)
        return self._now if times is None else Exact(times.view(np.int64), np.zeros(len(times)))

    def _named(self, side: object, are_scores: bool) -> object:
        """Rows wait one by one, so each names its own classes, unless they are those declared."""
        if not isinstance(side, Matrix):
            return side
        values, classes = side
        if classes is None or (are_scores and classes == self._decoder.labels.classes):
            return values
        return [dict(zip(classes, row, strict=True)) for row in values.tolist()]


def _side(read: Callable[[Chunk, Ints], Side], chunk: Chunk, has_half: Array) -> Side | None:
    if not len(rows := np.flatnonzero(has_half)):
        return None
    try:
        return read(chunk if len(rows) == chunk.size else chunk.take(rows), rows)
    except ValueError as error:
        row = row_of(error)
        raise restated(error, row=None if row is None else int(rows[row])) from None
