"""The one table of metrics, and the names by which calls, plots, adapters and gates ask for them.

A name is a method's, then its average: `f1_macro` stands for `state.f1("macro")`.
"""

import math
import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, cast

from streamavg._inputs.labels import Label, quoted

SCORE_AVERAGES = ("macro", "micro", "weighted", "binary")
LABEL_AVERAGES = (*SCORE_AVERAGES, "samples")


class Metric(NamedTuple):
    """A row of the table."""

    method: str  # the method or property that gives the value
    needs: Literal["labels", "scores", "samples"]  # what the state must have counted
    averages: tuple[str, ...] = ()
    by_default: bool = False  # whether `metrics()` gives it when no names are asked for
    higher_is_better: bool | None = True  # None for a count or a rate that is neither
    lowest: float = 0.0
    highest: float = 1.0


METRICS = {
    metric.method: metric
    for metric in (
        Metric("n", "samples", by_default=True, higher_is_better=None, highest=math.inf),
        Metric("total_weight", "samples", higher_is_better=None, highest=math.inf),
        Metric("abstained", "labels", higher_is_better=False, highest=math.inf),
        Metric("accuracy", "labels", by_default=True),
        Metric("balanced_accuracy", "labels", by_default=True),
        Metric("mcc", "labels", by_default=True, lowest=-1.0),
        Metric("kappa", "labels", by_default=True, lowest=-1.0),
        Metric("kappa_linear", "labels", lowest=-1.0),
        Metric("kappa_quadratic", "labels", lowest=-1.0),
        Metric("hamming_loss", "labels", higher_is_better=False),
        Metric("f1_of_averages", "labels"),
        Metric("precision", "labels", LABEL_AVERAGES, by_default=True),
        Metric("recall", "labels", LABEL_AVERAGES, by_default=True),
        Metric("f1", "labels", LABEL_AVERAGES, by_default=True),
        Metric("jaccard", "labels", LABEL_AVERAGES, by_default=True),
        Metric("specificity", "labels", LABEL_AVERAGES),
        Metric("ovr_accuracy", "labels", LABEL_AVERAGES),
        Metric("npv", "labels", LABEL_AVERAGES),
        Metric("fpr", "labels", LABEL_AVERAGES, higher_is_better=False),
        Metric("selection_rate", "labels", LABEL_AVERAGES, higher_is_better=None),
        Metric("roc_auc", "scores", SCORE_AVERAGES, by_default=True),
        Metric("average_precision", "scores", SCORE_AVERAGES, by_default=True),
        Metric("log_loss", "scores", by_default=True, higher_is_better=False, highest=math.inf),
        Metric("brier", "scores", by_default=True, higher_is_better=False, highest=2.0),
        Metric("calibration_error", "scores", higher_is_better=False),
        Metric("top_k_accuracy", "scores"),
    )
}


class MetricName(NamedTuple):
    """A name that the table knows, taken apart."""

    text: str
    metric: Metric
    average: str | None = None
    k: int | None = None  # of top-k accuracy


def _names_of(metric: Metric) -> list[MetricName]:
    if metric.method == "top_k_accuracy":
        return [MetricName("top_5_accuracy", metric, k=5)]  # `read_name` takes any k
    averaged = [MetricName(f"{metric.method}_{each}", metric, each) for each in metric.averages]
    return averaged or [MetricName(metric.method, metric)]


NAMES = {name.text: name for metric in METRICS.values() for name in _names_of(metric)}

# What papers and other libraries call them. These only guide the hint in a refusal.
_ALSO_CALLED = {
    "acc": "accuracy",
    "ap|aupr|auprc|auc_?pr|pr_?auc": "average_precision",
    "auroc|auc_?roc|(roc_)?auc": "roc_auc",
    "dice|dsc|f_?measure|f_?score|f1_?score": "f1",
    "ece": "calibration_error",
    "exact_match|subset_accuracy": "accuracy",
    "fall_?out|false_positive_rate": "fpr",
    "iou": "jaccard",
    "lwk|linear_(weighted_)?kappa": "kappa_linear",
    "map": "average_precision_macro",
    "matthews": "mcc",
    "miou|mean_iou": "jaccard_macro",
    "negative_predictive_value": "npv",
    "logloss|nll|(cross_)?entropy": "log_loss",
    "ppv|prec|positive_predictive_value": "precision",
    "qwk|quadratic_(weighted_)?kappa": "kappa_quadratic",
    "sensitivity|tpr|true_positive_rate": "recall",
    "spec|tnr|true_negative_rate": "specificity",
}

# Metrics that have no name, and whose nearest name would give another number.
_UNNAMED = {
    "f_?beta|f_?(0_?5|[2-9])": "F-beta has no name, since it needs its beta: call fbeta()",
    "fnr|miss_rate|false_negative_rate": "it is 1 minus recall, such as 'recall_binary'",
    "fdr|false_discovery_rate": "it is 1 minus precision, such as 'precision_binary'",
    "error(_rate)?$|zero_one_loss": "it is 1 minus 'accuracy'",
    "weighted_kappa|kappa_weighted": "write 'kappa_linear' or 'kappa_quadratic'",
}


def read_name(text: str) -> MetricName:
    """Look a name up, or refuse it with the nearest right one.

    >>> name = read_name("f1_macro")
    >>> name.metric.method, name.average, name.metric.higher_is_better
    ('f1', 'macro', True)
    >>> read_name("macro-F1")
    Traceback (most recent call last):
    ValueError: there is no metric named 'macro-F1': did you mean 'f1_macro'?
    """
    if not isinstance(text, str):
        raise TypeError(f"a metric's name is text, such as 'f1_macro', not {text!r}")
    if text in NAMES:
        return NAMES[text]
    if top := re.fullmatch("top_([1-9][0-9]{0,8})_accuracy", text):
        return MetricName(text, METRICS["top_k_accuracy"], k=int(top[1]))
    if text in METRICS and METRICS[text].averages:
        *others, last = (repr(name.text) for name in _names_of(METRICS[text]))
        raise ValueError(f"{text!r} needs an average: write {', '.join(others)} or {last}")
    raise ValueError(f"there is no metric named {quoted(text)}: {_hint(text)}")


def read_names(names: str | Iterable[str]) -> list[MetricName]:
    """Look up one name, or several."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [read_name(names)]
    return [read_name(text) for text in names]


def _hint(text: str) -> str:
    """What to write in place of a name that the table lacks."""
    text = re.sub("(?<=[a-z]{2})(?=[A-Z])", "_", text[:100]).lower()
    if top := re.search("top[^a-z0-9]?([1-9][0-9]{0,8})", text):
        return f"did you mean 'top_{top[1]}_accuracy'?"
    words = "_".join(re.findall("[a-z0-9]+", text))
    for other, own in _ALSO_CALLED.items():
        words = re.sub(f"(?<![^_])(?:{other})(?![^_])", own, words)
    for other, hint in _UNNAMED.items():
        if re.match(f"(?:(?:m[ai]cro|binary)_)?(?:{other})(?![^_])", words):
            return hint
    if words in METRICS and METRICS[words].averages:
        return (
            f"did you mean '{words}_binary', for one class, or an average such as '{words}_macro'?"
        )
    if (nearest := _nearest(words)) is None:
        return f"the metrics are {', '.join(METRICS)}"
    return f"did you mean {nearest!r}?"


def _nearest(words: str) -> str | None:
    """The name that shares the most words, and then the most letters, if any is near."""
    from difflib import SequenceMatcher  # here, since only a refusal needs it

    def likeness(name: str) -> float:
        """How well each word of either side is matched by a word of the other."""
        table = [
            [SequenceMatcher(None, given, word).ratio() ** 4 for word in name.split("_")]
            for given in words.split("_")
        ]
        return sum(map(max, table)) + sum(map(max, zip(*table, strict=True))) / len(table[0]) / 2

    best = max(NAMES, key=likeness)
    return best if likeness(best) > 0.4 else None


def default_names(pos_label: Label) -> list[MetricName]:
    """What `metrics()` gives when no names are asked for, before a state drops what it lacks."""
    left_out = ("samples", "binary") if pos_label is None else ("samples",)
    return [
        name for name in NAMES.values() if name.metric.by_default and name.average not in left_out
    ]


class NamedMetrics:
    """Gives `metrics()` to a family's public class and to its snapshot.

    The family has `counts()` and a method for each of its rows in the table. Its snapshot overrides
    `_has_meaning`, `_source` and, if it has a positive class, `_positive`.
    """

    def _snapshot_for_metrics(self) -> "NamedMetrics":
        """What `metrics()` reads, so that all its values are of one moment."""
        snapshot: NamedMetrics = cast(Any, self).counts()
        return snapshot

    def _live_metrics(
        self, names: object, pos_label: Label, zero_division: float, prefix: str
    ) -> dict[str, float] | None:
        """What `metrics()` gives, if the family can read it all with no snapshot."""
        return None

    def _has_meaning(self, name: MetricName) -> bool:
        """Whether `metrics()` gives this default name for the data counted here."""
        raise NotImplementedError

    def _source(self, name: MetricName) -> Any:
        """The object whose method gives this metric. Scores give their decisions for labels'."""
        raise NotImplementedError

    def _positive(self) -> Label:
        """The class that `pos_label=None` stands for in a metric of labels."""
        return 1

    def metrics(
        self,
        names: str | Iterable[str] | None = None,
        *,
        pos_label: Label = None,
        zero_division: float = 0.0,
        prefix: str = "",
    ) -> dict[str, float]:
        """Return a flat `{prefix + name: float}` dict, as loggers and dashboards take it.

        Args:
            names: Each is a method's name and then its average, such as "f1_macro", "accuracy" or
                "roc_auc_binary". By default, the common metrics that have a meaning for the data.
            pos_label: The class of the names that end in "_binary", which the default then has
                too. By default the state's own positive class if it has one, else 1.
            zero_division: The value of 0 / 0: 0.0, 1.0, or NaN to leave it out of averages.
            prefix: Put before each name, such as "val/".

        >>> from streamavg import Accumulator
        >>> acc = Accumulator()
        >>> acc.update_many(["ok", "ok", "spam", "spam"], ["ok", "ok", "ok", "spam"])
        >>> acc.metrics(["accuracy", "recall_binary"], pos_label="spam", prefix="val/")
        {'val/accuracy': 0.75, 'val/recall_binary': 0.5}
        """
        if (live := self._live_metrics(names, pos_label, zero_division, prefix)) is not None:
            return live
        wanted = default_names(pos_label) if names is None else read_names(names)
        snapshot = self._snapshot_for_metrics()
        return {
            prefix + name.text: named_value(snapshot, name, pos_label, zero_division)
            for name in wanted
            if names is not None or snapshot._has_meaning(name)
        }


def positive_of(snapshot: NamedMetrics, pos_label: Label) -> Label:
    """The class that `pos_label` stands for."""
    return snapshot._positive() if pos_label is None else pos_label


def named_value(
    snapshot: NamedMetrics,
    name: MetricName,
    pos_label: Label,
    zero_division: float,
    may_be_absent: bool = False,
) -> float:
    """One metric. With `may_be_absent`, `pos_label` is known to be a class elsewhere."""
    source = snapshot._source(name)
    if name.metric.method.startswith("kappa_"):
        return float(source.kappa(weights=name.metric.method.removeprefix("kappa_")))
    read = getattr(source, name.metric.method)
    if name.k is not None:
        return float(read(name.k))
    if name.average is None:
        return float(read() if callable(read) else read)
    options = {"zero_division": zero_division} if name.metric.needs == "labels" else {}
    if name.average != "binary":
        return float(read(name.average, **options))
    positive = positive_of(snapshot, pos_label)
    if may_be_absent and positive not in source.classes:
        return float(read("macro", labels=[positive], **options))
    if name.metric.needs == "scores":
        return float(read("binary", pos_label=pos_label))
    return float(read("binary", pos_label=positive, **options))
