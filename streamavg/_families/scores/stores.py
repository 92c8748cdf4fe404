"""The compiled tables, each of which is both a `Store` and its own `State`."""

from typing import Self

import numpy as np

from streamavg._core.commit import Plan, commit
from streamavg._families.scores import codec
from streamavg._families.scores.batches import Samples, marks_of, truths_of
from streamavg._families.scores.store import LastScoreTable, ScoreTable
from streamavg._inputs.arrays import Floats, contiguous
from streamavg._inputs.batch import Batch
from streamavg._inputs.multilabel import Indicators
from streamavg._inputs.times import Instant, needless_time
from streamavg._storage.document import Document, Style


class ScoreStore(ScoreTable):
    """The store under `Within` and `Fading`, and in a snapshot."""

    __slots__ = ()

    def plan(self, batch: Batch, factors: Floats | None = None) -> Plan:
        true, pred, weights = batch.true, batch.pred, batch.weights
        if not len(batch):
            return Plan()
        if isinstance(pred, Samples):
            return self.plan_samples(truths_of(true), pred.scores, weights, factors, batch.rows)
        if isinstance(true, Indicators):
            truths, labels = marks_of(true), None
        else:
            kind = np.uint8 if true.values.dtype == np.uint8 else np.int64
            truths, labels = contiguous(true.values, kind), true.labels
        scores, names = pred
        return self.plan_matrix(truths, labels, scores, names, weights, factors, batch.rows)

    def copy(self) -> Self:
        result = type(self)(self.settings, self.is_faded)
        result.copy_from(self)
        return result

    def scaled(self, factor: float) -> Self:
        result = self.copy()
        result.scale(factor)
        return result

    def write(self, style: Style) -> Document:
        return codec.write_table(self, style)

    def load(self, document: Document, style: Style) -> None:
        codec.load_table(self, document, style)


class WholeStream(ScoreStore):
    """The state with no window."""

    __slots__ = ()
    late = 0
    now = expires_at = None

    @property
    def store(self) -> Self:
        return self

    def update(self, y_true: object, score: object, w: object, t: object) -> None:
        commit(self.plan_one(y_true, score, w, t))

    def plan_one(self, y_true: object, score: object, w: object, t: object = None) -> Plan:
        if t is not None:
            raise needless_time()
        return super().plan_one(y_true, score, w)

    def advance(self, now: Instant) -> None:
        raise needless_time()


class LastScores(WholeStream, LastScoreTable):
    """The state under `Last`."""

    __slots__ = ()

    def write(self, style: Style) -> Document:
        return codec.write_last(self, style)

    def load(self, document: Document, style: Style) -> None:
        codec.load_last(self, document, style)
