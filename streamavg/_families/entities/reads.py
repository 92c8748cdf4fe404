"""The metrics of labels, less those that need true negatives, which entities do not have."""

from collections.abc import Iterable
from typing import NoReturn

from streamavg._families.labels.formulas import BinaryCounts, Ratio
from streamavg._families.labels.reads import Reads
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label
from streamavg._insight.intervals import Intervals
from streamavg._state.names import MetricName


def _refuse(metric: str) -> NoReturn:
    raise ValueError(
        f"{metric} has no meaning for entities, which have no true negatives and no scores: read "
        "precision, recall or f1, with the average micro, macro or weighted"
    )


class EntityView(CountsView):
    """Each type as a binary task of its own."""

    item = "mention"

    def __init__(self, sentences: CountsView) -> None:
        super().__init__(sentences.ordered._replace(tn=None))

    def require_samples(self, purpose: str, multilabel: bool = True) -> NoReturn:
        _refuse(purpose)

    def each(self, ratio: Ratio, tasks: BinaryCounts, zero_division: float) -> Floats:
        if ratio.name not in ("precision", "recall", "f1", "fbeta", "jaccard"):
            _refuse(ratio.name)
        return super().each(ratio, tasks, zero_division)

    def average(
        self,
        ratio: Ratio,
        average: str,
        labels: Iterable[Label] | None,
        zero_division: float,
        pos_label: Label = None,
    ) -> float:
        if average == "samples":
            _refuse('the average "samples"')
        self.each(ratio, self.all, zero_division)  # for its refusal
        return super().average(ratio, average, labels, zero_division, pos_label)


class EntityReads(Reads):
    """What `EntityAccumulator` and `EntityCounts` share. A subclass gives an `EntityView`."""

    # Entities of one sentence are not independent, so an interval needs units.
    _closed_interval = Intervals._closed_interval
    _row_jackknife = Intervals._row_jackknife

    def _has_meaning(self, name: MetricName) -> bool:
        return name.metric.needs == "samples" or super()._has_meaning(name)

    def _source(self, name: MetricName) -> Reads:
        if name.metric.needs == "scores" or name.metric.method == "abstained":
            _refuse(name.text)
        return self
