"""The decisions that scores give, as `Counts`."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from streamavg._families.labels.count_store import CountStore
from streamavg._families.labels.counts import Counts, counts_of
from streamavg._families.labels.formulas import BinaryCounts
from streamavg._families.labels.view import CountsView
from streamavg._families.scores.areas import as_floats, sums_by
from streamavg._families.scores.thresholds import task_at
from streamavg._families.scores.view import ScoreView
from streamavg._inputs.arrays import Array, Ints, Words, is_scalar
from streamavg._inputs.labels import Label, brief, distinct, plain, quoted
from streamavg._inputs.settings import Settings
from streamavg._inputs.times import NEVER


def at(view: ScoreView, threshold: object, whole: ScoreView | None = None) -> Counts:
    """A fold may have seen no negative, and so takes that class's label from the `whole`."""
    if threshold is None:
        if view.one_column or view.settings.multilabel:
            raise ValueError(
                "these scores need a threshold: at(0.5) for probabilities, for example, "
                "or at(0) for logits"
            )
        return _of_pairs(view, *view.table.top_pairs(), {row: x for x, row in view.rows.items()})
    thresholds = _read_thresholds(view, threshold)
    if not view.weight and not view.settings.multilabel:
        return at(view, None)
    if not view.one_column:
        return _of_tasks(view, thresholds)
    ((positive, cut),) = thresholds.items()
    negative = _negative(whole or view, positive)
    stand_in = None
    if negative is None:
        is_one = positive == 1 and len(view.settings.classes or ()) < 2
        negative = stand_in = type(positive)(0) if is_one else f"not {positive}"
    labels = {1: positive, 0: negative}
    true, predicted = np.array([[1, 0, 1, 0], [1, 1, 0, 0]])
    return _of_pairs(view, true, predicted, task_at(view, positive, cut), labels, stand_in)


def _negative(view: ScoreView, positive: Label) -> Label:
    """The other class of one column, or None while nothing tells its label."""
    others = [label for label in view.classes if label != positive]
    declared = [label for label in view.settings.classes or () if label != positive]
    return (others or declared)[0] if others or len(declared) == 1 else None


def _read_thresholds(view: ScoreView, threshold: object) -> dict[Label, float]:
    given = dict.fromkeys(view.scored, threshold)
    if isinstance(threshold, Mapping):
        named = dict(zip(distinct(threshold, "threshold"), threshold.values(), strict=True))
        if missing := [label for label in view.scored if label not in named]:
            raise ValueError(f"threshold has none for {brief(missing)}: give one for each class")
        given = {label: named[label] for label in view.scored}
    for cut in given.values() if isinstance(threshold, Mapping) else [threshold]:
        if not (is_scalar(cut) and isinstance(plain(cut), Real)):
            raise ValueError(
                f"threshold must be a number or a {{label: number}} dict, not {quoted(cut)}"
            )
    return {label: float(plain(cut)) for label, cut in given.items()}


def _of_tasks(view: ScoreView, thresholds: Mapping[Label, float]) -> Counts:
    """Each class as a binary task of its own."""
    words = np.array([task_at(view, label, cut) for label, cut in thresholds.items()], np.uint64)
    counts = as_floats(words.reshape(-1, 4, 2), view.table.is_faded).T.copy()
    tasks, settings = BinaryCounts(list(thresholds), *counts), view.settings
    return counts_of(
        CountsView(tasks, pos_label=settings.pos_label, background=settings.background)
    )


def _of_pairs(
    view: ScoreView,
    true: Ints,
    predicted: Ints,
    words: Words,
    labels: Mapping[int, Label],
    stand_in: Label = None,
) -> Counts:
    """The counts of distinct pairs of codes. A code with no label, or an ignored one, abstains."""
    settings, faded = view.settings, view.table.is_faded
    kept = words.any(axis=1)
    true, predicted, words = true[kept], predicted[kept], words[kept]
    answers = [code for code, x in labels.items() if x is not None and x not in settings.ignore]
    predicted = np.where(np.isin(predicted, answers), predicted, -1)
    codes = np.union1d(true, predicted[predicted >= 0])
    size, true = len(codes), codes.searchsorted(true)
    predicted = np.where(predicted < 0, -1, codes.searchsorted(predicted))

    def sums(groups: Array, count: int) -> Words:
        return sums_by(groups, words, count, faded)

    right, unanswered = true == predicted, predicted < 0
    cells, cell_of = np.unique((true * (size + 1) + predicted + 1)[~right], return_inverse=True)
    mistakes = sums_by(cell_of, words[~right], len(cells), faded)
    totals = np.concatenate([sums(rows - 1, 1) for rows in (right | True, right, unanswered)])
    tp_fp_fn = [np.where(right, true, -1), *(np.where(right, -1, x) for x in (predicted, true))]
    n, weighted, abstained, _ = view.table.sample_counts
    if view.one_column and unanswered.any():  # the bins have their weight, and not their number
        share = as_floats(totals, faded)[2] / view.weight
        abstained = min(max(round(share * n), 1), n - (not unanswered.all()))
    declared = settings.classes
    if declared is not None and stand_in is not None and stand_in not in declared:
        declared = (*declared, stand_in)
    store = CountStore(Settings(declared, settings.ignore, background=settings.background), faded)
    store.restore(
        classes := [labels[code] for code in codes.tolist()],
        (n, abstained, weighted),
        totals,
        np.stack([sums(groups, size) for groups in tp_fp_fn], axis=1),
        np.stack([cells // (size + 1), cells % (size + 1) - 1]),
        mistakes,
        np.array([NEVER * (x in view.faded) for x in classes], np.int64) if faded else None,
    )
    return counts_of(CountsView(store, stand_in=stand_in, pos_label=settings.pos_label))
