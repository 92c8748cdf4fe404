"""Confidence intervals, for every family and every metric by name."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, cast

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label, plain
from streamavg._insight.jackknife import (
    Estimate,
    ends,
    ends_without_error,
    jackknife,
    read_level,
    without_each,
)
from streamavg._state.history import history_of
from streamavg._state.names import (
    METRICS,
    MetricName,
    NamedMetrics,
    named_value,
    positive_of,
    read_name,
)
from streamavg._state.snapshot import Snapshot

# What `reliable` needs. It never looks at the errors: it would pick out the unlucky streams.
FEWEST_FOLDS = 20
FEWEST_ROWS = 30  # without units
FEWEST_OF_A_CLASS = 10  # folds or, without units, rows
_HEAVIEST_FOLD = 0.2  # as a share of a class's weight

_COUNTS = ("n", "total_weight", "abstained")
_OF_EVERY_CLASS = ("balanced_accuracy", "f1_of_averages")


@dataclass(frozen=True)
class Interval:
    """The result of `interval()`: a metric, and how far its long-run value may lie from it.

    Attributes:
        value: The metric on the samples counted.
        low: The lower end.
        high: The upper end.
        reliable: Whether there are enough samples, or units, for the stated level to hold.

    >>> from streamavg import Counts
    >>> result = Counts.from_matrix([[45, 5], [5, 45]]).interval("accuracy")
    >>> result
    0.9000 [0.8256, 0.9448]
    >>> f"{result:.0%}", result.reliable
    ('90% [83%, 94%]', True)
    """

    value: float
    low: float
    high: float
    reliable: bool

    def __format__(self, spec: str) -> str:
        spec = spec or f".{digits_for(self.low, self.high)}f"
        text = f"{self.value:{spec}} [{self.low:{spec}}, {self.high:{spec}}]"
        return text if self.reliable else f"{text} (not reliable: too few samples)"

    def __repr__(self) -> str:
        return format(self)


def digits_for(low: float, high: float) -> int:
    """The decimals that show two figures of half an interval's width, and at least four."""
    half = (high - low) / 2
    return max(4, 1 - math.floor(math.log10(half))) if 0 < half < math.inf else 4


def needs_units(reason: str) -> RefusedValueError:
    return RefusedValueError(
        reason,
        "Count with units=True and, where rows come from one user, patient or image, give its id "
        "as unit=",
        about="needs_units",
    )


def averages_classes(name: MetricName) -> bool:
    """Whether every class has the same say in the metric, however small it is."""
    return name.average == "macro" or name.metric.method in _OF_EVERY_CLASS


class Intervals(NamedMetrics):
    """Gives `interval()` to a family's public class and to its snapshot.

    With units a family needs nothing more. It overrides the other methods, which are called on its
    snapshots, to offer intervals without units, or where it knows better what a metric rests on.
    """

    def interval(
        self,
        metric: str,
        average: str | None = None,
        *,
        level: float = 0.95,
        pos_label: Label = None,
    ) -> Interval:
        """Return a confidence `Interval` for the value that an endless stream would give.

        With `units=True` it takes any metric, and the units must be independent. Without, the rows
        must be independent and unweighted, and it takes the metrics of single labels and the
        binary `roc_auc` and `average_precision`.

        Args:
            metric: A whole name such as "accuracy" or "f1_macro", or the part before its average.
            average: The rest of the name, such as "macro".
            level: The share of streams whose interval holds the true value.
            pos_label: The class of "binary". By default the state's own if it has one, else 1.

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[940, 10], [10, 40]], ["ok", "fraud"])
        >>> counts.interval("recall_binary", pos_label="fraud")
        0.8000 [0.6696, 0.8876]
        """
        if average is not None and metric in METRICS and not METRICS[metric].averages:
            raise ValueError(f"{metric} has no average: leave out {average!r}")
        name = metric if average is None else f"{metric}_{average}"
        return intervals(self, [name], level, pos_label)[name]

    def _extent(self) -> tuple[int, float]:
        """The number of samples, and their weight."""
        return cast(_Counted, self).n, cast(_Counted, self).total_weight

    def _supports(self) -> Mapping[Label, float]:
        """Each class's weight as the truth."""
        return {row["class"]: cast(float, row["support"]) for row in cast(_Counted, self).rows()}

    def _bases(self, name: MetricName, positive: Label) -> Mapping[Label, float]:
        """The weight of each kind of sample that the metric needs enough of, such as each class."""
        if name.average == "binary":
            return {positive: self._supports().get(positive, 0.0)}
        if averages_classes(name):
            return self._supports()
        return {None: self._extent()[1]}

    def _closed_interval(self, name: MetricName, positive: Label, alpha: float) -> Interval | None:
        """An interval for independent rows by a formula of its own, if there is one."""
        return None

    def _row_jackknife(self, name: MetricName, positive: Label) -> Estimate:
        """The jackknife that leaves out one row at a time."""
        raise needs_units(f"these counts do not show how much {name.text} varies.")


class _Counted(Protocol):
    @property
    def n(self) -> int: ...
    @property
    def total_weight(self) -> float: ...
    def rows(self) -> Sequence[Mapping[str, Label]]: ...


def value_of(snapshot: object, name: MetricName, positive: Label) -> float:
    """A metric of some of the samples, which may lack the positive class. Its 0 / 0 is NaN."""
    fill = math.nan if name.average == "binary" else 0.0
    return named_value(cast(Intervals, snapshot), name, positive, fill, True)


def values_of(snapshots: Iterable[object], names: Sequence[MetricName], positive: Label) -> Floats:
    """A row for each name, with a value for each snapshot."""
    values = [[value_of(snapshot, name, positive) for name in names] for snapshot in snapshots]
    return np.array(values, np.float64).reshape(-1, len(names)).T


def read_metric(text: str) -> MetricName:
    name = read_name(text)
    if name.metric.method in _COUNTS:
        raise ValueError(f"{text} is a count, which has no error: name a metric, such as accuracy")
    return name


class Evidence(NamedTuple):
    """How much of the samples a metric rests on."""

    parts: float  # the folds, or without units the rows, that have a say in it
    rows: float  # the rows that do
    is_enough: bool
    scarce: float = 0.0  # the share of it that rests on classes with a sample or two


class Sample:
    """A snapshot as a random sample: of units, which lie in its folds, or else of rows."""

    def __init__(self, state: object, pos_label: Label) -> None:
        if not isinstance(state, Intervals):
            raise TypeError(
                "give an accumulator of labels, scores or entities, or its counts(), not "
                f"{type(state).__name__}. Of a Grouped, give total() or one group"
            )
        self.snapshot = cast(Intervals, cast(Snapshot, state).counts())
        self.pos_label = pos_label
        self.positive = positive_of(self.snapshot, None) if pos_label is None else plain(pos_label)
        history = history_of(self.snapshot)
        self.folds = history.folds
        if self.folds is None and history.flattened:
            raise needs_units(
                "these counts hold flattened rows, and the pixels or tokens of one row are not "
                "independent samples."
            )
        if self.folds is None and history.ids:
            raise needs_units("some of these counts were kept by unit, and some were not.")

    @property
    def n(self) -> int:
        return self.snapshot._extent()[0]

    @property
    def parts(self) -> list[Snapshot]:
        """The folds, in their order."""
        return cast(list[Snapshot], list((self.folds or {}).values()))

    def value(self, name: MetricName) -> float:
        """The metric as `metrics()` gives it, which refuses a wrong name or class."""
        return named_value(self.snapshot, name, self.pos_label, 0.0)

    def supports(self) -> Mapping[Label, float]:
        return self.snapshot._supports()

    def bases(self, name: MetricName) -> Mapping[Label, float]:
        return self.snapshot._bases(name, self.positive)

    def without_each_fold(self, names: Sequence[MetricName]) -> Floats:
        return values_of(without_each(self.parts), names, self.positive)

    def estimates(self, names: Sequence[MetricName]) -> list[Estimate]:
        if self.folds is None:
            return [self.snapshot._row_jackknife(name, self.positive) for name in names]
        values = values_of([self.snapshot], names, self.positive)[:, 0].tolist()
        return list(map(jackknife, values, self.without_each_fold(names)))

    def evidence(self, name: MetricName) -> Evidence:
        bases, weight = self.bases(name), self.snapshot._extent()[1]
        if not (bases and weight):
            return Evidence(0, 0, False)
        shared = len(bases) if averages_classes(name) else 1  # among how many its smallest is
        smallest = min(bases.values())
        rows = min(max(smallest * self.n / weight, 1) * shared, self.n)
        if self.folds is None:
            is_enough = self.n >= FEWEST_ROWS and smallest >= FEWEST_OF_A_CLASS
            return Evidence(rows, rows, is_enough, _scarce(list(bases.values())))
        each = [cast(Intervals, fold)._bases(name, self.positive) for fold in self.parts]
        table = np.array([[fold.get(key, 0.0) for key in bases] for fold in each])
        folds = (table > 0).sum(axis=0).tolist()
        fewest = min(folds)
        is_enough = len(each) >= FEWEST_FOLDS and fewest >= FEWEST_OF_A_CLASS
        if weight != self.n:  # a few heavy rows must not make up a class
            is_enough &= bool((table.max(axis=0) <= _HEAVIEST_FOLD * table.sum(axis=0)).all())
        return Evidence(min(max(fewest, 1) * shared, len(each)), rows, is_enough, _scarce(folds))


def _scarce(counts: Sequence[float]) -> float:
    return math.fsum(0.5**count for count in counts) / len(counts)


def intervals(
    state: object, names: Iterable[str], level: float = 0.95, pos_label: Label = None
) -> dict[str, Interval]:
    """The interval of each name. With units, several cost little more than one."""
    wanted, alpha = [read_metric(text) for text in names], read_level(level)
    sample, found = Sample(state, pos_label), dict[str, Interval]()
    values = {name.text: sample.value(name) for name in wanted}
    for name in wanted if sample.folds is None else ():
        if closed := sample.snapshot._closed_interval(name, sample.positive, alpha):
            found[name.text] = closed
    if left := [name for name in wanted if name.text not in found]:
        for name, estimate in zip(left, sample.estimates(left), strict=True):
            evidence = sample.evidence(name)
            found[name.text] = _interval(name, values[name.text], estimate, evidence, alpha)
    return {text: found[text] for text in values}


def _interval(
    name: MetricName, value: float, estimate: Estimate, evidence: Evidence, alpha: float
) -> Interval:
    lowest, highest, method = name.metric.lowest, name.metric.highest, name.metric.method
    if estimate.error == math.inf or not evidence.parts:
        return Interval(value, lowest, highest, False)
    if estimate.error:
        low, high = ends(estimate, alpha, lowest, highest)
    elif highest == 1:
        low, high = ends_without_error(value, evidence.parts, alpha, lowest, highest)
    else:
        low, high = lowest, highest
    if method in ("roc_auc", "average_precision"):  # a badly ranked sample may be yet to come
        low = min(low, value * (1 - 1.5 / evidence.rows))
    elif method == "calibration_error":  # noise alone leaves a gap in each of its ten bins
        low -= math.sqrt(10 * 2 / math.pi) * estimate.error
    reliable = evidence.is_enough and abs(estimate.bias) <= estimate.error
    return Interval(value, max(lowest, min(low, value)), max(high, value), reliable)
