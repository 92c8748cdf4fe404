"""States whose scores share bins, as release 0.2 stored them: with no counts by threshold.

The files in golden/shared-bins were written by that release (commit f738a0b) running this script.
Never change one, nor its recipe.
"""

import pickle
from datetime import timedelta
from pathlib import Path

import numpy as np

from streamavg import Fading, Grouped, ScoreAccumulator, Within, dumps

GOLDEN = Path(__file__).parent / "golden" / "shared-bins"
SECOND = timedelta(seconds=1)
NUMBER = np.arange(2000)
SCORES = np.where(NUMBER % 10 < 3, 1 - 0.9, NUMBER * 761 % 2000 / 2000.5)  # 30% lie just under 0.1
TRUTHS = (NUMBER * 7 % 11 < 3 + 5 * SCORES).astype(int)


def counted(truths=TRUTHS, scores=SCORES, t=None, **settings):
    acc = ScoreAccumulator(max_bins=128, **settings)
    acc.update_many(truths, scores, t=t)
    return acc


def grouped():
    groups = Grouped(ScoreAccumulator(max_bins=128))
    groups.update_many(NUMBER % 2, TRUTHS, SCORES)
    return groups


RECIPES = {
    "column": counted,
    "float32": lambda: counted(scores=SCORES.astype(np.float32)),
    "rows": lambda: counted(scores=np.stack([1 - SCORES, SCORES], axis=1)),
    "within": lambda: counted(t=NUMBER / 1000, window=Within(2 * SECOND, SECOND)),
    "fading": lambda: counted(window=Fading(1000)),
    "grouped": grouped,
}

if __name__ == "__main__":
    GOLDEN.mkdir(exist_ok=True)
    files = {"snapshot.pickle": pickle.dumps(counted().counts(), 4)}
    for name, make in RECIPES.items():
        files |= {f"{name}.json": dumps(make()).encode(), f"{name}.pickle": pickle.dumps(make(), 4)}
    for name, content in files.items():
        if not (GOLDEN / name).exists():
            (GOLDEN / name).write_bytes(content)
