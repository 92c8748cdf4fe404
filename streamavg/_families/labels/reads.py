"""The metrics and reports that `Accumulator` and `Counts` share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar, Unpack, cast, overload

from streamavg._display.report import Report
from streamavg._families.labels import formulas, matrix
from streamavg._families.labels.breakdown import Breakdown
from streamavg._families.labels.explain import Explanation, explain
from streamavg._families.labels.formulas import Ratio, read_zero_division
from streamavg._families.labels.intervals import LabelIntervals
from streamavg._families.labels.report import report
from streamavg._families.labels.view import CountsView
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import Label
from streamavg._state.names import METRICS, MetricName

Average: TypeAlias = Literal["macro", "micro", "weighted", "binary", "samples"]
Value: TypeAlias = float | dict[Label, float]
Labels: TypeAlias = Iterable[Label] | None


class Options(TypedDict, total=False):
    labels: Labels
    pos_label: Label
    zero_division: float


class PerClassMetric(Protocol):
    @overload
    def __call__(self, average: Average, **options: Unpack[Options]) -> float: ...
    @overload
    def __call__(self, average: None, **options: Unpack[Options]) -> dict[Label, float]: ...


_Method = TypeVar("_Method", bound=Callable[..., object])

_ARGUMENTS = """Args:
            average: How the classes' values become one number.
                "macro": their mean, so that every class counts the same.
                "micro": the formula on their summed counts, so that every sample counts the same.
                "weighted": their mean, weighted by support.
                "binary": the value of the class `pos_label` alone.
                "samples": in multilabel, the mean of each sample's value.
                None: no average, but a `{label: value}` dict.
            labels: The classes to average. By default, those that occur as truth or prediction,
                but for the background.
            pos_label: The class of "binary". By default 1 or, in the counts of scores, their
                positive class.
            zero_division: The value of 0 / 0: 0.0, 1.0, or NaN to leave it out of averages.

        Returns:
            A float from 0 to 1 or, for `average=None`, a dict of them."""


def _with_arguments(method: _Method) -> _Method:
    """Write the arguments that the per-class metrics share into a method's docstring."""
    method.__doc__ = method.__doc__ and method.__doc__.replace("{arguments}", _ARGUMENTS)
    return method


def per_class(method: Callable[..., Value]) -> PerClassMetric:
    """Mark a per-class metric, so that a type checker knows what each average returns."""
    return cast(PerClassMetric, _with_arguments(method))


class Reads(LabelIntervals):
    """The metrics of confusion counts. A subclass gives `_view`."""

    def _view(self, cells: bool = False) -> CountsView:
        """The counts now. `cells` also asks for the part that is costly to copy.

        That is the weight of each (true, predicted) pair or, in multilabel, of each (tp, fp, fn)
        that a sample has had.
        """
        raise NotImplementedError

    def _of_samples(self, name: str) -> float:
        return self._view().of_samples(name)

    def _positive(self) -> Label:
        return self._view().default_positive()

    def _average(
        self,
        ratio: Ratio,
        average: str | None,
        labels: Labels,
        pos_label: Label,
        zero_division: float,
    ) -> Value:
        fill, view = read_zero_division(zero_division), self._view(average == "samples")
        if average is not None:
            return view.average(ratio, average, labels, fill, pos_label)
        tasks = view.select(labels)
        return dict(zip(tasks.labels, view.each(ratio, tasks, fill).tolist(), strict=True))

    def _has_meaning(self, name: MetricName) -> bool:
        view, method = self._view(), name.metric.method
        if name.metric.needs == "scores":
            return False
        if method in formulas.RATIOS:
            needs_fn = formulas.RATIOS[method].fn or name.average == "weighted"
            return view.all.fn is not None or not needs_fn
        return view.store is not None and (not view.multilabel or method in ("n", "accuracy"))

    def _source(self, name: MetricName) -> "Reads":
        if name.metric.needs == "scores":
            raise ValueError(
                f"{name.text} needs scores, and only predicted labels were counted: "
                "count the scores in a ScoreAccumulator"
            )
        return self

    @property
    def classes(self) -> list[Label]:
        """The classes that occur as truth or prediction, in the order of every result.

        That is the declared order if there is one, else sorted: numbers, then text, then the rest.
        """
        return list(self._view().ordered.labels)

    @per_class
    def precision(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return TP / (TP + FP): how much of what was predicted as a class is that class.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> counts.precision("binary", pos_label="cat")
        0.6
        """
        return self._average(formulas.PRECISION, average, labels, pos_label, zero_division)

    @per_class
    def recall(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return TP / (TP + FN): how much of a class was found.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> counts.recall(None), counts.recall("macro")
        ({'cat': 0.75, 'dog': 0.5}, 0.625)
        """
        return self._average(formulas.RECALL, average, labels, pos_label, zero_division)

    @per_class
    def f1(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return 2 TP / (2 TP + FP + FN): the harmonic mean of precision and recall.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> round(counts.f1("macro"), 3), counts.f1("micro")
        (0.619, 0.625)
        """
        return self._average(formulas.F1, average, labels, pos_label, zero_division)

    @overload
    def fbeta(self, average: Average, *, beta: float, **options: Unpack[Options]) -> float: ...
    @overload
    def fbeta(
        self, average: None, *, beta: float, **options: Unpack[Options]
    ) -> dict[Label, float]: ...
    @_with_arguments
    def fbeta(
        self,
        average: Average | None,
        *,
        beta: float,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return F-beta: like F1, with recall `beta` times as important as precision.

        `beta=0` gives precision, and `beta=1` gives F1.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> round(counts.fbeta("binary", beta=2, pos_label="cat"), 3)
        0.714
        """
        return self._average(formulas.fbeta(beta), average, labels, pos_label, zero_division)

    @per_class
    def jaccard(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return TP / (TP + FP + FN): intersection over union. Its macro average is mean IoU.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> counts.jaccard(None)
        {'cat': 0.5, 'dog': 0.4}
        """
        return self._average(formulas.JACCARD, average, labels, pos_label, zero_division)

    @per_class
    def specificity(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return TN / (TN + FP): how much of the other classes was kept out of a class.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> counts.specificity(None)
        {'cat': 0.5, 'dog': 0.75}
        """
        return self._average(formulas.SPECIFICITY, average, labels, pos_label, zero_division)

    @per_class
    def ovr_accuracy(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return (TP + TN) / all: the accuracy of telling a class from all the others.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> counts.ovr_accuracy("macro")
        0.625
        """
        return self._average(formulas.OVR_ACCURACY, average, labels, pos_label, zero_division)

    @per_class
    def npv(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return TN / (TN + FN): how much of what was not predicted as a class is indeed another.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> counts.npv("binary", pos_label="dog")
        0.6
        """
        return self._average(formulas.NPV, average, labels, pos_label, zero_division)

    @per_class
    def fpr(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return FP / (FP + TN): the false-positive rate, which is 1 - specificity.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> counts.fpr(None)
        {'cat': 0.5, 'dog': 0.25}
        """
        return self._average(formulas.FPR, average, labels, pos_label, zero_division)

    @per_class
    def selection_rate(
        self,
        average: Average | None,
        *,
        labels: Labels = None,
        pos_label: Label = None,
        zero_division: float = 0.0,
    ) -> Value:
        """Return (TP + FP) / all: how often a class is predicted, rightly or not.

        {arguments}

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"])  # rows are true
        >>> counts.selection_rate(None)
        {'cat': 0.625, 'dog': 0.375}
        """
        return self._average(formulas.SELECTION_RATE, average, labels, pos_label, zero_division)

    def accuracy(self) -> float:
        """Return the share of samples that are right, by weight, or 0.0 if there are none.

        An abstention is wrong. A multilabel sample is right only if all of its labels are.

        >>> from streamavg import Counts
        >>> Counts.from_matrix([[3, 1], [2, 2]]).accuracy()
        0.625
        """
        return self._of_samples("accuracy")

    def balanced_accuracy(self) -> float:
        """Return the mean recall of the classes that occur as truth. Not for multilabel.

        Unlike `recall("macro")`, it leaves out a class that is only ever predicted.
        """
        return self._of_samples("balanced_accuracy")

    def mcc(self) -> float:
        """Return Matthews' correlation of truth and prediction, for any number of classes.

        It is 1 for a perfect model, near 0 for guessing, and at least -1. It is 0.0 if either
        side has only one class. Not for multilabel.
        """
        return self._of_samples("mcc")

    def kappa(
        self,
        *,
        baseline: Literal["chance", "majority"] = "chance",
        weights: Literal["linear", "quadratic"] | None = None,
    ) -> float:
        """Return the share of a baseline's mistakes that the model avoids, or 0.0 if it has none.

        Args:
            baseline: "chance" gives Cohen's kappa. "majority" compares with always naming the
                largest class, and is negative for a model that does worse than that.
            weights: For ordered classes, a mistake costs its distance ("linear") or the square of
                that ("quadratic"). Distances are in steps along the declared classes, else along
                those that occur, sorted. An abstention is as far off as the scale allows.

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[85, 5], [7, 3]])
        >>> round(counts.kappa(), 3), counts.kappa(baseline="majority")
        (0.268, -0.2)
        """
        if weights is not None:
            if baseline != "chance":
                raise ValueError("weights are for Cohen's kappa: leave out baseline or weights")
            return matrix.weighted_kappa(self._view(cells=True), weights)
        if baseline == "chance":
            return self._of_samples("kappa")
        if baseline != "majority":
            raise ValueError(f"baseline must be 'chance' or 'majority', not {baseline!r}")
        view = self._view()
        view.require_samples("kappa", multilabel=False)
        return formulas.majority_kappa(view.all.support(), view.totals.wrong)

    def hamming_loss(self) -> float:
        """Return the share of samples that are wrong or, in multilabel, of yes-or-no decisions.

        A multilabel sample has one decision for each class that is declared or has been seen.
        """
        view = self._view()
        view.require_samples("hamming_loss")
        wrong, decisions = view.totals.wrong, view.totals.weight
        if view.multilabel:
            wrong = formulas.total(view.all.fp + view.all.need("fn", "hamming_loss"))
            decisions = decisions * view.width - formulas.total(view.unknown)
        return wrong / decisions if decisions else 0.0

    def f1_of_averages(self) -> float:
        """Return the harmonic mean of macro precision and macro recall.

        Some texts call this macro-F1. It is never below `f1("macro")`, the mean of the classes' F1.
        """
        view = self._view()
        return formulas.harmonic_mean(
            view.average(formulas.PRECISION, "macro", None, 0.0),
            view.average(formulas.RECALL, "macro", None, 0.0),
        )

    def confusion_matrix(
        self, *, labels: Labels = None, normalize: Literal["true", "pred", "all"] | None = None
    ) -> Array:
        """Return the confusion matrix as an array, with true classes as rows.

        It needs single labels, and `confusion=True`. Abstentions have no column.

        Args:
            labels: The classes of the rows and columns, in order. By default, `classes`.
            normalize: Divide by the sum of each row ("true"), of each column ("pred") or of
                everything ("all"). Sums over a row or over everything include abstentions.

        >>> from streamavg import Accumulator
        >>> acc = Accumulator()
        >>> acc.update_many(["cat", "cat", "dog"], ["cat", "dog", "dog"])
        >>> acc.confusion_matrix().tolist()
        [[1, 1], [0, 1]]
        """
        return matrix.confusion_matrix(self._view(cells=True), labels, normalize)

    def confusions(self, top: int | None = 10) -> list[tuple[Label, Label, float]]:
        """Return the commonest mistakes as `(true, predicted, weight)`, the heaviest first.

        Args:
            top: How many to return, or None for all.

        >>> from streamavg import Counts
        >>> Counts.from_matrix([[3, 1], [2, 2]], ["cat", "dog"]).confusions()
        [('dog', 'cat', 2), ('cat', 'dog', 1)]
        """
        return matrix.confusions(self._view(cells=True), top)

    def rows(self) -> list[dict[str, Any]]:
        """Return one dict for each class, ready for a data frame or a CSV writer.

        The keys are class, support, tp, fp, fn, precision, recall, f1 and jaccard. 0 / 0 is 0.

        >>> from streamavg import Counts
        >>> row = Counts(["cat"], tp=[3], fp=[1], fn=[0]).rows()[0]
        >>> row["class"], row["support"], row["precision"]
        ('cat', 3, 0.75)
        """
        view = self._view(cells=True)
        tasks, number = view.ordered, int if view.is_whole() else float
        sizes = {"support": tasks.support("rows"), "tp": tasks.tp, "fp": tasks.fp}
        sizes["fn"] = tasks.need("fn", "rows")
        columns = {"class": tasks.labels}
        columns |= {key: values.astype(number).tolist() for key, values in sizes.items()}
        columns |= {
            key: view.each(ratio, tasks, 0.0).tolist()
            for key, ratio in formulas.RATIOS.items()
            if METRICS[key].by_default
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def report(
        self,
        *,
        labels: Labels = None,
        zero_division: float = 0.0,
        metrics: Iterable[str] | None = None,
        target_names: Mapping[Label, str] | Iterable[str] | None = None,
    ) -> Report:
        """Return a `Report`, which prints each class's metrics and support, and their averages.

        Args:
            labels: The classes to show and to average, in order. By default, those that occur.
            zero_division: The value of 0 / 0: 0.0, 1.0, or NaN to leave it out of averages.
            metrics: The columns, from the metrics that take an average, such as "jaccard" or
                "fpr". By default, "precision", "recall" and "f1".
            target_names: A `{label: name}` dict of names to show. A list must have one name for
                each of `labels`, else of the declared classes, else of the classes that occur.

        >>> from streamavg import Counts
        >>> counts = Counts.from_matrix([[8, 2], [0, 10]])
        >>> counts.report(metrics=["jaccard"], target_names={0: "road"}).to_dict()["road"]
        {'jaccard': 0.8, 'support': 10.0}
        """
        fill = read_zero_division(zero_division)
        return report(self._view(cells=True), fill, labels, metrics, target_names)

    def explain(
        self,
        metric: Literal["precision", "recall", "f1"] = "f1",
        *,
        labels: Labels = None,
        zero_division: float = 0.0,
    ) -> Explanation:
        """Return an `Explanation`, which prints why macro and micro differ, and names the classes.

        Args:
            metric: "precision", "recall" or "f1".
            labels: The classes to average. By default, those that occur, but for the background.
            zero_division: The value of 0 / 0: 0.0, 1.0, or NaN to leave it out of averages.

        >>> from streamavg import Counts
        >>> why = Counts.from_matrix([[90, 0], [8, 2]], ["ok", "fraud"]).explain("recall")
        >>> print(why)  # doctest: +ELLIPSIS
        Micro recall (0.920) is 0.320 above macro recall (0.600).
        The small classes do worse: ...
        >>> list(why.shares)
        ['fraud', 'ok']
        """
        fill = read_zero_division(zero_division)
        return explain(Breakdown(self._view(cells=True), metric, labels, fill))


def view_of(state: Reads, cells: bool = False) -> CountsView:
    """The counts that a state's or a snapshot's metrics are read from."""
    return state._view(cells)


def average_of(state: Reads, ratio: Ratio, average: str, pos_label: Label) -> float:
    """An average of any ratio, over all the classes, with 0 / 0 as 0."""
    return cast(float, state._average(ratio, average, None, pos_label, 0.0))
