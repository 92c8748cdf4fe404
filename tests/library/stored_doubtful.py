"""States that the first release counted without a word, and that are now refused or warned about.

The files in golden/doubtful were written by that release (commit 627599c) running this script.
Never change one, nor its recipe.
"""

import pickle
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from streamavg import Accumulator, Fading, Grouped, Last, Ledger, Within, dumps

GOLDEN = Path(__file__).parent / "golden" / "doubtful"
MINUTE = timedelta(minutes=1)


def counted(*columns, t=None, **settings):
    acc = Accumulator(**settings)
    acc.update_many(*columns, t=t)
    return acc


def scored(y_true, scores, classes=None, threshold=None, **settings):
    acc = Accumulator(**settings)
    acc.update_scores(y_true, scores, classes=classes, threshold=threshold)
    return acc


def grouped(labels):
    groups = Grouped()
    groups.update_many(["x", "y"], labels, labels)
    return groups


def ledger(labels):
    result = Ledger()
    for source, label in enumerate(labels):
        result.put(source, counted([label], [label]))
    return result


def bools(t=None, **settings):
    return counted([True, "True", False], [True, "True", "False"], t=t, **settings)


RECIPES = {
    "bools": bools,
    "bools-last": lambda: bools(window=Last(3)),
    "bools-within": lambda: bools([0, 20, 40], window=Within(MINUTE)),
    "bools-fading": lambda: bools([0, 20, 40], window=Fading(MINUTE)),
    "bools-multilabel": lambda: counted([{True}], [{"True"}], multilabel=True),
    "bools-grouped": lambda: grouped([True, "True"]),
    "bools-ledger": lambda: ledger([True, "True"]),
    "numerals-grouped": lambda: grouped([1, "1"]),
    "dates": lambda: counted([datetime(2024, 3, 1)], ["2024-03-01"]),
    "minus-one": lambda: scored([-1, -1, -1, 1], [-2.0, -1.0, -3.0, 2.0], threshold=0),
    "numbered-truths": lambda: scored([-100, 0, 1], np.eye(2)[[0, 0, 1]], ["a", "b"], ignore=-100),
    "indicator-rows": lambda: counted(
        pa.array([[1, 0], [0, 1]]), pa.array([[0, 1], [1, 0]]), multilabel=True, window=Last(2)
    ),
    "other-columns": lambda: counted(
        pd.DataFrame({"a": [1], "b": [0]}),
        pd.DataFrame({"pred_a": [1], "pred_b": [0]}),
        multilabel=True,
    ),
    "map-pairs": lambda: counted([[("a", False)]], [[("a", True)]], multilabel=True),
    "rounded-labels": lambda: counted(pd.Series([2**53 + 1, 3]), pd.Series([2**53 + 1, None])),
    "tiny-weights": lambda: counted([1, 2], [1, 1], 1e-30),
    "tiny-weights-last": lambda: counted([1, 2], [1, 1], [1e-19, 1e-30], window=Last(2)),
}

if __name__ == "__main__":
    GOLDEN.mkdir(exist_ok=True)
    for name, make in RECIPES.items():
        files = {"json": dumps(make()).encode(), "pickle": pickle.dumps(make(), 4)}
        for suffix, content in files.items():
            if not (path := GOLDEN / f"{name}.{suffix}").exists():
                path.write_bytes(content)
