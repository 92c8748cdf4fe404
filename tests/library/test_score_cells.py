"""A cell of scores holds exactly what a plain table of its samples would."""

import json
import math
import tracemalloc

import numpy as np
import pytest

from streamavg import Grouped, ScoreAccumulator
from streamavg._core.commit import commit
from streamavg._families.scores.cells.roc import roc_aucs
from streamavg._families.scores.cells.store import ScoreCells
from streamavg._families.scores.family import Scores
from streamavg._inputs.twins import recounting
from streamavg._state.names import NAMES, named_value
from streamavg._state.protocols import Read
from streamavg._storage.document import JSON

FAMILY, CELLS = Scores(), 7
EVERY = np.arange(CELLS)
ODD = [0.0, -0.0, 1.0, 0.5, 0.7, 1e-300]


def one_column(rng, n):
    return rng.integers(2, size=n), np.where(rng.random(n) < 0.2, rng.choice(ODD, n), rng.random(n))


def logits(rng, n):
    scores = np.where(rng.random(n) < 0.05, rng.choice([np.inf, -1e300], n), rng.normal(size=n))
    return rng.random(n) < 0.3, scores


def rows(rng, n):
    return rng.integers(4, size=n), rng.dirichlet(np.ones(4), n).round(rng.choice([1, 9]))


def dicts(rng, n, names=tuple("abcdef")):
    scores = [{x: rng.random() for x in rng.choice(names, rng.integers(4))} for _ in range(n)]
    scores[0] = dict.fromkeys(names[:6], 0.25)
    return [names[0], *rng.choice(names, n - 1)], scores


def multilabel(rng, n):
    truths = rng.choice([0, 0, 1, np.nan], (n, 3))
    return truths, rng.random((n, 3)) * (rng.random((n, 3)) < 0.8)


def multilabel_dicts(rng, n):
    return [{x} if x < "e" else set() for x in dicts(rng, n)[0]], dicts(rng, n)[1]


def named(rng, n):
    return rng.choice(["spam", "ham", "?"], n), rng.random(n).astype(np.float32)


FORMS = {
    "one column": (one_column, {}),
    "logits": (logits, {}),
    "named, float32": (named, {"pos_label": "spam", "ignore": "?"}),
    "rows": (rows, {}),
    "rows, with ignore and background": (rows, {"ignore": 3, "background": 0}),
    "dicts": (dicts, {}),
    "dicts, declared": (dicts, {"classes": list("gfedcba"), "background": "b"}),
    "many classes": (lambda rng, n: dicts(rng, n, tuple(range(90))), {}),
    "multilabel": (multilabel, {"multilabel": True, "background": 2}),
    "multilabel dicts": (multilabel_dicts, {"multilabel": True, "classes": list("abcdefg")}),
}


class Case:
    """A few batches, in cells of very unequal sizes, and a plain table for each cell."""

    def __init__(self, form, weighted, max_bins, n=1500):
        make, options = FORMS[form]
        rng, n = (
            np.random.default_rng(len(form)),
            n // 4 if "dicts" in form or "many" in form else n,
        )
        self.settings = ScoreAccumulator(max_bins=max_bins, **options)._settings
        self.batches, self.tables = [], [FAMILY.new_store(self.settings) for _ in EVERY]
        for i in range(3):
            weights = rng.choice([0, 1, 0.3, 2**33], n) if weighted and i else None
            batch = FAMILY.read_batch(self.settings, *make(rng, n), weights)
            cells = rng.choice(EVERY, n, p=[0.8, 0.15, 0.04, 0.006, 0.003, 0, 0.001])
            self.batches.append((batch, cells))
            for cell, part in batch.split(cells):
                commit(recounting().run(self.tables[cell].plan, part))  # its keys may be no truths

    def counted(self, batches=None):
        cells = ScoreCells(self.settings)
        for batch, numbers in self.batches if batches is None else batches:
            commit(cells.plan(batch, numbers))
        return cells

    def loaded(self, text):
        cells = ScoreCells(self.settings)
        cells.load(json.loads(text), CELLS, JSON)
        return cells

    def check(self, cells, times=1):
        """Each cell, and each sum of cells, is its samples' table, so many times over."""
        for chosen in [*EVERY[:, None], EVERY, EVERY[:0:-1], EVERY[:0]]:
            expected = FAMILY.new_store(self.settings)
            for cell in chosen.tolist() * times:
                commit(expected.plan_merge(self.tables[cell]))
            assert cells.store(chosen).write(JSON) == expected.write(JSON)
        assert cells.sizes(EVERY).tolist() == [table.n * times for table in self.tables]


def written(cells):
    return json.dumps(cells.write(CELLS, JSON))


@pytest.fixture(
    scope="module",
    params=[(f, w, bins) for f in FORMS for w, bins in ((0, "auto"), (1, "auto"), (0, 50), (1, 9))],
    ids=str,
)
def case(request):
    return Case(*request.param)


def test_a_cell_is_the_table_of_its_samples(case):
    case.check(case.counted())


def test_the_bytes_do_not_depend_on_how_the_cells_were_filled(case):
    text = written(case.counted())
    merged, stored = ScoreCells(case.settings), ScoreCells(case.settings)
    for i, part in enumerate(reversed(case.batches)):
        source = case.counted([part])
        commit(merged.plan_merge(case.loaded(written(source)) if i == 1 else source, EVERY))
    for cell in reversed(range(CELLS)):
        commit(stored.plan_store(case.tables[cell], cell))
    for cells in (merged, stored, case.loaded(text)):
        assert written(cells) == text
        case.check(cells)


def test_loaded_cells_go_on_counting(case):
    cells = case.loaded(written(case.counted()))
    for batch, numbers in case.batches:
        commit(cells.plan(batch, numbers))
    case.check(cells, 2)


def test_a_mapping_adds_cells_up_and_drops_others(case):
    source, cells = case.counted(), ScoreCells(case.settings)
    before = written(source)
    commit(cells.plan_merge(source, np.array([2, 2, -1, 0, 0])))
    assert cells.store(np.array([2])).write(JSON) == source.store(EVERY[:2]).write(JSON)
    assert cells.store(np.array([0])).write(JSON) == source.store(EVERY[3:5]).write(JSON)
    commit(cells.plan(*case.batches[0]))
    assert written(source) == before


@pytest.mark.parametrize("zero_division", [0.0, math.nan])
def test_values_are_the_snapshots(case, zero_division):
    cells, used = case.counted(), np.flatnonzero([table.n for table in case.tables])
    total = FAMILY.snapshot(cells.store(EVERY), frozenset())
    positive = total._positive() if total._positive() in total.classes else total.classes[0]
    reads = [Read(name, positive, zero_division) for name in NAMES.values()]
    found = dict(zip(NAMES, cells.values(reads, used, frozenset()), strict=True))
    assert [name for name in total.metrics() if found[name] is None] == []
    snapshots = [FAMILY.snapshot(case.tables[cell], frozenset()) for cell in used]
    for name, values in found.items():
        if values is not None:
            expected = [
                named_value(x, NAMES[name], positive, zero_division, True) for x in snapshots
            ]
            assert values == pytest.approx(expected, abs=1e-12, rel=1e-12, nan_ok=True), name


@pytest.mark.parametrize("make", [one_column, logits])
@pytest.mark.parametrize("max_bins", [1, 7, 60, 500, None])
def test_the_roc_auc_of_small_cells_comes_from_their_logs(make, max_bins):
    rng, settings = np.random.default_rng(0), ScoreAccumulator(max_bins=max_bins)._settings
    cells, numbers = ScoreCells(settings), rng.zipf(1.6, 2000) % 40
    commit(cells.plan(FAMILY.read_batch(settings, *make(rng, 2000)), numbers))
    commit(cells.plan_one(2, 1, 0.5, 3))
    every = np.arange(40)
    expected = [
        FAMILY.snapshot(cells.store(cell), frozenset()).roc_auc("binary") for cell in every[:, None]
    ]
    assert roc_aucs(cells, every)[1] == 1  # only the cell with a weight needs a table
    [found] = cells.values([Read(NAMES["roc_auc_binary"], 1, 0.0)], every, frozenset())
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("form", ["one column", "rows", "dicts", "multilabel dicts"])
def test_one_sample_at_a_time(form):
    make, options = FORMS[form]
    rng, settings = np.random.default_rng(1), ScoreAccumulator(**options)._settings
    truths, scores = make(rng, 300)
    weights, numbers = rng.choice([0, 1, 1, 1, 0.5], 300), rng.integers(CELLS, size=300)
    singly, at_once = ScoreCells(settings), ScoreCells(settings)
    for sample in zip(numbers, truths, scores, weights, strict=True):
        singly.plan_one(5, *sample[1:])  # a plan that is dropped leaves nothing
        commit(singly.plan_one(*sample))
    commit(at_once.plan(FAMILY.read_batch(settings, truths, scores, weights), numbers))
    assert written(singly) == written(at_once)


def test_the_cells_refuse_together():
    settings = ScoreAccumulator()._settings
    cells, others = ScoreCells(settings), [ScoreCells(settings) for _ in range(3)]
    commit(cells.plan_one(0, 0, 0.5, 2**62))
    before = written(cells)
    for other, sample, message in zip(
        others,
        [(-1, 0.5, 1), (0, [0.5, 0.5], 1), (0, 0.5, 1.5 * 2**62)],
        ["truths", "one form", "total weight"],
        strict=True,
    ):
        commit(other.plan_one(0, *sample))
        for plan in (
            lambda: cells.plan_one(1, *sample),  # noqa: B023
            lambda: cells.plan_merge(other, np.array([1])),  # noqa: B023
            lambda: cells.plan_store(other.store(EVERY), 1),  # noqa: B023
        ):
            with pytest.raises(ValueError, match=message):
                plan()
        commit(cells.plan_merge(other, np.array([-1])))  # what is dropped is not refused
    assert written(cells) == before


def test_only_the_latest_plan_commits():
    cells = ScoreCells(ScoreAccumulator()._settings)
    old, new = cells.plan_one(0, 1, 0.5, 1), cells.plan_one(1, 1, 0.5, 1)
    with pytest.raises(RuntimeError, match="changed"):
        commit(old)
    commit(new)
    with pytest.raises(RuntimeError, match="changed"):
        commit(new)
    assert cells.sizes(EVERY[:2]).tolist() == [0, 1]


def test_a_cell_becomes_a_table_once_that_is_smaller():
    rng, settings = np.random.default_rng(0), ScoreAccumulator(max_bins=2000)._settings
    cells, numbers = ScoreCells(settings), np.repeat([0, 1, 2], [3000, 3000, 9000])
    scores = rng.random(len(numbers))
    scores[numbers == 1] = scores[numbers == 1].round(1)
    commit(cells.plan(FAMILY.read_batch(settings, scores > 0.4, scores), numbers))
    assert cells.large == [1, 2]  # with many ties; with more samples than bins


def memory_of(count):
    tracemalloc.start()
    try:
        kept = count()  # noqa: F841
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_memory_is_bounded_by_the_bins_and_small_for_a_small_group():
    rng = np.random.default_rng(0)
    truths, scores = rng.integers(2, size=20_000), rng.random(20_000)

    def count(groups, batches):
        state = Grouped(ScoreAccumulator(max_bins=64))
        for i in range(batches):
            state.update_many(np.arange(20_000) % groups, truths, scores / (i + 1))
        return state

    count(4, 1)
    assert memory_of(lambda: count(4, 40)) < 4 * 200_000
    assert memory_of(lambda: count(5000, 1)) < 5000 * 400


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("exact", "n", "count", 0), 1, "add up"),
        (("exact", "n", "count", 0), "1.8", "out of range"),
        (("exact", "n", "cell", 0), 99, "out of range"),
        (("exact", "n"), {"cell": [], "count": []}, "no samples"),
        (("exact", "weight", "count", 0), 2**63, "2\\*\\*63"),
        (("exact", "log_loss", "count", 0), 10**9, "add up"),
        (("exact", "mentions"), {"cell": [], "class": [], "count": []}, "add up"),
        (("exact", "support", "count", -1), 999, "pairs do not add up"),
        (("exact", "support", "count", 0), 0, "holds a 0"),
        (("exact", "negative", "count", 0), 2**64 - 1, "add up|overflow"),
        (("exact", "negative", "key", 0), 0, "score 0"),
        (("exact", "negative", "key", 0), 2**62 + 2**61, "out of order"),
        (("exact", "negative", "class", 0), 4, "out of range"),
        (("exact", "positive", "count"), [1], "length|out of range"),
        (("exact", "positive", "size", 0), 99, "length|out of range"),
        (("exact", "ranks", "rank", -1), 10**12, "out of range"),
        (("exact", "other"), {}, "unknown"),
        (("classes",), [0, 1, 2, 3, 4], "no samples"),
        (("one_column",), True, "pairs"),
        (("shared", 0, "cell"), 99, "out of place"),
    ],
)
def test_numbers_that_no_stream_could_leave_are_refused(path, value, message):
    sound = Case("rows", False, 9, 400)
    document = json.loads(written(sound.counted()))
    *parents, last = path
    place = document
    for step in parents:
        place = place[step]
    place[last] = value
    with pytest.raises(ValueError, match=message):
        sound.loaded(json.dumps(document))


@pytest.mark.parametrize("way", ["batch", "merge", "store"])
def test_whichever_allocation_fails_a_change_is_whole_or_absent(way):
    testcapi = pytest.importorskip("_testcapi")
    case = Case("one column", True, 50)
    first, second = case.batches[:2]
    other = case.counted([second])
    change = {
        "batch": lambda cells: commit(cells.plan(*second)),
        "merge": lambda cells: commit(cells.plan_merge(other, EVERY)),
        "store": lambda cells: commit(cells.plan_store(case.tables[0], 0)),
    }[way]
    cells = case.counted([first])
    before, failures = written(cells), 0
    change(cells)
    after = written(cells)
    for allocation in range(0, 150, 2):
        cells = case.counted([first])
        try:
            testcapi.set_nomemory(allocation, allocation + 1)
            change(cells)
            testcapi.remove_mem_hooks()
        except MemoryError:
            testcapi.remove_mem_hooks()
            assert written(cells) == before
            change(cells)
            failures += 1
        assert written(cells) == after
    assert failures > 5
