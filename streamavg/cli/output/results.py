"""A finished state as the snapshots that the command shows."""

import math
from datetime import datetime
from typing import Any, NamedTuple

from streamavg import Accumulator, Grouped, Ledger
from streamavg._display.report import GroupReport
from streamavg._families.labels.report import OneClass
from streamavg._inputs.labels import Label
from streamavg._state.names import NamedMetrics
from streamavg.cli._messages import InputError, in_option_names
from streamavg.cli._options import OutputOptions
from streamavg.cli.decode.values import typed


class Results(NamedTuple):
    """Snapshots of all the samples together and, if there are groups, of each."""

    family: Any
    total: Any
    groups: dict[Label, Any] | None
    positive: Label  # of --positive, or None
    from_scores: bool = False  # whether these labels are the decisions of scores

    @property
    def by_period(self) -> bool:
        return bool(self.groups) and all(map(_is_period, self.groups or ()))

    @property
    def has_scores(self) -> bool:
        return self.family is not Accumulator._family

    def report(self) -> Any:
        if self.groups is None:
            return self.total.report()
        if self.positive is not None and not self.has_scores:  # it may have left a watch's window
            return GroupReport(self.groups, OneClass(math.nan, self.positive))
        return self.family.report_groups(self.groups, 0.0, self.positive)

    def decisions(self) -> "Results | None":
        """The counts of labels: for scores, at their threshold. Logits have none by default."""
        if not self.has_scores:
            return self
        if not self.total._has_decisions:
            return None
        positive = self.positive
        if positive is None and self.total._view().one_column:
            positive = self.total._positive()
        groups = self.groups and {key: group._decisions for key, group in self.groups.items()}
        return Results(Accumulator._family, self.total._decisions, groups, positive, True)


def snapshots_of(state: Any, positive: Label = None) -> Results:
    """The results of an accumulator or a `Grouped`, as they stand now."""
    groups = state._snapshots() if isinstance(state, Grouped) else None
    total = state.counts() if groups is None else state.total()
    return Results(state._family, total, groups, positive)


def results_of(state: Any, output: OutputOptions) -> Results:
    results = snapshots_of(state.total() if isinstance(state, Ledger) else state)
    if not isinstance(results.total, NamedMetrics):
        raise InputError(f"there is no report of a saved {type(state).__name__}: load it in Python")
    results = results._replace(positive=_positive(output.positive, results.total))
    if output.threshold is not None:
        if not results.has_scores:
            raise InputError("--threshold needs scores, from --score")
        for snapshot in (results.total, *(results.groups or {}).values()):
            snapshot._threshold = output.threshold
    return results


def _positive(text: str | None, total: Any) -> Label:
    """The class that `text` names. It is text itself if the classes were read with --text."""
    if text is None:
        return None
    label = text.strip() if text.strip() in total.classes else typed(text.strip())
    try:
        total._view().positive(label)
    except ValueError as error:
        raise InputError(in_option_names(str(error))) from None
    return label


def _is_period(key: Label) -> bool:
    return isinstance(key[-1] if isinstance(key, tuple) and key else key, datetime)
