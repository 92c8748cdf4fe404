"""Stored states of scores open whole, for good, and go on as their originals would."""

import pickle
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from streamavg import Fading, Grouped, Last, Ledger, ScoreAccumulator, Within, dumps, load, loads

GOLDEN = Path(__file__).parent / "golden" / "v2"
SECOND = timedelta(seconds=1)
I = np.arange(24)  # noqa: E741
P = I * 7 % 24 / 23
ROWS = np.stack([P / 2, P / 2, 1 - P], axis=1)
DICTS = [{"a": p, "b": 1 - p} if i % 5 else {"c": 1.0} for i, p in enumerate(P.tolist())]
LABELS = np.array([*"abc"])[I % 3]
RECIPES = {  # the settings, and the arguments of update_many
    "scores": ({"pos_label": "a", "max_bins": 8}, (LABELS[I % 2], P)),
    "scores-logits": ({"max_bins": None}, (I % 3 == 0, np.append(P[1:] * 9 - 4, np.inf), I / 10)),
    "scores-rows": ({"classes": [*"cab"], "ignore": "b", "eps": 1e-7}, (LABELS, ROWS)),
    "scores-multilabel": ({"multilabel": True}, (ROWS[::-1] > 0.3, ROWS)),
    "scores-last": ({"window": Last(10)}, (LABELS, DICTS, I % 4)),
    "scores-within": ({"window": Within(4 * SECOND, SECOND)}, (LABELS, DICTS)),
    "scores-fading": ({"window": Fading(4 * SECOND), "max_bins": 8}, (I % 3, ROWS)),
}


def fed(name, state):
    settings, arguments = RECIPES[name]
    timed = name.endswith(("within", "fading"))
    state = ScoreAccumulator(**settings) if state is None else state
    state.update_many(*arguments, t=I / 4 if timed else None)
    return state


def originals():
    groups, ledger = Grouped(ScoreAccumulator()), Ledger()
    groups.update_many(LABELS, I % 2, P)
    ledger.put("shard", fed("scores", None), 1)
    states = {name: fed(name, None) for name in RECIPES}
    return states | {"grouped-scores": groups, "ledger-scores": ledger}


@pytest.mark.parametrize("name", originals())
def test_a_file_opens_whole_and_goes_on(name):
    path, original = GOLDEN / f"{name}.json", originals()[name]
    assert dumps(load(path)) == dumps(loads(dumps(load(path))))
    for loaded in (load(path), pickle.loads(path.with_suffix(".pickle").read_bytes())):
        if name == "scores-fading":  # whose last bits are those of the platform's exp2
            assert loaded.metrics() == pytest.approx(original.metrics(), abs=1e-12)
        else:
            assert loaded == original
        if name in RECIPES:
            expected = fed(name, original.copy()).metrics()
            assert fed(name, loaded).metrics() == pytest.approx(expected, abs=1e-12)


def test_pickled_results_open():
    counts, value, report = pickle.loads((GOLDEN / "score-results.pickle").read_bytes())
    acc = fed("scores", None)
    assert counts == acc.counts()
    assert (value, value.low) == (acc.roc_auc("binary"), acc.roc_auc("binary").low)
    assert str(report) == str(originals()["grouped-scores"].report())
