"""`python -m benchmarks.verdicts [SEED]` simulates false winners, and the lists of `worst`."""

import sys

import numpy as np

from benchmarks.populations import population, print_table
from streamavg import Comparison, Grouped, compare

COMPARED = "accuracy", "f1_macro", "precision_macro", "recall_binary"
GROUPS, BAD_GROUPS = 200, 3


def false_winners(source, size, runs, seed):
    """The share of `compare`'s verdicts that name one of two equal models. Metrics take turns."""
    rng, winners = np.random.default_rng([seed, size]), 0
    for run in range(runs):
        draw, name = source.draw(rng, size), source.names[run % len(source.names)]
        winners += bool(compare(source.counted(draw), source.counted(draw, 1), name).winner)
    return winners / runs


def triples(rng, rows):
    """Two equal models that disagree on about two rows in three, as is hardest for few rows."""
    truths = rng.integers(2, size=rows)
    baseline = rng.integers(2, size=rows)
    return truths, baseline, np.where(rng.random(rows) < 0.65, 1 - baseline, baseline)


def on_few_rows(rows, runs, seed):
    """For each metric, the share of single looks at a `Comparison` that have a winner."""
    rng, winners = np.random.default_rng([seed, rows]), []
    for _ in range(runs):
        race = Comparison([0, 1])
        race.update_many(*triples(rng, rows))
        counts = race.counts()
        winners.append([bool(counts.difference(name, anytime=False).winner) for name in COMPARED])
    return np.mean(winners, axis=0)


def ever_a_winner(runs, seed, looks=40, rows=20_000):
    """For each metric, the share of streams with a winner at some look: anytime, and if not."""
    rng, source = np.random.default_rng(seed), population("labels", "single")
    ever = np.zeros((runs, 2, len(COMPARED)), bool)
    for run in range(runs):
        race = Comparison(range(4))
        for size in np.diff(np.geomspace(10, rows, looks).astype(int), prepend=0):
            draw = source.draw(rng, size)
            race.update_many(*source.batch(draw)[:2], source.batch(draw, 1)[1])
            counts = race.counts()
            for i, anytime in enumerate((True, False)):
                ever[run, i] |= [
                    counts.difference(x, anytime=anytime).p_value < 0.05 for x in COMPARED
                ]
    return ever.mean(axis=0)


def listed_groups(source, name, runs, seed, bad=0, units=True, groups=GROUPS):
    """The share of runs that list a good group, and the share of the bad groups that are listed.

    Good groups have from 3 to 300 units. A bad one has 150, and half its outputs are another row's.
    """
    rng, wrongly, found = np.random.default_rng([seed, bad]), 0, 0
    for _ in range(runs):
        sizes = np.geomspace(3, 300, groups).astype(int)
        sizes[:bad] = 150
        picked = source.pick(rng, sizes.sum())
        draw = source.of_units(*picked)
        keys = np.arange(groups).repeat(sizes).repeat(source.sizes[picked[0]])
        truths, outputs, _ = source.batch(draw)
        is_spoiled = (keys < bad) & (rng.random(len(keys)) < 0.5)
        outputs[is_spoiled] = rng.permutation(outputs)[is_spoiled]
        state = Grouped(source.template(units=units))
        state.update_many(keys, truths, outputs, **{"unit": draw.ids} if units else {})
        listed = np.array([entry["group"] for entry in state.worst(name)])
        wrongly, found = wrongly + (listed >= bad).any(), found + (listed < bad).sum()
    return wrongly / runs, found / runs / max(bad, 1)


def compare_rows(seed):
    for kind in ("labels", "weights", "multilabel", "scores", "pixels", "tokens", "entities"):
        shapes = (
            ["single"] if kind in ("pixels", "tokens", "entities") else ["equal", "heavy-tailed"]
        )
        shares = (
            np.mean(
                [
                    false_winners(population(kind, x), size, runs // len(shapes), seed)
                    for x in shapes
                ]
            )
            for size, runs in ((50, 400), (500, 200), (5000, 60))
        )
        yield kind.capitalize(), *(f"{share:.1%}" for share in shares)


def worst_rows(seed):
    for kind, shape, name in (
        ("labels", "single", "accuracy"),
        ("labels", "equal", "f1_macro"),
        ("labels", "heavy-tailed", "recall_binary"),
        ("scores", "equal", "roc_auc_binary"),
    ):
        source, units = population(kind, shape), shape != "single"
        wrongly, _ = listed_groups(source, name, 60, seed, units=units)
        _, found = listed_groups(source, name, 15, seed, BAD_GROUPS, units)
        yield f"`{name}`", shape if units else "none", f"{wrongly:.0%}", f"{found:.0%}"


def main(seed):
    columns = "Data", "50 units", "500", "5,000"
    print_table("False winners of `compare`", columns, compare_rows(seed))
    few = np.array([on_few_rows(rows, 600, seed) for rows in (3, 6, 10, 15, 20, 30)])
    titles = "One look at 3 to 30 rows, at worst", "40 looks", "40 looks with `anytime=False`"
    shares = zip(titles, [few.max(axis=0), *ever_a_winner(100, seed)], strict=True)
    rows = [(title, *(f"{share:.1%}" for share in row)) for title, row in shares]
    print_table("False winners of `Comparison`", ("Looks", *COMPARED), rows)
    columns = "Metric", "Units", "Runs that list any of 200 equal groups", "Bad groups found"
    print_table("`worst`", columns, worst_rows(seed))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
