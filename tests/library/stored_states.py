"""One state of every kind, as the files in golden/ hold them.

Those files stand for what users have on disk: never change one, nor the recipe that made it. To
add a kind, add a recipe and run `python -m tests.library.stored_states`, which writes what is new.
"""

import pickle
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from streamavg import Accumulator, Counts, Fading, Grouped, Last, Ledger, Within, dumps
from streamavg._inputs.twins import recounting
from tests.library.reference import at

GOLDEN = Path(__file__).parent / "golden" / "v1"
START = 1_700_000_000
SINGLE = [
    ("cat", "cat", 1, 0),
    ("cat", "dog", 0.1, 4.5),
    (3, "cat", 2, 61),
    ("dog", None, 1, 30),
    ("bird", "fish", 0, 62),
    ("dog", "dog", 2**40, 63.25),
    (3, 3, 1, 70),
    ("cat", "dog", 1, 69),
]
UNWEIGHTED = [(y, p, 1, t) for y, p, _, t in SINGLE]
SETS = [
    ({"a"}, {"a", "b"}, 1, 0),
    ({"a", "c"}, {"a"}, 0.75, 20),
    (set(), set(), 1, 61),
    ({"b"}, None, 1, 62),
    ({"z"}, {"z"}, 0, 63),
    ({"a", "b"}, {"a", "b"}, 2, 64),
]
LABELS = [True, -7, 2**70, 0.5, "é\n", (1, ("a", False)), datetime(2024, 1, 2, 3, 4, 5, 6)]
LABELS.append(datetime(2024, 1, 2, tzinfo=UTC))
KEYS = ["fr", 7, ("de", 2)]
MINUTE = timedelta(minutes=1)


def feed(state, samples, window, shift=0):
    for i, (y, p, w, t) in enumerate(samples):
        key = [KEYS[i % 3]] if isinstance(state, Grouped) else []
        # The release took names beside numbers, so they are counted as it stored them.
        recounting().run(state.update, *key, y, p, w, **at(window, START + t + shift))
    return state


RECIPES = {
    "empty": ([], {}),
    "plain": (UNWEIGHTED, {}),
    "weighted": (SINGLE, {}),
    "no-pairs": (SINGLE, {"confusion": False, "max_classes": 99}),
    "ignore": (SINGLE, {"ignore": [3, "fish"]}),
    "labels": ([(y, LABELS[i // 2], 1, 0) for i, y in enumerate(LABELS)], {"classes": LABELS}),
    "multilabel": (SETS, {"multilabel": True}),
    "last": (UNWEIGHTED, {"window": Last(5)}),
    "last-weighted": (SINGLE, {"window": Last(6)}),
    "last-multilabel": (SETS, {"window": Last(5), "multilabel": True}),
    "within": (SINGLE, {"window": Within(MINUTE)}),
    "within-multilabel": (SETS, {"window": Within(MINUTE, MINUTE / 4), "multilabel": True}),
    "fading-samples": (SINGLE, {"window": Fading(2.5)}),
    "fading-time": (SINGLE, {"window": Fading(MINUTE / 10)}),
    "fading-multilabel": (SETS, {"window": Fading(MINUTE), "multilabel": True}),
}
for _name in ("empty", "weighted", "multilabel", "last", "within", "fading-samples", "fading-time"):
    RECIPES[f"grouped-{_name}"] = RECIPES[_name]


def build(name):
    samples, settings = RECIPES[name]
    acc = Accumulator(**settings)
    return feed(Grouped(acc) if "grouped" in name else acc, samples, settings.get("window"))


def go_on(name, state):
    samples, settings = RECIPES[name]
    return feed(state, samples[:3], settings.get("window"), shift=40)


def storable():
    """Every state that JSON keeps, by the name of its file."""
    columns, ledger = Accumulator(multilabel=True), Ledger()
    columns.update_many(np.array([[1, 0, 0, 0]]), np.array([[1, 1, 0, 0]]))
    ledger.put("worker", build("plain"), seq=3)
    ledger.put(("host", 2), build("weighted"))
    return {name: build(name) for name in RECIPES} | {"columns": columns, "ledger": ledger}


def picklable():
    """Those, and what only pickle keeps."""
    states, other_labels = storable(), Accumulator()
    other_labels.update(b"bytes", frozenset({1}))
    snapshots = ("weighted", "no-pairs", "columns", "last", "within", "fading-time")
    return (
        states
        | {f"counts-{name}": states[name].counts() for name in snapshots}
        | {"counts-hand-built": Counts(["b", "a"], [1, 2.5], [0, 3], [4, 0])}
        | {"other-labels": other_labels}
        | {"windows": [Last(5), Within(MINUTE, MINUTE / 4), Fading(2.5), Fading(MINUTE)]}
    )


if __name__ == "__main__":
    files = {f"{name}.json": dumps(state).encode() for name, state in storable().items()}
    files |= {f"{name}.pickle": pickle.dumps(state, 4) for name, state in picklable().items()}
    GOLDEN.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if not (GOLDEN / name).exists():
            (GOLDEN / name).write_bytes(content)
