"""Why macro and micro differ, in sentences that the counts support."""

from collections.abc import Iterator
from dataclasses import InitVar, dataclass
from typing import NamedTuple

import numpy as np

from streamavg._arrays import Floats, Ints
from streamavg._breakdown import Breakdown, title
from streamavg._formulas import PRECISION, RECALL, averaged, total
from streamavg._labels import Label, sort_order
from streamavg._page import Page, Printed
from streamavg._text import amount, counted, listed, name, percent

_NEGLIGIBLE = 0.001  # the last digit that is printed
_NAMED = 3  # classes in a sentence
_ROWS = 6  # classes in the table
_NAME_CELLS = 24


@dataclass(frozen=True, repr=False)
class Explanation(Printed):
    """The result of `explain()`. It prints as a few sentences and a short table.

    Attributes:
        macro: The mean of the classes' values.
        micro: The value of their pooled counts.
        gap: `micro - macro`.
        shares: Each class's part of `gap`, from the class that widens it most.
    """

    macro: float
    micro: float
    gap: float
    shares: dict[Label, float]
    page: InitVar[Page]

    def __post_init__(self, page: Page) -> None:
        vars(self)["_shown"] = page

    def _page(self) -> Page:
        page: Page = vars(self)["_shown"]
        return page


def explain(parts: Breakdown) -> Explanation:
    labels, order = parts.tasks.labels, parts.ranking
    ranked = [labels[i] for i in order.tolist()]
    shares = dict(zip(ranked, parts.shares[order].tolist(), strict=True))
    return Explanation(parts.macro, parts.micro, parts.gap, shares, _Story(parts).page())


class _Mistake(NamedTuple):
    other: str | None  # None for an abstention
    weight: float
    missed: bool  # whether the class was the truth, not the prediction


class _Story:
    def __init__(self, parts: Breakdown) -> None:
        self.parts, self.metric = parts, title(parts.ratio)
        sheet = parts.sheet
        self.pairs = sheet.pairs("explain") if sheet.has_pairs() else None
        # A class's size is its support, except to precision, which never looks at that.
        self.sizes, self.unit = parts.predicted, "prediction"
        if parts.support is not None and parts.ratio is not PRECISION:
            self.sizes, self.unit = parts.support, "true label" if sheet.multilabel else "sample"
        self.weighted = sheet.tally is not None and (sheet.tally.weighted or sheet.tally.is_real)

    def page(self) -> Page:
        parts = self.parts
        both = f"macro and micro {self.metric}"
        if parts.sheet.empty:
            return Page([f"Nothing with any weight is counted, so {both} both read 0."])
        if not parts.weights.any():
            return Page([f"Every class {self._lack()}, so {both} are only the zero_division fill."])
        if len(parts.averaged) == 1:
            only = self._names(parts.averaged)
            intro = [f"With one class, {only}, {both} are the same number: {parts.micro:.3f}."]
            return Page([*intro, *self._fills()])
        if abs(parts.gap) < _NEGLIGIBLE:
            return Page([*self._agreement(), *self._fills()])
        leaders = parts.ranking[:_NAMED]
        leaders = leaders[parts.shares[leaders] * parts.gap > 0]
        weak = leaders if parts.gap > 0 else self._heavy_and_weak()
        intro = [
            f"Micro {self.metric} ({parts.micro:.3f}) is {abs(parts.gap):.3f} "
            f"{'above' if parts.gap > 0 else 'below'} macro {self.metric} ({parts.macro:.3f}).",
            self._reason(),
            *self._culprits(leaders, weak),
            *self._mistaken(weak[:1]),
            *self._fills(),
        ]
        return self._with_table(intro, weak)

    # Sentences

    def _agreement(self) -> Iterator[str]:
        parts = self.parts
        yield (
            f"Macro {self.metric} ({parts.macro:.3f}) and micro {self.metric} ({parts.micro:.3f}) "
            f"agree to within {_NEGLIGIBLE}."
        )
        if np.ptp(parts.weights[parts.averaged]) == 0:
            yield "The classes all weigh the same in micro, as they always do in macro."
        worst, best = np.nanargmin(parts.values), np.nanargmax(parts.values)
        if parts.values[best] - parts.values[worst] >= _NEGLIGIBLE:
            yield (
                f"The classes still differ, from {parts.values[worst]:.3f} ({self._name(worst)}) "
                f"to {parts.values[best]:.3f} ({self._name(best)})."
            )

    def _reason(self) -> str:
        """The gap is K times the covariance of the values with their weights in micro."""
        parts, rows = self.parts, self.parts.averaged
        values, sizes = parts.values[rows], self.sizes[rows]
        by_size = averaged(values, sizes, 0.0) - parts.macro
        if by_size / parts.gap >= 0.5:
            if self.unit == "prediction":
                kinds = ("rarely predicted", "often predicted")
            else:
                kinds = ("small", "large")
            contrast = self._contrast(sizes, *kinds)
            return f"The {kinds[parts.gap < 0]} classes do worse{contrast}."
        # Only F1 gets here: it weighs a class by its support and its predictions together.
        if np.ptp(sizes) == 0:
            start = f"Class size is not the cause: each class has {self._size(sizes[0])}."
        else:
            start = "Class size is not the main cause."
        kinds = ("rarely predicted", "often predicted")
        contrast = self._contrast(parts.predicted[rows], *kinds)
        return (
            f"{start} Micro F1 also weighs a class by how often it is predicted, and the "
            f"{kinds[parts.gap < 0]} classes do worse{contrast}."
        )

    def _contrast(self, sizes: Floats, lesser: str, greater: str) -> str:
        """The mean value on each side of the mean size, if that shows the gap's direction."""
        values, small = self.parts.values[self.parts.averaged], sizes < total(sizes) / len(sizes)
        if small.any() and not small.all():
            low, high = (averaged(values[side], None, 0.0) for side in (small, ~small))
            if (high - low) * np.sign(self.parts.gap) >= _NEGLIGIBLE:
                return (
                    f": {self.metric} averages {low:.3f} in "
                    f"{counted(small.sum(), f'{lesser} class')} and {high:.3f} in "
                    f"{counted((~small).sum(), f'{greater} class')}"
                )
        return " on balance"

    def _heavy_and_weak(self) -> Ints:
        """The classes that weigh more in micro than in macro and score below both."""
        parts, rows = self.parts, self.parts.averaged
        extra = parts.weights[rows] / total(parts.weights) - 1 / len(rows)
        pull = np.maximum(extra, 0) * (parts.micro - parts.values[rows])
        strongest = np.argsort(-pull, kind="stable")[:_NAMED]
        return rows[strongest[pull[strongest] > 0]]

    def _culprits(self, leaders: Ints, weak: Ints) -> Iterator[str]:
        share = abs(total(self.parts.shares[leaders]))
        if self.parts.gap > 0:
            yield f"Macro is pulled down most by {self._group(leaders)}, by {share:.3f} in all."
            return
        if len(weak):
            yield f"Micro is pulled down most by {self._group(weak)}."
        yield f"Macro is lifted most by {self._group(leaders)}, by {share:.3f} in all."

    def _group(self, rows: Ints) -> str:
        everything = total(self.sizes)
        part = percent(total(self.sizes[rows]) / everything if everything else 0.0)
        return f"{self._names(rows)} ({part} of the {self.unit}s{self._by_weight()})"

    def _mistaken(self, rows: Ints) -> Iterator[str]:
        parts = self.parts
        for row in rows.tolist():
            mistake = self._mistake(row)
            if mistake is None:
                continue
            label, other = self._name(row), mistake.other
            if not mistake.missed:
                what = f"Predictions of {label} are really {other}"
            elif other is None:
                what = f"Class {label} gets no prediction"
            else:
                what = f"Class {label} is mistaken for {other}"
            whole = parts.tasks.support()[row] if mistake.missed else parts.predicted[row]
            if self.weighted:
                yield f"{what} {percent(mistake.weight / whole)} of the time, by weight."
            else:
                yield f"{what} {counted(mistake.weight, 'time')} in {amount(whole)}."

    def _fills(self) -> Iterator[str]:
        parts = self.parts
        filled = parts.weights == 0
        if filled.any():
            which = f"Each class that {self._lack()} ({self._names(np.flatnonzero(filled))})"
            if np.isnan(parts.fill):
                yield f"{which} has no {self.metric}, and is left out of macro."
            else:
                rest = averaged(parts.values[~filled], None, 0.0)
                yield (
                    f"{which} has no {self.metric}, and counts as the zero_division fill, "
                    f"{parts.fill:g}. With zero_division=nan, macro {self.metric} is {rest:.3f}."
                )

    def _lack(self) -> str:
        lacks = {PRECISION: "is never predicted", RECALL: "is never the truth"}
        return lacks.get(self.parts.ratio, "is never the truth or predicted")

    # The table

    def _with_table(self, intro: list[str], weak: Ints) -> Page:
        parts = self.parts
        shown = np.isin(parts.ranking, weak)
        shown[: _ROWS - len(weak) if len(shown) > _ROWS + 1 else None] = True
        rows, rest = parts.ranking[shown], parts.ranking[~shown]
        columns = {"class": [name(parts.tasks.labels[i], _NAME_CELLS) for i in rows]}
        if parts.support is not None:
            columns["support"] = [amount(size) for size in parts.support[rows]]
        columns["predicted"] = [amount(size) for size in parts.predicted[rows]]
        columns[self.metric] = [f"{value:.3f}" for value in parts.values[rows]]
        columns["share"] = [_signed(share) for share in parts.shares[rows]]
        if self.pairs is not None:
            columns["main mistake"] = [_in_brief(self._mistake(row)) for row in rows.tolist()]

        def summary(text: str, share: float) -> list[str]:
            return [{"class": text, "share": _signed(share)}.get(key, "") for key in columns]

        body = [list(row) for row in zip(*columns.values(), strict=True)]
        if len(rest):
            body.append(summary(f"{len(rest):,} more", total(parts.shares[rest])))
        body.append(summary("micro - macro", parts.gap))
        return Page(intro, list(columns), [body], words_last=self.pairs is not None)

    def _mistake(self, row: int) -> _Mistake | None:
        """The class's heaviest mistake among those that lower the metric."""
        sheet, ratio = self.parts.sheet, self.parts.ratio
        if self.pairs is None:
            return None
        place = sheet.position.get(self.parts.tasks.labels[row])
        true, predicted, weights = self.pairs
        found = []
        for missed, own, others in ((True, true, predicted), (False, predicted, true)):
            cells = np.flatnonzero(own == place)
            if (ratio.fn if missed else ratio.fp) and weights[cells].any():
                most = weights[cells].max()
                tied = others[cells[weights[cells] == most]].tolist()
                labels = [sheet.all.labels[i] for i in tied if i >= 0]
                other = _quoted(labels[sort_order(labels)[0]]) if labels else None
                found.append(_Mistake(other, float(most), missed))
        return max(found, key=lambda mistake: mistake.weight, default=None)

    # Phrases

    def _name(self, row: int | np.intp) -> str:
        return _quoted(self.parts.tasks.labels[row])

    def _names(self, rows: Ints) -> str:
        names = [self._name(row) for row in rows[:_NAMED]]
        return listed([*names, f"{len(rows) - _NAMED:,} more"] if len(rows) > _NAMED else names)

    def _size(self, size: float) -> str:
        return f"a weight of {amount(size)}" if self.weighted else counted(size, self.unit)

    def _by_weight(self) -> str:
        return ", by weight" if self.weighted else ""


def _quoted(label: Label) -> str:
    return f"'{name(label, _NAME_CELLS)}'"


def _signed(share: float) -> str:
    return f"{share:+z.4f}"


def _in_brief(mistake: _Mistake | None) -> str:
    if mistake is None:
        return ""
    if mistake.other is None:
        return f"{amount(mistake.weight)} unanswered"
    return f"{amount(mistake.weight)} {'taken for' if mistake.missed else 'really'} {mistake.other}"
