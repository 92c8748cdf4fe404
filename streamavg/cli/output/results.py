"""A finished state as the snapshots that the command shows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, TypeAlias, cast

import streamavg
from streamavg import Counts, Grouped, GroupReport, Ledger, Report
from streamavg._cached import cached_property
from streamavg._families.labels.family import Confusion
from streamavg._families.labels.report import OneClass
from streamavg._inputs.labels import Label, brief, quoted
from streamavg._insight.intervals import value_of
from streamavg._state.grouped import metric_columns, template_of
from streamavg._state.names import NamedMetrics, read_name
from streamavg._state.stream import Inside, LiveState, Stream
from streamavg.cli._messages import InputError
from streamavg.cli._options import OutputOptions
from streamavg.cli.decode.values import typed

if TYPE_CHECKING:
    from streamavg import EntityCounts, ScoreCounts

Summary: TypeAlias = "Counts | ScoreCounts | EntityCounts"  # a snapshot that has a report


@dataclass(frozen=True)
class Results:
    """Snapshots of all the samples together and, if there are groups, of each."""

    state: LiveState
    total: Summary
    positive: Label  # of --positive, or None
    threshold: float | None = None
    of_group: Callable[[Summary], Summary] = lambda snapshot: snapshot  # how `total` was derived

    @cached_property
    def groups(self) -> dict[Label, Summary] | None:
        """They cost an object each, which `values` spares."""
        if not isinstance(self.state, Grouped):
            return None
        return {key: self.of_group(group) for key, group in self.state.items()}

    @cached_property
    def keys(self) -> list[Label]:
        return list(self.state) if isinstance(self.state, Grouped) else []

    @property
    def is_grouped(self) -> bool:
        return isinstance(self.state, Grouped)

    @property
    def by_period(self) -> bool:
        return bool(self.keys) and all(map(_is_period, self.keys))

    @property
    def has_scores(self) -> bool:
        return hasattr(self.total, "roc_curve")

    @property
    def is_one_column(self) -> bool:
        if not self.has_scores:
            return False
        from streamavg._families.scores.counts import score_view_of  # labels need none of it

        return score_view_of(cast("ScoreCounts", self.total)).one_column

    @cached_property
    def settings(self) -> dict[str, object]:
        """Those of the accumulator, or of the groups' template."""
        return template_of(self.state).settings

    @property
    def from_scores(self) -> bool:
        """Whether the state counts scores, even if these results are their decisions."""
        return "max_bins" in self.settings

    @cached_property
    def names(self) -> list[str]:
        """The usual metrics that have a meaning here."""
        return list(self.total.metrics(pos_label=self.positive))

    def report(self) -> Report | GroupReport:
        return self.total.report() if self.groups is None else self.report_of(self.groups)

    def report_of(self, groups: dict[Label, Summary]) -> GroupReport:
        is_labels = isinstance(self.total, Counts)
        if is_labels and self.positive is not None:  # which may have left a watch's window
            return GroupReport(groups, OneClass(math.nan, self.positive))
        family = Confusion() if is_labels else Inside(self.state).family
        zero_division = 0.0 if self.positive is None else math.nan
        return cast(GroupReport, family.report_groups(groups, zero_division, self.positive))

    def values(self, names: Sequence[str]) -> dict[str, list[float]]:
        """Each metric's value in each group, in the order of `keys`. NaN stands for 0 / 0."""
        if self.threshold is None and isinstance(self.state, Grouped):
            return metric_columns(self.state, names, self.positive)
        groups = (self.groups or {}).values()
        return {
            name.text: [value_of(group, name, self.positive) for group in groups]
            for name in map(read_name, names)
        }

    def decisions(self) -> "Results | None":
        """The counts of labels: for scores, at their threshold. Logits have none by default."""
        if not (self.has_scores and isinstance(self.total, streamavg.ScoreCounts)):
            return self
        from streamavg._families.scores.counts import decisions_of

        if (total := decisions_of(self.total)) is None:
            return None
        positive = self.positive
        if positive is None and self.is_one_column:
            positive = 1 if self.settings["pos_label"] is None else self.settings["pos_label"]

        def of_group(snapshot: Summary) -> Summary:
            return cast(Counts, decisions_of(cast("ScoreCounts", self.of_group(snapshot))))

        return replace(self, total=total, positive=positive, of_group=of_group)


def total_of(state: LiveState) -> Summary:
    return cast(
        Summary, state.total() if isinstance(state, Grouped) else cast(Stream, state).counts()
    )


def snapshots_of(
    state: LiveState, positive: Label = None, threshold: float | None = None
) -> Results:
    """The results of an accumulator or a `Grouped`. Read them before it counts more."""
    results = Results(state, total_of(state), positive)
    if threshold is None:
        return results
    if not results.has_scores:
        raise InputError("--threshold needs scores, from --score")
    from streamavg._families.scores.counts import with_threshold

    def cut(snapshot: Summary) -> Summary:
        return with_threshold(cast("ScoreCounts", snapshot), threshold)

    return replace(results, total=cut(results.total), threshold=threshold, of_group=cut)


def results_of(state: object, output: OutputOptions) -> Results:
    counts = state.total() if isinstance(state, Ledger) else state
    if isinstance(counts, LiveState):
        results = snapshots_of(counts, None, output.threshold)
        if isinstance(results.total, NamedMetrics):
            return replace(results, positive=positive_of(output.positive, results.total))
    raise InputError(f"there is no report of a saved {type(state).__name__}: load it in Python")


def positive_of(text: str | None, total: Summary) -> Label:
    """The class that `text` names. It is text itself if the classes were read with --text."""
    if text is None:
        return None
    label = text.strip() if text.strip() in total.classes else typed(text.strip())
    name = "roc_auc_binary" if hasattr(total, "roc_curve") else "recall_binary"
    try:
        total.metrics([name], pos_label=label)
    except ValueError:
        raise InputError(
            f"--positive {quoted(label)} is none of the classes ({brief(total.classes)}) that "
            "have counts or scores"
        ) from None
    return label


def _is_period(key: Label) -> bool:
    return isinstance(key[-1] if isinstance(key, tuple) and key else key, datetime)
