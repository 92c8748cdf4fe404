"""Why macro and micro differ, in sentences that the counts support."""

from collections.abc import Iterator
from dataclasses import InitVar, dataclass
from typing import NamedTuple

import numpy as np

from streamavg._display.page import Page, Printed
from streamavg._display.text import NAME_IN_PROSE, amount, counted, few_names, name, percent, quoted
from streamavg._families.labels.breakdown import Breakdown, title
from streamavg._families.labels.formulas import F1, PRECISION, RECALL, averaged, total
from streamavg._inputs.arrays import Floats, Ints
from streamavg._inputs.labels import Label, sort_order

_NEGLIGIBLE = 0.001  # the last digit that is printed
_LEAST_GAP = 0.005  # a smaller one does not show in a metric of two decimals
_NAMED = 3  # classes in a sentence
_ROWS = 6  # classes in the table
_BY_SUPPORT = (("small", "smallest"), ("large", "largest"))
_BY_PREDICTIONS = (("rarely predicted", "least predicted"), ("often predicted", "most predicted"))
_SEEN_AS = {PRECISION: "predicted", RECALL: "the truth", F1: "the truth or predicted"}


@dataclass(frozen=True, repr=False)
class Explanation(Printed):
    """The result of `explain()`. It prints as a few sentences and a short table.

    In a notebook it renders as HTML.

    Attributes:
        macro: The mean of the classes' values.
        micro: The value of their pooled counts.
        gap: `micro - macro`.
        shares: Each class's part of `gap`, from the class that widens it most. They add up to it.

    >>> from streamavg import Counts
    >>> why = Counts.from_matrix([[3, 0], [1, 0]], ["ok", "fraud"]).explain("recall")
    >>> why.micro, why.macro, why.shares
    (0.75, 0.5, {'fraud': 0.375, 'ok': -0.125})
    """

    macro: float
    micro: float
    gap: float
    shares: dict[Label, float]
    _layout: InitVar[Page]

    def __post_init__(self, _layout: Page) -> None:
        vars(self)["_shown"] = _layout

    def _page(self) -> Page:
        page: Page = vars(self)["_shown"]
        return page


def explain(parts: Breakdown) -> Explanation:
    labels, order = parts.tasks.labels, parts.ranking
    ranked = [labels[i] for i in order.tolist()]
    shares = dict(zip(ranked, parts.shares[order].tolist(), strict=True))
    return Explanation(parts.macro, parts.micro, parts.gap, shares, _Explainer(parts).page())


class _Mistake(NamedTuple):
    other: str | None  # None for an abstention
    weight: float
    missed: bool  # whether the class was the truth, not the prediction


class _Explainer:
    """Writes the sentences and the table. A "row" is a class's position in the breakdown."""

    def __init__(self, parts: Breakdown) -> None:
        self.parts, self.metric = parts, title(parts.ratio)
        view = parts.view
        self.pairs = view.pairs("explain") if view.has_pairs() else None
        # A class's size is its support, except to precision, which never looks at that.
        self.sizes, self.unit = parts.predicted, "prediction"
        if parts.support is not None and parts.ratio is not PRECISION:
            self.sizes, self.unit = parts.support, view.item
        self.weighted = view.store is not None and (view.store.weighted or view.store.is_faded)

    def page(self) -> Page:
        parts = self.parts
        both = f"macro and micro {self.metric}"
        if parts.view.empty:
            return Page(
                [f"Nothing with any weight has been counted, so {both} are both {parts.macro:g}."]
            )
        if not parts.weights.any():
            none = f"No class is ever {_SEEN_AS[parts.ratio]}"
            return Page([f"{none}, so {both} are only the zero_division fill."])
        if len(parts.averaged) == 1:
            only = self._names(parts.averaged)
            intro = [f"Only one class, {only}, is averaged, so {both} are both {parts.micro:.3f}."]
            return Page([*intro, *self._zero_division_sentence()])
        if abs(parts.gap) < _LEAST_GAP:
            return Page([self._no_gap_sentence()])
        leaders = parts.ranking[:_NAMED]  # the classes that add most to the gap
        distance = (parts.micro - parts.values[leaders]) * np.sign(parts.gap)
        leaders = leaders[distance >= _NEGLIGIBLE / 2]
        weak = leaders if parts.gap > 0 else self._lowering_micro()
        shown_gap = abs(round(parts.micro, 3) - round(parts.macro, 3))  # so that the three add up
        intro = [
            f"Micro {self.metric} ({parts.micro:.3f}) is {shown_gap:.3f} "
            f"{'above' if parts.gap > 0 else 'below'} macro {self.metric} ({parts.macro:.3f}).",
            self._cause(),
            *self._main_classes(leaders, weak),
            *self._mistake_sentence(weak),
            *self._zero_division_sentence(),
        ]
        return self._with_table(intro, weak)

    # Sentences

    def _no_gap_sentence(self) -> str:
        parts, spread = self.parts, ""
        worst, best = np.nanargmin(parts.values), np.nanargmax(parts.values)
        if parts.values[best] - parts.values[worst] >= _LEAST_GAP:
            spread = (
                f", though the classes range from {parts.values[worst]:.3f} ({self._name(worst)}) "
                f"to {parts.values[best]:.3f} ({self._name(best)})"
            )
        return (
            f"Macro {self.metric} ({parts.macro:.3f}) and micro {self.metric} ({parts.micro:.3f}) "
            f"agree, with no gap worth explaining{spread}."
        )

    def _cause(self) -> str:
        """The gap is K times the covariance of the values with their weights in micro."""
        parts, rows = self.parts, self.parts.averaged
        sizes = self.sizes[rows]
        by_size = averaged(parts.values[rows], sizes, 0.0) - parts.macro
        if by_size / parts.gap >= 0.5:
            kinds = _BY_PREDICTIONS if self.unit == "prediction" else _BY_SUPPORT
            return f"The {self._who_does_worse(sizes, kinds)}."
        # Only F1 gets here: it weighs a class by its support and its predictions together.
        start = "Class size is not the main cause."
        if np.ptp(sizes) == 0:
            size = counted(sizes[0], self.unit)
            if self.weighted:
                size = f"a weight of {amount(sizes[0])}"
            start = f"Class size is not the cause: each class has {size}."
        return (
            f"{start} Micro F1 also weighs a class by how often it is predicted, "
            f"and the {self._who_does_worse(parts.predicted[rows], _BY_PREDICTIONS)}."
        )

    def _who_does_worse(self, sizes: Floats, kinds: tuple[tuple[str, str], ...]) -> str:
        """Which classes do worse, with the mean value of the small and the large if they differ."""
        parts, mean = self.parts, total(sizes) / len(sizes)
        kind, extreme = kinds[parts.gap < 0]
        values, worse = parts.values[parts.averaged], (sizes - mean) * parts.gap < 0
        low, high = (averaged(values[side], None, np.nan) for side in (worse, ~worse))
        if not high - low >= _NEGLIGIBLE:
            return f"{kind} classes do worse on balance"
        which = extreme if worse.sum() == 1 else f"{worse.sum():,} {extreme}"
        return (
            f"{kind} classes do worse: mean {self.metric} is {low:.3f} in the {which} "
            f"and {high:.3f} in the rest"
        )

    def _lowering_micro(self) -> Ints:
        """The classes that lower micro most: far below it, and heavy."""
        parts, rows = self.parts, self.parts.averaged
        rows = rows[parts.micro - parts.values[rows] >= _NEGLIGIBLE / 2]
        pull = parts.weights[rows] * (parts.micro - parts.values[rows])
        return rows[np.argsort(-pull, kind="stable")[: min(_NAMED, np.count_nonzero(pull))]]

    def _main_classes(self, leaders: Ints, weak: Ints) -> Iterator[str]:
        parts, s = self.parts, "s" if len(leaders) == 1 else ""
        if parts.gap < 0 and len(weak):
            yield f"Micro is pulled down most by {self._classes_phrase(weak)}."
        share = abs(total(parts.shares[leaders]))
        side = "below" if parts.gap > 0 else "above"
        yield (
            f"C{self._classes_phrase(leaders)[1:]} score{s} furthest {side} micro, "
            f"and add{s} {share:.{3 if share >= 0.001 else 4}f} to the gap."
        )

    def _classes_phrase(self, rows: Ints) -> str:
        everything = total(self.sizes)
        part = percent(total(self.sizes[rows]) / everything if everything else 0.0)
        size = f"{part} of the {self.unit}s{', by weight' if self.weighted else ''}"
        return f"{'class' if len(rows) == 1 else 'classes'} {self._names(rows)} ({size})"

    def _mistake_sentence(self, rows: Ints) -> Iterator[str]:
        """The main mistake of the first of these classes that has one."""
        for row in rows.tolist():
            if (mistake := self._mistake(row)) is None:
                continue
            what, whole, unit = "is really class", self.parts.predicted[row], "prediction"
            if mistake.missed:
                what, whole = "is mistaken for class", self.parts.tasks.support()[row]
                unit = "sample"
            what = "gets no prediction" if mistake.other is None else f"{what} {mistake.other}"
            often = f"{amount(mistake.weight)} of its {counted(whole, unit)}"
            if self.weighted:
                often = f"{percent(mistake.weight / whole)} of its {unit}s, by weight"
            yield f"Class {self._name(row)} {what} in {often}."
            return

    def _zero_division_sentence(self) -> Iterator[str]:
        parts = self.parts
        filled = parts.weights == 0
        if not filled.any():
            return
        names = self._names(np.flatnonzero(filled))
        start = f"A class that is never {_SEEN_AS[parts.ratio]} ({names}) has no {self.metric}"
        if np.isnan(parts.fill):
            yield f"{start}, and is left out of macro."
        else:
            yield (
                f"{start}, and counts as the zero_division fill, {parts.fill:g}. With "
                f"zero_division=nan, macro is {averaged(parts.values[~filled], None, 0.0):.3f}."
            )

    # The table

    def _with_table(self, intro: list[str], weak: Ints) -> Page:
        parts = self.parts
        shown = np.isin(parts.ranking, weak)
        room = _ROWS - len(weak) if len(shown) > _ROWS + 1 else None
        shown[np.flatnonzero(~shown)[:room]] = True
        rows, rest = parts.ranking[shown], parts.ranking[~shown]
        columns = {"class": [name(parts.tasks.labels[i], NAME_IN_PROSE) for i in rows]}
        if parts.support is not None:
            columns["support"] = [amount(size) for size in parts.support[rows]]
        columns["predicted"] = [amount(size) for size in parts.predicted[rows]]
        columns[self.metric] = [f"{value:.3f}" for value in parts.values[rows]]
        columns["share"] = [_signed(share) for share in parts.shares[rows]]
        if self.pairs is not None:
            columns["main mistake"] = [_mistake_cell(self._mistake(row)) for row in rows.tolist()]

        def summary(text: str, share: float) -> list[str]:
            return [{"class": text, "share": _signed(share)}.get(key, "") for key in columns]

        body = [list(row) for row in zip(*columns.values(), strict=True)]
        if len(rest):
            body.append(summary(f"{len(rest):,} more", total(parts.shares[rest])))
        body.append(summary("micro - macro", parts.gap))
        return Page(intro, list(columns), [body], words_last=self.pairs is not None)

    def _mistake(self, row: int) -> _Mistake | None:
        """The class's heaviest mistake among those that lower the metric."""
        view, ratio = self.parts.view, self.parts.ratio
        if self.pairs is None:
            return None
        place = view.position.get(self.parts.tasks.labels[row])
        true, predicted, weights = self.pairs
        found = []
        for missed, own, others in ((True, true, predicted), (False, predicted, true)):
            cells = np.flatnonzero(own == place)
            if (ratio.fn if missed else ratio.fp) and weights[cells].any():
                most = weights[cells].max()
                tied = others[cells[weights[cells] == most]].tolist()
                labels = [view.all.labels[i] for i in tied if i >= 0]
                other = quoted(labels[sort_order(labels)[0]]) if labels else None
                found.append(_Mistake(other, float(most), missed))
        return max(found, key=lambda mistake: mistake.weight, default=None)

    # Phrases

    def _name(self, row: int | np.intp) -> str:
        return quoted(self.parts.tasks.labels[row])

    def _names(self, rows: Ints) -> str:
        return few_names([self.parts.tasks.labels[row] for row in rows.tolist()], _NAMED)


def _signed(share: float) -> str:
    return f"{share:+z.4f}"


def _mistake_cell(mistake: _Mistake | None) -> str:
    if mistake is None:
        return ""
    if mistake.other is None:
        return f"{amount(mistake.weight)} unanswered"
    return f"{amount(mistake.weight)} {'taken for' if mistake.missed else 'really'} {mistake.other}"
