"""Groups, clocks and flattened counts as release 0.2 stored them, with what it read from each.

The files in golden/v2-groups were written by that release (commit f738a0b) running this script.
Never change one, nor its recipe.
"""

import json
import pickle
import warnings
from datetime import timedelta
from pathlib import Path

import numpy as np

from streamavg import (
    Accumulator,
    Comparison,
    Fading,
    Grouped,
    Last,
    Ledger,
    ScoreAccumulator,
    Within,
    dumps,
)

GOLDEN = Path(__file__).parent / "golden" / "v2-groups"
MINUTE, FUTURE = timedelta(minutes=1), 7_000_000_000  # in the year 2191
ROW = np.arange(60)
KEYS = [["fr", 7, ("de", 2), True][i % 4] for i in ROW]
Y, P, SCORE = ROW % 3, ROW * ROW % 7 % 3, ROW * 37 % 60 / 61
ROWS = np.stack([SCORE / 2, SCORE / 2, 1 - SCORE], axis=1)


def fed(state, *columns, **options):
    state.update_many(*columns, **options)
    return state


def grouped(template, *columns, start=None, keys=KEYS):
    times = {} if start is None else {"t": start + 2.0 * ROW}
    return fed(Grouped(template), keys, *columns, **times)


def ledger_with_a_future_clock():
    ledger = Ledger()
    for source, start in enumerate([0, FUTURE]):
        ledger.put(source, fed(Accumulator(window=Within(MINUTE)), Y, P, t=start + ROW))
    return ledger


RECIPES = {
    "labels": lambda: grouped(Accumulator(), Y, np.where(ROW % 11, P, None), ROW % 5 / 4),
    "no-pairs": lambda: grouped(Accumulator(confusion=False), Y, np.where(ROW % 11, P, None)),
    "few-classes": lambda: grouped(Accumulator(max_classes=2), ROW % 4, ROW % 4),
    "multilabel": lambda: grouped(Accumulator(multilabel=True), ROWS > 0.3, ROWS[::-1] > 0.4),
    "within": lambda: grouped(Accumulator(window=Within(MINUTE, max_ahead=MINUTE)), Y, P, start=0),
    "twin-keys": lambda: grouped(Accumulator(), Y, P, keys=[1, "1"] * 30),
    "scores": lambda: grouped(ScoreAccumulator(max_bins=8), Y % 2, SCORE),
    "scores-rows": lambda: grouped(ScoreAccumulator(), Y, ROWS, ROW % 5 / 4),
    "scores-multilabel": lambda: grouped(ScoreAccumulator(multilabel=True), ROWS[::-1] > 0.3, ROWS),
    "scores-within": lambda: grouped(ScoreAccumulator(window=Within(MINUTE)), Y, ROWS, start=0),
    "scores-last": lambda: grouped(ScoreAccumulator(window=Last(9)), Y % 2, SCORE),
    "scores-fading": lambda: grouped(ScoreAccumulator(window=Fading(MINUTE)), Y, ROWS, start=0),
    "comparison": lambda: grouped(Comparison(), Y, P, P[::-1]),
    "future-groups": lambda: grouped(Accumulator(window=Within(MINUTE)), Y, P, start=FUTURE),
    "future-within": lambda: fed(Accumulator(window=Within(MINUTE)), Y, P, t=FUTURE + ROW),
    "future-fading": lambda: fed(Accumulator(window=Fading(MINUTE)), Y, P, t=FUTURE + ROW),
    "future-ledger": ledger_with_a_future_clock,
    "flattened": lambda: fed(Accumulator(), Y.reshape(6, 10), P.reshape(6, 10), flatten=True),
}


def answers(state):
    """Each group's metrics, or the state's, as JSON would give them back."""
    state = state.total() if isinstance(state, Ledger) else state
    parts = state.items() if isinstance(state, Grouped) else [("all", state.counts())]
    found = {"now": str(state.now)}
    for key, counts in parts:
        for side in ("baseline", "candidate") if hasattr(counts, "baseline") else [None]:
            snapshot = getattr(counts, side) if side else counts
            names = ["n", "total_weight", "f1_macro", "precision_weighted"]
            if hasattr(snapshot, "roc_auc"):
                names[2:] = ["roc_auc_macro", "average_precision_micro", "log_loss"]
            found |= snapshot.metrics(names, prefix=f"{key!r} {side} ")
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    GOLDEN.mkdir(exist_ok=True)
    states = {name: make() for name, make in RECIPES.items()}
    for name, state in states.items():
        (GOLDEN / f"{name}.json").write_text(dumps(state))
        (GOLDEN / f"{name}.pickle").write_bytes(pickle.dumps(state, 4))
    (GOLDEN / "answers.txt").write_text(json.dumps({k: answers(v) for k, v in states.items()}))
    windows = [Within(MINUTE), Within(MINUTE, max_ahead=MINUTE), Fading(3), Fading(MINUTE), Last(2)]
    reports = [states["labels"].report(), states["labels"].report(pos_label=1)]
    results = {"windows": windows, "reports": reports, "printed": list(map(str, reports))}
    (GOLDEN / "results.pickle").write_bytes(pickle.dumps(results, 4))
