"""A state of every kind in format version 3, with every field that this version added.

The files in golden/v3 were written by release 0.3 running this script. Never change one, nor its
recipe.
"""

import pickle
from datetime import timedelta
from pathlib import Path

import numpy as np

from streamavg import (
    Accumulator,
    Comparison,
    EntityAccumulator,
    Fading,
    Grouped,
    LabelJoiner,
    Last,
    Ledger,
    Monitor,
    ScoreAccumulator,
    Within,
    dumps,
)

GOLDEN = Path(__file__).parent / "golden" / "v3"
MINUTE = timedelta(minutes=1)
WITHIN = Within(MINUTE, step=MINUTE / 3)
ROW = np.arange(24)
Y, P, W, SCORE = ROW % 3, ROW * ROW % 7 % 3, ROW % 5 / 4, ROW * 37 % 60 / 64
GUESSES = np.where(ROW % 11, P, None)
ROWS = np.stack([SCORE / 2, SCORE / 2, 1 - SCORE], axis=1)
CELLS = np.where(ROW[:, None] % 7 == np.arange(3), np.nan, ROWS[::-1] > 0.3)
KEYS = [["fr", 7, ("de", 2), True][i % 4] for i in ROW]
PARTS = {"country": [["fr", "de"][i % 2] for i in ROW], "day": ROW // 12}
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TRUE_TAGS = np.where(ROW[:, None] % 5 == np.arange(4), -100, (ROW[:, None] + np.arange(4)) % 5)
TAGGED = (ROW[:, None] + np.arange(4) + (ROW[:, None] % 6 == np.arange(4))) % 5


def fed(state, *columns, **options):
    state.update_many(*columns, **options)
    return state


def grouped(template, *columns, **options):
    return fed(Grouped(template), KEYS, *columns, **options)


def by_parts(template, *columns, **options):
    return fed(Grouped(template, by=list(PARTS), max_groups=50), PARTS, *columns, **options)


def entities(**options):
    return EntityAccumulator(tags=TAGS, ignore=-100, **options)


def bools():
    """One class, which is True in one group and 1 in another."""
    return fed(fed(Grouped(), "a", [True, False], [True, True]), "b", [1, 0], [1, 1])


def ledger():
    result = Ledger()
    for source in ("a", 2):
        result.put(source, RECIPES["units"](), seq=3)
    return result


def monitor(state, *keys, t=None, **options):
    result, y = Monitor(5000, **options), np.arange(120) % 2
    for block in range(4):
        fed(state, *keys, y, np.where(np.arange(120) % (7 + block), y, 1 - y), t=t)
        result.check(state.at(0.5) if isinstance(state, ScoreAccumulator) else state)
    return result


def joiner():
    """It holds pairs and waiting halves of both sides, with units. One prediction came late."""
    result = LabelJoiner(Grouped(Accumulator(units=True)), MINUTE, default=0, max_ahead=None)
    result.predict_many(ROW[:9], P[:9], t=100 + ROW[:9], keys=KEYS[:9], unit=ROW[:9] % 4)
    result.label_many(ROW[5:12], Y[5:12], t=110 + ROW[5:12])
    result.predict_many([99], [1], t=0, keys="fr")
    return result


RECIPES = {
    "plain": lambda: fed(Accumulator(background=0), Y, GUESSES, W),
    "excused": lambda: fed(Accumulator(ignore=2), Y, P),
    "flattened": lambda: fed(Accumulator(), Y.reshape(4, 6), P.reshape(4, 6), flatten=True),
    "unknown-cells": lambda: fed(Accumulator(multilabel=True), CELLS, ROWS > 0.4, W),
    "unknown-cells-last": lambda: fed(
        Accumulator(multilabel=True, window=Last(9)), CELLS, ROWS > 0.4
    ),
    "unknown-cells-fading": lambda: fed(
        Accumulator(multilabel=True, window=Fading(5)), CELLS, ROWS > 0.4
    ),
    "within": lambda: fed(Accumulator(window=Within(MINUTE, max_ahead=None)), Y, P, t=4 * ROW),
    "units": lambda: fed(Accumulator(units=True), Y, GUESSES, W, unit=list("abcdef" * 4)),
    "units-numbered": lambda: fed(Accumulator(units=True, window=WITHIN), Y, P, t=4 * ROW),
    "groups": lambda: grouped(Accumulator(background=[0]), Y, GUESSES, W),
    "groups-empty": lambda: Grouped(Accumulator(units=True, window=WITHIN), by="user"),
    "groups-bools": bools,
    "groups-no-pairs": lambda: grouped(Accumulator(confusion=False), Y, GUESSES),
    "groups-multilabel": lambda: grouped(Accumulator(multilabel=True), CELLS, ROWS > 0.4, W),
    "groups-by": lambda: by_parts(
        Accumulator(units=True, window=WITHIN), Y, P, t=4 * ROW, unit=ROW % 5
    ),
    "groups-last": lambda: by_parts(Accumulator(window=Last(4)), Y, P),
    "groups-fading": lambda: by_parts(Accumulator(window=Fading(MINUTE)), Y, P, t=4 * ROW),
    "scores": lambda: fed(ScoreAccumulator(max_bins=4, exact_at=1 / 3), Y % 2, SCORE, W),
    "scores-float32": lambda: fed(ScoreAccumulator(background=0), Y, ROWS.astype(np.float32)),
    "scores-unknown-cells": lambda: fed(ScoreAccumulator(multilabel=True), CELLS, ROWS),
    "scores-last": lambda: fed(ScoreAccumulator(multilabel=True, window=Last(9)), CELLS, ROWS),
    "scores-fading": lambda: fed(ScoreAccumulator(window=Fading(MINUTE)), Y, ROWS, t=4 * ROW),
    "scores-units": lambda: fed(ScoreAccumulator(units=True), Y % 2, SCORE, unit=ROW % 5),
    "scores-groups": lambda: grouped(ScoreAccumulator(), Y, ROWS.astype(np.float32), W),
    "scores-groups-shared": lambda: grouped(ScoreAccumulator(max_bins=5), Y == 1, SCORE % 0.25 - 1),
    "scores-groups-multilabel": lambda: by_parts(
        ScoreAccumulator(multilabel=True, window=WITHIN), CELLS, ROWS, t=4 * ROW
    ),
    "entities": lambda: fed(entities(scheme="IOB2"), TRUE_TAGS, TAGGED, W),
    "entities-last": lambda: fed(entities(window=Last(9)), TRUE_TAGS, TAGGED),
    "entities-fading": lambda: fed(entities(window=Fading(5)), TRUE_TAGS, TAGGED),
    "entities-groups": lambda: grouped(entities(units=True), TRUE_TAGS, TAGGED, unit=ROW % 3),
    "comparison": lambda: fed(Comparison(background=0), Y, GUESSES, P[::-1]),
    "comparison-groups": lambda: grouped(Comparison(), Y, GUESSES, P[::-1]),
    "ledger": ledger,
    "monitor": lambda: monitor(Accumulator(), independent=True),
    "monitor-groups": lambda: monitor(Grouped(), list("aab" * 40), min_drop=0.02),
    "monitor-within": lambda: monitor(ScoreAccumulator(window=WITHIN), t=0),
    "monitor-units": lambda: monitor(Accumulator(units=True)),
    "joiner": joiner,
    "checkpoint": lambda: {"state": RECIPES["groups"](), "offset": 42},
}
# Snapshots, which are stored only as pickles
SNAPSHOTS = {
    f"counts-{name}": lambda name=name: RECIPES[name]().counts()
    for name in (
        *("flattened", "unknown-cells", "units-numbered"),
        *("scores-units", "entities", "comparison"),
    )
}

if __name__ == "__main__":
    GOLDEN.mkdir(exist_ok=True)
    for name, make in (RECIPES | SNAPSHOTS).items():
        (GOLDEN / f"{name}.pickle").write_bytes(pickle.dumps(make(), 4))
        if name in RECIPES:
            (GOLDEN / f"{name}.json").write_text(dumps(make()))
