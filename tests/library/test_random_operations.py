"""Seeded sequences of operations on scores and comparisons, beside a plain list of the samples."""

import math
import pickle
import random
from collections import namedtuple
from fractions import Fraction

import pytest

from streamavg import (
    Comparison,
    Grouped,
    Last,
    Ledger,
    ScoreAccumulator,
    Within,
    dumps,
    loads,
)
from tests.library.reference import WINDOWS, at, batch, is_timed

Sample = namedtuple("Sample", "key true score w t")
CLASSES = "abcd"
IGNORED = "d"
FORMS = ("column", "row", "dict", "multilabel")


def drawn(chance, form, clock):
    def score():
        return chance.choice([0.0, 0.5, 1.0, 0.25, chance.random(), chance.random() ** 9])

    named = chance.sample(CLASSES, chance.randint(0, 3)) if form == "dict" else CLASSES
    scores = {label: score() for label in named}
    true = chance.choice("abd" if form == "column" else CLASSES)
    return Sample(
        chance.choice("xyz"),
        set(chance.sample(CLASSES, chance.randint(0, 3))) if form == "multilabel" else true,
        {"a": scores["a"]} if form == "column" else scores,
        chance.choice([1, 1, 1, 1, 0, 3, 0.375, 2**33 if chance.random() < 0.1 else 1]),
        clock - chance.choice([0, 0, 1, 4, 12]),
    )


def as_given(sample, form):
    values = list(sample.score.values())
    return values[0] if form == "column" else sample.score if form == "dict" else values


def in_window(samples, window, now):
    """The samples of one group that count, with their weights as they are now."""
    if window is None or isinstance(window, Last):
        return samples[-window.n :] if window else samples
    if isinstance(window, Within):
        return [sample for sample in samples if sample.t > now - 10]
    timed = is_timed(window)
    ages = [(now - x.t) / 4 if timed else (len(samples) - 1 - i) / 5 for i, x in enumerate(samples)]
    return [x._replace(w=x.w * 2**-age) for x, age in zip(samples, ages, strict=True)]


def areas(points):
    """The exact ROC AUC and average precision of (score, is positive, weight) points."""
    sides = {}
    for score, is_positive, w in points:
        sides.setdefault(score, [0, 0])[is_positive] += Fraction(w)
    fp = tp = ordered = precise = 0
    for _, (negative, positive) in sorted(sides.items(), reverse=True):
        ordered += negative * (tp + Fraction(positive, 2))
        fp, tp = fp + negative, tp + positive
        precise += positive * tp / (tp + fp)
    return ordered / (tp * fp) if tp * fp else math.nan, precise / tp if tp else math.nan


def assert_holds(counts, samples, form, is_exact):
    assert counts.n == len(samples)
    samples = [sample for sample in samples if sample.w]
    weight = math.fsum(sample.w for sample in samples)
    assert counts.total_weight == pytest.approx(weight, rel=1e-9, abs=0)
    if not samples:
        return
    labels, pooled = ["a"] if form == "column" else ["a", "b", "c"], []
    tasks = {x: [(s.score.get(x, 0), x in s.true, s.w) for s in samples] for x in labels}
    for chosen, points in [*tasks.items(), (labels, pooled)]:
        reads = counts.roc_auc, counts.average_precision
        for read, wanted in zip(reads, areas(points), strict=True):
            found = read("micro" if points is pooled else "macro", labels=list(chosen))
            assert math.isnan(found) == math.isnan(wanted)
            if not math.isnan(wanted):
                assert found.low - 1e-9 <= wanted <= found.high + 1e-9
                assert found.low == found.high or not is_exact
        pooled += points * (points is not pooled)
    if form in ("column", "multilabel"):
        given = [(score if positive else 1 - score, w) for score, positive, w in pooled]
        right = sum(w for score, positive, w in pooled if positive == (score >= 0.5))
        decided = counts.at(0.5)
        found = decided.accuracy() if form == "column" else decided.ovr_accuracy("micro")
        assert found == pytest.approx(right / weight / len(labels), abs=1e-9)
    else:
        given = [(s.score.get(s.true, 0), s.w) for s in samples]
        right = sum(s.w for s in samples if max(s.score, key=s.score.get, default=0) == s.true)
        assert counts.at().accuracy() == pytest.approx(right / weight, abs=1e-9)
    loss = -sum(w * math.log(min(max(p, 2**-52), 1 - 2**-52)) for p, w in given)
    assert counts.log_loss() == pytest.approx(loss / sum(w for _, w in given), abs=1e-9)


def restarted(state, chance):
    way = chance.choice([lambda x: loads(dumps(x)), lambda x: pickle.loads(pickle.dumps(x))])
    result = way(state)
    assert result == state
    return result


def through_a_ledger(a, b):
    ledger, new = Ledger(), type(a)(**a.settings)
    for source, state, seq in (("a", new, 0), ("b", b, 0), ("a", a, 1), ("b", b, 0), ("a", b, 0)):
        ledger.put(source, state, seq)
    return loads(dumps(ledger)).total()


def run_scores(seed, form, window, grouped, steps=25):
    chance, timed = random.Random(seed), is_timed(window)
    max_bins = chance.choice([None, "auto", 2, 9])
    settings = {"pos_label": "a"} if form == "column" else {"multilabel": form == "multilabel"}
    settings |= {"classes": list(CLASSES)} if form in ("row", "multilabel") else {}
    if form in ("column", "dict") and chance.random() < 0.5:
        settings["classes"] = ["c", "a", "b"]  # without the ignored one, which dicts still score
    empty = ScoreAccumulator(**settings, ignore=IGNORED, window=window, max_bins=max_bins)
    empty = Grouped(empty) if grouped else empty
    states, held, nows, clock = [empty.copy(), empty.copy()], [[], []], [-99, -99], 0
    operations = ["update", "batch", "batch", "restart", "reset"] + ["advance"] * timed
    operations += ["merge", "ledger"] * (timed or not window) + ["revert"] * (not window)
    for _ in range(steps):
        i, operation = chance.randrange(2), chance.choice(operations)
        state, clock = states[i], clock + chance.choice([0, 1, 3, 11])
        if operation in ("update", "batch"):
            new = [drawn(chance, form, clock) for _ in range(chance.choice([1, 3, 20]))]
            rows = [(*[s.key] * grouped, s.true, as_given(s, form), s.w) for s in new]
            if operation == "batch":
                columns = map(list, zip(*rows, strict=True))
                state.update_many(*columns, **at(window, [s.t for s in new]))
            else:
                for row, sample in zip(rows, new, strict=True):
                    state.update(*row, **at(window, sample.t))
            held[i] += [sample for sample in new if sample.true != IGNORED]
            nows[i] = max(nows[i], *(sample.t for sample in new))
        elif operation in ("merge", "ledger") and len(held[0] + held[1]) < 150:
            add = through_a_ledger if operation == "ledger" else type(state).__iadd__
            states[i], held[i], nows[i] = add(state, states[1 - i]), held[0] + held[1], max(nows)
        elif operation == "revert" and held[i] and not grouped:
            sample = held[i].pop(chance.randrange(len(held[i])))
            state.revert(sample.true, as_given(sample, form), sample.w)
        elif operation == "advance":
            state.advance(clock)
            nows[i] = clock
        elif operation == "restart":
            states[i] = restarted(state, chance)
        elif operation == "reset" and chance.random() < 0.3:
            state.reset()
            held[i], nows[i] = [], -99
        keys = "xyz" if grouped else [None]
        groups = {key: [s for s in held[i] if key in (None, s.key)] for key in keys}
        groups = {key: in_window(samples, window, nows[i]) for key, samples in groups.items()}
        is_exact, state = max_bins in (None, "auto"), states[i]
        if grouped:
            assert list(state) == [key for key in keys if groups[key]]
            for key, counts in state.items():
                assert_holds(counts, groups[key], form, is_exact)
        everything = [sample for samples in groups.values() for sample in samples]
        assert_holds(state.total() if grouped else state, everything, form, is_exact)


@pytest.mark.parametrize("grouped", [False, True], ids=["alone", "grouped"])
@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("form", FORMS)
def test_scores(form, window, grouped):
    run_scores(f"{form} {window} {grouped}", form, WINDOWS[window], grouped)


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_a_batch_of_dicts_takes_no_lone_float(window):
    acc = ScoreAccumulator(window=window)
    with pytest.raises(TypeError, match=r"row 1: .* give every row a dict"):
        acc.update_many([1] * 8, [{1: 0.7}, 0.2] + [{1: 0.7}] * 6, **at(window, 0))
    assert acc == ScoreAccumulator(window=window)


@pytest.mark.parametrize("seed", range(6))
def test_comparisons(seed):
    chance, grouped = random.Random(seed), seed % 2
    labels = [None, *chance.choice([range(4), range(-(2**40), 2**40, 2**35), "abcde"])]
    empty = Grouped(Comparison(ignore=labels[1])) if grouped else Comparison(ignore=labels[1])
    states, held = [empty.copy(), empty.copy()], [[], []]
    for _ in range(25):
        i, operation = chance.randrange(2), chance.choice(["update", "batch", "merge", "restart"])
        pools = [*["xyz"] * grouped, labels[1:], labels, labels]
        rows = [list(map(chance.choice, pools)) for _ in range(chance.choice([1, 3, 40]))]
        if operation == "update":
            for row in rows:
                states[i].update(*row)
        elif operation == "batch":
            states[i].update_many(*map(list, zip(*rows, strict=True)))
        elif operation == "merge" and len(held[1 - i]) < 200:
            states[i], rows = through_a_ledger(states[i], states[1 - i]), held[1 - i]
        else:
            states[i], rows = restarted(states[i], chance), []
        held[i] = held[i] + rows
        if held[i]:
            at_once, columns = empty.copy(), list(map(list, zip(*held[i], strict=True)))
            at_once.update_many(*columns)
            assert dumps(states[i]) == dumps(at_once)
            counts = states[i].total() if grouped else states[i]
            for found, column in ((counts.baseline, -2), (counts.candidate, -1)):
                assert found == batch(columns[-3], columns[column], ignore=labels[1]).counts()
