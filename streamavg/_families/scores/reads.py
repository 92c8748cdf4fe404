"""The metrics that `ScoreAccumulator` and `ScoreCounts` share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Concatenate, Literal, ParamSpec, TypeAlias, TypeVar, overload

from streamavg._display.report import Report
from streamavg._display.text import counted
from streamavg._families.labels.counts import Counts
from streamavg._families.scores import decisions, probabilities, ranked, report, thresholds
from streamavg._families.scores.bounded import Bounded
from streamavg._families.scores.intervals import ScoreIntervals
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.arrays import Floats
from streamavg._inputs.labels import Label

Labels: TypeAlias = Iterable[Label] | None
Curve: TypeAlias = tuple[Floats, Floats, Floats]
Threshold: TypeAlias = float | Mapping[Label, float] | None
Average: TypeAlias = Literal["macro", "micro", "weighted", "binary"]
_T = TypeVar("_T")
_P = ParamSpec("_P")


class ScoreReads(ScoreIntervals):
    def _read(
        self, read: Callable[Concatenate[ScoreView, _P], _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> _T:
        """Call `read(view, *args)`, while nothing changes what the view reads."""
        raise NotImplementedError

    @property
    def classes(self) -> list[Label]:
        """The classes that occur as a truth or with scores: in declared order, else sorted."""
        return self._read(lambda view: list(view.classes))

    @property
    def total_weight(self) -> float:
        """The sum of the samples' weights."""
        return self._read(lambda view: float(view.weight))

    @overload
    def roc_auc(
        self, average: Average, *, labels: Labels = None, pos_label: Label = None
    ) -> Bounded: ...
    @overload
    def roc_auc(
        self, average: None, *, labels: Labels = None, pos_label: Label = None
    ) -> dict[Label, Bounded]: ...
    def roc_auc(
        self, average: Average | None, *, labels: Labels = None, pos_label: Label = None
    ) -> Bounded | dict[Label, Bounded]:
        """The area under the ROC curve: how often a positive scores above a negative.

        Each class is scored against the rest, and a tie counts half. A class with no positives or
        no negatives reads NaN, which averages leave out.

        Args:
            average: "binary" for `pos_label` alone, "macro" for the mean of the classes,
                "weighted" for their mean by support, "micro" for all their scores ranked together,
                or None for a dict by class. With one column of scores, each gives its value.
            labels: The classes to use. By default all, and in an average all but the background.
            pos_label: The class of "binary". By default the state's own if it has one, else 1.

        Returns:
            A `Bounded`: a float whose `.low` and `.high` hold scikit-learn's value between them.
            They are no confidence interval: `interval` gives that.

        >>> from streamavg import ScoreAccumulator
        >>> acc = ScoreAccumulator()
        >>> acc.update_many([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
        >>> auc = acc.roc_auc("binary")
        >>> auc, auc.low, auc.high
        (0.75, 0.75, 0.75)
        """
        return self._read(ranked.averaged, "roc_auc", average, labels, pos_label)

    @overload
    def average_precision(
        self, average: Average, *, labels: Labels = None, pos_label: Label = None
    ) -> Bounded: ...
    @overload
    def average_precision(
        self, average: None, *, labels: Labels = None, pos_label: Label = None
    ) -> dict[Label, Bounded]: ...
    def average_precision(
        self, average: Average | None, *, labels: Labels = None, pos_label: Label = None
    ) -> Bounded | dict[Label, Bounded]:
        """The mean, over a class's positives, of the precision with the threshold at its score.

        A class with no positives reads NaN, which averages leave out.

        Args:
            average, labels, pos_label: As in `roc_auc`.

        Returns:
            A `Bounded`, or a dict of them for `average=None`.
        """
        return self._read(ranked.averaged, "average_precision", average, labels, pos_label)

    def roc_curve(self, pos_label: Label = None) -> Curve:
        """Return the false positive rates, true positive rates and thresholds, highest first.

        They are scikit-learn's with `drop_intermediate=False`. Once scores share bins, there is a
        point for each bin, and each lies on the exact curve.

        Args:
            pos_label: The class. By default the state's own if it has one, else 1.
        """
        return self._read(ranked.roc_curve, pos_label)

    def pr_curve(self, pos_label: Label = None) -> Curve:
        """Return the precisions, recalls and thresholds, lowest threshold first.

        As in scikit-learn's `precision_recall_curve`, the last point, (1, 0), has no threshold.

        Args:
            pos_label: The class. By default the state's own if it has one, else 1.
        """
        return self._read(ranked.pr_curve, pos_label)

    def at(self, threshold: Threshold = None) -> Counts:
        """Return the `Counts` of the decisions, for precision, recall, F1 and the rest.

        Args:
            threshold: A score at or above it is positive. A dict gives one for each class. With
                several columns, each class is then a binary task of its own. With no threshold,
                the first maximum of each row wins. Once scores share bins, a threshold in [0, 1]
                of up to three decimals is still exact. Another moves down to a bin's edge if that
                changes at most 0.5% of a class's positives and negatives, and else is refused.

        Returns:
            `Counts` with the state's positive class. If one column of scores has had only
            positives, and the other class is not declared, that class is named after the positive
            one, as in "not fraud".

        >>> from streamavg import ScoreAccumulator
        >>> acc = ScoreAccumulator()
        >>> acc.update_many([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
        >>> acc.at(0.5).recall("binary"), acc.at(0.3).recall("binary")
        (0.5, 1.0)
        """
        return self._at(threshold)

    def _at(self, threshold: Threshold) -> Counts:
        return self._read(decisions.at, threshold)

    def best_threshold(
        self,
        metric: str = "f1",
        *,
        pos_label: Label = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        min_specificity: float | None = None,
        costs: tuple[float, float] | None = None,
    ) -> float:
        """Return the threshold at which one class's metric is best: the highest, if several are.

        It is a bin's edge, so `at` and the raw scores both give exactly that best value.

        Args:
            metric: "f1", "precision", "recall", "jaccard", "specificity", "npv", "accuracy",
                "balanced_accuracy", "mcc" or "kappa", of that class against the rest.
            pos_label: The class. By default the state's own if it has one, else 1.
            min_precision, min_recall, min_specificity: Take only thresholds that reach these. If
                none does, the call is refused.
            costs: What a false positive and a false negative cost. In place of `metric`, the least
                cost is then best. That is at infinity, if nothing is worth calling positive.

        >>> from streamavg import ScoreAccumulator
        >>> acc = ScoreAccumulator()
        >>> acc.update_many([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
        >>> acc.best_threshold(), acc.best_threshold("recall", min_precision=0.9)
        (0.35, 0.8)
        """
        least = {"precision": min_precision, "recall": min_recall, "specificity": min_specificity}
        return self._read(thresholds.best_threshold, metric, pos_label, least, costs)

    def log_loss(self) -> float:
        """The mean of -ln(the truth's probability), which is first clipped to [eps, 1 - eps].

        In multilabel it is the mean over all the yes-or-no decisions. With no samples it is NaN.
        It is refused for logits.
        """
        return self._read(probabilities.log_loss)

    def brier(self) -> float:
        """The mean squared error of the probabilities: up to 1 for two classes, and 2 for more.

        In multilabel it is the mean over all the yes-or-no decisions. With no samples it is NaN.
        It is refused for logits.
        """
        return self._read(probabilities.brier)

    def top_k_accuracy(self, k: int) -> float:
        """The share of samples whose truth is among the `k` classes with the highest scores.

        Among equal scores the label that sorts last comes first, as in scikit-learn. In a dict, a
        truth with the score 0 is always a miss.
        """
        return self._read(ranked.top_k_accuracy, k)

    def calibration_error(self, bins: int = 10) -> float:
        """The expected calibration error: the mean gap in `calibration_curve`, by weight.

        Args:
            bins: As in `calibration_curve`.
        """
        return self._read(probabilities.calibration_error, bins)

    def calibration_curve(self, bins: int = 10) -> tuple[Floats, Floats]:
        """Return the share of positives, and the mean score, in each bin that has samples.

        With one column the scores are the positive class's. Otherwise they are each sample's
        highest, and a positive is a sample for which that class is true.

        Args:
            bins: How many equal parts of [0, 1] there are. Each is closed on the right.
        """
        return self._read(probabilities.calibration, bins)[:2]

    def rows(self) -> list[dict[str, object]]:
        """Return a dict for each class: `class`, `support`, `roc_auc` and `average_precision`."""
        return self._read(_rows)

    def report(
        self,
        *,
        labels: Labels = None,
        metrics: Iterable[str] | None = None,
        target_names: Mapping[Label, str] | Iterable[str] | None = None,
    ) -> Report:
        """Return a `Report`, which prints each class's ROC AUC and average precision.

        Args:
            labels: The classes to show and to average. By default, all.
            metrics: The columns, from "roc_auc" and "average_precision".
            target_names: The name to show for each label.
        """
        return self._read(report.report, labels, metrics, target_names)

    def _size(self) -> str:
        n, classes = self._read(lambda view: (view.table.n, len(view.classes)))
        return f"{counted(n, 'sample')}, {counted(classes, 'class')}"


def _rows(view: ScoreView) -> list[dict[str, object]]:
    return [
        {"class": label, "support": (float if view.is_weighted else int)(view.support(label))}
        | {metric: float(ranked.of_class(view, metric, label)) for metric in report.COLUMNS}
        for label in view.select(None)
    ]
