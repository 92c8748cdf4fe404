"""A table of scores as part of a document, and back. docs/format.md describes the result."""

import math
from itertools import groupby

import numpy as np

from streamavg._core.commit import commit
from streamavg._families.scores.areas import sums_by
from streamavg._families.scores.audit import restore
from streamavg._families.scores.samples import UNKNOWN
from streamavg._families.scores.steps import step_scores
from streamavg._families.scores.store import LastScoreTable
from streamavg._families.scores.table import TOP_ROW, Table
from streamavg._families.scores.view import spelled_classes
from streamavg._inputs.arrays import Ints, Words
from streamavg._inputs.labels import Label
from streamavg._inputs.windows import Last
from streamavg._storage.document import Document, Style, field, optional, require
from streamavg._storage.numbers import load_ints, load_numbers, write_numbers

_SAMPLES = ("n", "weighted", "abstained", "bool_truths")
_TOTALS = ("weight", "improbable", "log_loss", "log_loss_carry", "brier", "brier_carry")
_SIDES = ("negative", "positive")
_FORMS = ("column", "row", "dict")
_DECIMAL_STEPS = len(step_scores())
_INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def _classes(table: Table, style: Style) -> tuple[list[object], list[int], dict[int, int]]:
    """The written labels, their rows, and each row's place among them."""
    labels, rows = (list(side) for side in (spelled_classes(table), table.classes().values()))
    order = style.order(labels)
    place = {rows[i]: at for at, i in enumerate(order)}
    return [style.write(labels[i]) for i in order], list(place), place


def _write_sides(words: Words, is_faded: bool) -> Document:
    return {side: write_numbers(words[:, i], is_faded) for i, side in enumerate(_SIDES)}


def _load_sides(document: Document, is_faded: bool) -> Words:
    sides = [load_numbers(field(document, side, list), is_faded) for side in _SIDES]
    return np.stack(sides, axis=1)


def _write_bins(table: Table, row: int, with_steps: bool) -> Document:
    keys, words, level = table.bins(row, False)
    result = {"level": level, "keys": (keys >> level).tolist()} | _write_sides(
        words, table.is_faded
    )
    if with_steps and (steps := table.steps(row)) is not None:
        used = np.flatnonzero(steps.any(axis=(1, 2)))
        result["steps"] = {"at": used.tolist()} | _write_sides(steps[used], table.is_faded)
    return result


def _load_bins(document: Document, table: Table) -> tuple[Ints, Words, int, Words | None]:
    level, steps = field(document, "level", int), None
    require(0 <= level <= 52, "a level is out of range")
    keys = load_ints(document, "keys", -(2**63) >> level, (2**63 - 1) >> level) << level
    if "steps" in document:
        steps = np.zeros((_DECIMAL_STEPS + 3 * len(table.settings.exact_at), 2, 2), np.uint64)
        used = load_ints(document["steps"], "at", 0, len(steps) - 1)
        counts = _load_sides(document["steps"], table.is_faded)
        require(
            len(used) == len(counts) and (np.diff(used) > 0).all(), "the steps are out of order"
        )
        steps[used] = counts
    return keys, _load_sides(document, table.is_faded), level, steps


def _write_fading(table: Table, rows: list[int]) -> Document:
    recency, named = ([table.recency(row)[i] for row in rows] for i in range(2))
    is_usual = set(named) <= {max(recency, default=0.0)}
    return {"recency": recency} | ({} if is_usual else {"named": named})


def _load_fading(table: Table, document: Document, size: int) -> None:
    recency = field(document, "recency", list)
    named = document.get("named", [max(recency, default=0.0)] * size)
    for row, *pair in zip(range(size), recency, named, strict=True):
        require(all(type(x) is float and 0 <= x < math.inf for x in pair), "a recency is wrong")
        table.restore_recency(row, *pair)


def write_table(table: Table, style: Style) -> Document:
    """`==` compares the scores counted: not their type, nor the steps that an old file lacks."""
    faded, narrow = table.is_faded, 0 if style.is_comparing else table.float32_samples
    totals, mentions, supports, unknowns, ranks = table.words()
    classes, rows, place = _classes(table, style)
    *sides, words = table.top_pairs()
    true, pred = (np.array([place.get(row, -1) for row in side.tolist()], int) for side in sides)
    order = np.lexsort((pred, true))
    return (_write_fading(table, rows) if faded else {}) | {
        **dict(zip(_SAMPLES, table.sample_counts, strict=True)),
        **dict(zip(_TOTALS, write_numbers(totals, faded), strict=True)),
        **({"float32": narrow} if narrow else {}),
        **({"unknown": write_numbers(unknowns[[*rows, TOP_ROW]], faded)} if unknowns.any() else {}),
        "one_column": table.one_column,
        "classes": classes,
        "mentions": [mentions[row] for row in rows],
        "support": write_numbers(supports[[*rows, TOP_ROW]], faded),
        "bins": [_write_bins(table, row, not style.is_comparing) for row in [*rows, TOP_ROW]],
        "ranks": write_numbers(ranks[: len(rows)], faded),
        "pairs": {
            "true": true[order].tolist(),
            "pred": pred[order].tolist(),
            "weight": write_numbers(words[order], faded),
        },
    }


def load_table(table: Table, document: Document, style: Style) -> None:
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
    highest = load_ints(pairs, "pred", -1, len(labels) - 1)
    require(document.get("abstained") or (highest >= 0).all(), "a pair abstains, but no sample")
    unknowns = np.zeros_like(supports)
    if "unknown" in document:
        unknowns = load_numbers(field(document, "unknown", list), faded)
    narrow = field(document, "float32", int) if "float32" in document else 0
    adds_up = restore(
        table,
        labels,
        one_column,
        [*(field(document, name, int) for name in _SAMPLES), narrow],
        load_numbers([document.get(name) for name in _TOTALS], faded),
        mentions,
        supports,
        unknowns,
        load_numbers(field(document, "ranks", list), faded),
        [_load_bins(part, table) for part in bins],
        (truths, highest, weights),
    )
    require(adds_up, "the counts do not add up")
    if faded:
        _load_fading(table, document, len(labels))


def write_last(table: LastScoreTable, style: Style) -> Document:
    """The samples themselves, in runs that share their form and their columns."""
    classes, _, place = _classes(table, style)
    samples, weights = table.kept()
    runs: list[Document] = []
    by_type = not style.is_comparing
    for key, group in groupby(samples, lambda x: x and (x[0], x[1], by_type and x[2])):
        if key is None:
            runs.append({"weightless": len(list(group))})
            continue
        run = [sample for sample in group if sample]
        form, columns, was_float32, _, _ = run[0]
        truths = [mark for sample in run for mark in sample[3]]
        if not table.settings.multilabel:
            truths = [2 * place[sample[3][0]] + sample[3][1] for sample in run]
        runs.append(
            {
                "form": _FORMS[form],
                "n": len(run),
                "columns": [place[row] for row in columns],
                "true": truths,
                "scores": [str(x) if math.isinf(x) else x for sample in run for x in sample[4]],
            }
            | ({"float32": True} if by_type and was_float32 else {})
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
    spelled = [  # each label as a number, and as a bool
        kind(label) if label in (0, 1) else label for label in labels for kind in (int, bool)
    ]
    window = table.settings.window
    assert isinstance(window, Last)
    for run in field(document, "runs", list):
        require(type(run) is dict, "a run is not an object")
        start, n = table.n, field(run, "weightless" if "weightless" in run else "n", int)
        require(0 < n <= window.n - start, "the samples do not fit the window")
        own = None if weights is None else weights[start : start + n]
        require(own is None or len(own) == n, "the weights are too few")
        if "weightless" in run:
            require(own is not None and not own.any(), "a sample with weight has no scores")
            commit(table.plan_weightless(n))
        else:
            _load_run(table, run, labels, spelled, own)
        require(table.n == start + n, "a sample's truth is ignored")
    require(weights is None or len(weights) == table.n, "the weights are too many")
    require(len(table.classes()) == len(labels), "a class has no samples")


def _load_run(
    table: LastScoreTable,
    run: Document,
    labels: list[Label],
    spelled: list[Label],
    weights: Words | None,
) -> None:
    form, n, multilabel = field(run, "form", str), run["n"], table.settings.multilabel
    require(form in (["row"] if multilabel else _FORMS), f"the form {form!r} is unknown")
    names = tuple(labels[i] for i in load_ints(run, "columns", 0, len(labels) - 1).tolist())
    listed = [_INFINITIES[x] if x in ("inf", "-inf") else x for x in field(run, "scores", list)]
    require(set(map(type, listed)) <= {float}, "a score is not a float")
    scores = np.array(listed, np.float64).reshape(n, len(names))
    truths = load_ints(run, "true", 0, UNKNOWN if multilabel else 2 * len(labels) - 1)
    require(len(truths) == (scores.size if multilabel else n), "the truths do not fit the scores")
    narrow = "float32" in run and field(run, "float32", bool)
    if form == "dict":
        dicts = [dict(zip(names, row, strict=True)) for row in scores.tolist()]
        given = [spelled[i] for i in truths.tolist()]
        plan = table.plan_stored(given, None, dicts, None, weights, True, narrow)
    elif form == "column":
        require(names == (table.settings.positive,), "the column is not the positive class's")
        plan = table.plan_stored(truths, spelled, scores[:, 0], None, weights, False, narrow)
    else:
        true = truths.astype(np.uint8) if multilabel else truths
        plan = table.plan_stored(true, spelled, scores, names, weights, False, narrow)
    commit(plan)
