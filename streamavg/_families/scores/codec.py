"""A table of scores as part of a document, and back. docs/format.md describes the result."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from streamavg._core.commit import commit
from streamavg._families.scores.native import TOP_ROW, LastScoreTable, ScoreTable, sums_by
from streamavg._families.scores.view import spelled_classes
from streamavg._inputs.arrays import Ints, Words
from streamavg._inputs.labels import Label
from streamavg._storage.document import Document, Style, field, optional, require
from streamavg._storage.numbers import load_ints, load_numbers, write_numbers

_SAMPLES = ("n", "weighted", "abstained", "bool_truths")
_TOTALS = ("weight", "improbable", "log_loss", "log_loss_carry", "brier", "brier_carry")
_SIDES = ("negative", "positive")
_FORMS = ("column", "row", "dict")
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def _classes(table: ScoreTable, style: Style) -> tuple[list[Any], list[int], dict[int, int]]:
    """The written labels, their rows, and each row's place among them."""
    labels, rows = (list(side) for side in (spelled_classes(table), table.classes().values()))
    order = style.order(labels)
    place = {rows[i]: at for at, i in enumerate(order)}
    return [style.write(labels[i]) for i in order], list(place), place


def _write_bins(table: ScoreTable, row: int) -> Document:
    keys, words, level = table.bins(row, False)
    counts = {side: write_numbers(words[:, i], table.is_faded) for i, side in enumerate(_SIDES)}
    return {"level": level, "keys": (keys >> level).tolist(), **counts}


def _load_bins(document: Any, is_faded: bool) -> tuple[Ints, Words, int]:
    level = field(document, "level", int)
    require(0 <= level <= 52, "a level is out of range")
    keys = load_ints(document, "keys", -(2**63) >> level, (2**63 - 1) >> level) << level
    sides = [load_numbers(field(document, side, list), is_faded) for side in _SIDES]
    return keys, np.stack(sides, axis=1), level


def write_table(table: ScoreTable, style: Style) -> Document:
    faded = table.is_faded
    totals, mentions, supports, ranks = table.words()
    classes, rows, place = _classes(table, style)
    *sides, words = table.top_pairs()
    true, pred = (np.array([place.get(row, -1) for row in side.tolist()], int) for side in sides)
    order = np.lexsort((pred, true))
    return ({"recency": list(map(table.recency, rows))} if faded else {}) | {
        **dict(zip(_SAMPLES, table.sample_counts, strict=True)),
        **dict(zip(_TOTALS, write_numbers(totals, faded), strict=True)),
        "one_column": table.one_column,
        "classes": classes,
        "mentions": [mentions[row] for row in rows],
        "support": write_numbers(supports[[*rows, TOP_ROW]], faded),
        "bins": [_write_bins(table, row) for row in [*rows, TOP_ROW]],
        "ranks": write_numbers(ranks[: len(rows)], faded),
        "pairs": {
            "true": true[order].tolist(),
            "pred": pred[order].tolist(),
            "weight": write_numbers(words[order], faded),
        },
    }


def load_table(table: ScoreTable, document: Document, style: Style) -> None:
    faded, settings = table.is_faded, table.settings
    labels, pairs = style.labels(document, "classes"), field(document, "pairs", dict)
    bins, one_column = field(document, "bins", list), field(document, "one_column", bool)
    mentions = load_ints(document, "mentions", 1, 2**62).tolist()
    require(len(bins) - 1 == len(mentions) == len(labels), "the classes' lists differ in length")
    if one_column:
        require(settings.positive in labels and not settings.multilabel, "no class is positive")
        settings.check_two_classes(labels)
    supports = load_numbers(field(document, "support", list), faded)
    truths = load_ints(pairs, "true", 0, len(labels) - 1)
    weights = load_numbers(field(pairs, "weight", list), faded)
    if one_column or settings.multilabel:
        require(not len(truths), "there are pairs, but no class scored highest")
    elif not faded:
        by_truth = sums_by(truths, weights, len(labels), False)
        require(np.array_equal(by_truth, supports[:-1]), "the pairs do not add up to the supports")
    adds_up = table.restore(
        labels,
        one_column,
        [field(document, name, int) for name in _SAMPLES],
        load_numbers([document.get(name) for name in _TOTALS], faded),
        mentions,
        supports,
        load_numbers(field(document, "ranks", list), faded),
        [_load_bins(part, faded) for part in bins],
        (truths, load_ints(pairs, "pred", -1, len(labels) - 1), weights),
    )
    require(adds_up, "the counts do not add up")
    if faded:
        for row, recency in zip(range(len(labels)), field(document, "recency", list), strict=True):
            require(type(recency) is float and 0 <= recency < math.inf, "a recency is out of range")
            table.restore_recency(row, recency)


def write_last(table: LastScoreTable, style: Style) -> Document:
    """The samples themselves, in runs that share their form and their columns."""
    classes, _, place = _classes(table, style)
    samples, weights = table.kept()
    runs: list[Document] = []
    for key, group in groupby(samples, lambda sample: sample and sample[:2]):
        run = list(group)
        if key is None:
            runs.append({"weightless": len(run)})
            continue
        truths, scores = [sample[2] for sample in run], [x for sample in run for x in sample[3]]
        multilabel = table.settings.multilabel
        runs.append(
            {
                "form": _FORMS[key[0]],
                "n": len(run),
                "columns": [place[row] for row in key[1]],
                "true": [mark for marks in truths for mark in marks]
                if multilabel
                else [2 * place[row] + is_bool for row, is_bool in truths],
                "scores": [str(score) if math.isinf(score) else score for score in scores],
            }
        )
    weighted = table.sample_counts[1]
    return {
        "classes": classes,
        "runs": runs,
        "weights": write_numbers(weights) if weighted else None,
    }


def load_last(table: LastScoreTable, document: Document, style: Style) -> None:
    """Count the stored samples again, which checks them as it would a user's."""
    labels, given = style.labels(document, "classes"), optional(document, "weights", list)
    weights = None if given is None else load_numbers(given)
    for run in field(document, "runs", list):
        require(type(run) is dict, "a run is not an object")
        start, n = table.n, field(run, "weightless" if "weightless" in run else "n", int)
        require(0 < n <= table.settings.window.n - start, "the samples do not fit the window")
        own = None if weights is None else weights[start : start + n]
        require(own is None or len(own) == n, "the weights are too few")
        if "weightless" in run:
            require(own is not None and not own.any(), "a sample with weight has no scores")
            commit(table.plan_weightless(n))
        else:
            _load_run(table, run, labels, n, own)
        require(table.n == start + n, "a sample's truth is ignored")
    require(weights is None or len(weights) == table.n, "the weights are too many")
    require(len(table.classes()) == len(labels), "a class has no samples")


def _load_run(
    table: LastScoreTable, run: Document, labels: list[Label], n: int, weights: Words | None
) -> None:
    form, multilabel = field(run, "form", str), table.settings.multilabel
    require(form in (["row"] if multilabel else _FORMS), f"the form {form!r} is unknown")
    names = tuple(labels[i] for i in load_ints(run, "columns", 0, len(labels) - 1).tolist())
    listed = [_INFINITIES[x] if x in ("inf", "-inf") else x for x in field(run, "scores", list)]
    require(set(map(type, listed)) <= {float}, "a score is not a float")
    scores = np.array(listed, np.float64).reshape(n, len(names))
    truths = load_ints(run, "true", 0, 1 if multilabel else 2 * len(labels) - 1)
    require(len(truths) == (scores.size if multilabel else n), "the truths do not fit the scores")
    spelled = [  # each label as a number, and as a bool
        kind(label) if label in (0, 1) else label for label in labels for kind in (int, bool)
    ]
    if form == "dict":
        dicts = [dict(zip(names, row, strict=True)) for row in scores.tolist()]
        commit(
            table.plan_samples([spelled[i] for i in truths.tolist()], dicts, weights, None, None)
        )
    elif form == "column":
        require(names == (table.settings.positive,), "the column is not the positive class's")
        commit(table.plan_matrix(truths, spelled, scores[:, 0], None, weights, None, None))
    else:
        true = truths.astype(bool) if multilabel else truths
        commit(table.plan_matrix(true, spelled, scores, names, weights, None, None))
