"""Seeded rows, and what one process makes of them, for the DataFrame engines' tests."""

import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa

from streamavg import (
    Accumulator,
    Comparison,
    EntityAccumulator,
    Fading,
    Grouped,
    Last,
    ScoreAccumulator,
    Within,
)

HOUR = timedelta(hours=1)

CALLS = {
    "plain": {},
    "text": {"y_true": "name", "y_pred": "guess"},
    "one column twice": {"y_pred": "y_true"},
    "settings": {"template": Accumulator(range(12), ignore=3, confusion=False)},
    "weights": {"w": "w"},
    "groups": {"by": "country", "w": "w"},
    "groups by several columns": {"by": ["country", "y_true", "name"]},
    "groups by a list of one": {"by": ["country"]},
    "multilabel": {"y_true": "tags", "y_pred": "found", "template": Accumulator(multilabel=True)},
    "a column of scores": {
        "y_true": "hit",
        "y_pred": "logit",
        "w": "w",
        "template": ScoreAccumulator(max_bins=256),
    },
    "arrays of scores, in groups": {
        "y_pred": "ps",
        "by": "country",
        "template": ScoreAccumulator(),
    },
    "columns of scores, in a window": {
        "y_true": "country",
        "y_pred": ["p_fr", "p_de", "p_jp"],
        "t": "t",
        "template": ScoreAccumulator(["fr", "de", "jp"], window=Within(HOUR)),
    },
    "multilabel scores": {
        "y_true": "tags",
        "y_pred": "ps",
        "template": ScoreAccumulator(multilabel=True),
    },
    "two models": {"y_pred": ["y_pred", "other"], "template": Comparison()},
    "two models, in groups": {"y_pred": ["y_pred", "other"], "by": "hit", "template": Comparison()},
    "units": {"unit": "user", "w": "w"},
    "units of two columns, in groups": {"unit": ["country", "user"], "by": "hit"},
    "units of scores, in a window": {
        "y_true": "hit",
        "y_pred": "logit",
        "unit": "user",
        "t": "t",
        "template": ScoreAccumulator(window=Within(HOUR, step=HOUR / 2)),
    },
    "a background class": {"template": Accumulator(background=0)},
    "unknown cells": {
        "y_true": "known",
        "y_pred": "found",
        "template": Accumulator(multilabel=True),
    },
    "entities": {
        "y_true": "bio",
        "y_pred": "tagged",
        "unit": "user",
        "template": EntityAccumulator(),
    },
    "window": {"t": "t", "template": Accumulator(window=Within(HOUR))},
    "groups in a window": {"t": "t", "by": "country", "template": Accumulator(window=Within(HOUR))},
}

REFUSALS = [
    ({"y_true": "label"}, ValueError, "no column 'label'.*y_true=.*'y_pred'"),
    ({"by": "city"}, ValueError, "no column 'city'"),
    ({"by": ["country", "city"]}, ValueError, "no column 'city'"),
    ({"by": ("country", "name")}, ValueError, "or to a list of them"),
    ({"by": ["country", "country"]}, ValueError, "each once"),
    ({"by": []}, ValueError, "one or more columns"),
    ({"y_true": ["y_true", "name"]}, TypeError, "one column"),
    ({"y_pred": ["y_pred", "guess"]}, TypeError, "one column"),
    ({"template": Comparison()}, ValueError, "two columns"),
    ({"template": Comparison(), "y_pred": ["y_pred", "other"], "w": "w"}, ValueError, "no weights"),
    ({"y_pred": None}, TypeError, "y_pred must be the name"),
    ({"template": Accumulator(window=Last(5))}, ValueError, "cannot merge"),
    ({"template": Accumulator(window=Fading(5)), "by": "country"}, ValueError, "cannot merge"),
    ({"template": Accumulator(window=Within(HOUR))}, ValueError, "t="),
    ({"t": "t"}, ValueError, "no time window"),
    ({"unit": "id"}, ValueError, "no column 'id'"),
    (
        {"template": Comparison(), "y_pred": ["y_pred", "other"], "unit": "name"},
        TypeError,
        "compare",
    ),
    ({"template": Grouped(by="city"), "by": "country"}, ValueError, "the parts 'city'"),
    ({"template": Grouped()}, ValueError, "by="),
    ({"template": Within(HOUR)}, TypeError, "template must be"),
]


def seeded(n=2000):
    """Sorted by class, so that shards see different classes. Only the first rows hold nulls."""
    rng = np.random.default_rng(0)
    y_true = np.sort(rng.integers(0, 12, n))
    y_pred = np.where(rng.random(n) < 0.7, y_true, rng.integers(0, 12, n))
    abstains = (np.arange(n) < n // 5) & (rng.random(n) < 0.2)
    tags, found = (
        [np.flatnonzero(row).tolist() for row in side] for side in rng.random((2, n, 6)) < 0.3
    )
    micros = 1_700_000_000 * 10**6 + rng.integers(0, 3 * 3600 * 10**6, n)
    columns = {
        "y_true": y_true,
        "y_pred": pa.array(y_pred, mask=abstains),
        "name": [f"class {label}" for label in y_true],
        "guess": pa.array([f"class {label}" for label in y_pred], mask=abstains),
        "w": rng.random(n) * 10.0 ** rng.integers(-6, 6, n),
        "country": rng.choice(["fr", "de", "jp"], n),
        "tags": tags,
        "found": found,
        "t": pa.array(micros, pa.timestamp("us", "UTC")),
        "other": np.where(rng.random(n) < 0.8, y_true, rng.integers(0, 12, n)),
        "hit": y_true == y_pred,
        "logit": np.append(rng.normal(y_true == y_pred)[1:], np.inf),
        "ps": rng.dirichlet(np.ones(12), n).round(3).tolist(),
    } | dict(zip(["p_fr", "p_de", "p_jp"], rng.dirichlet(np.ones(3), n).T, strict=True))
    bio, tagged = rng.choice(["O", "B-PER", "I-PER", "B-LOC"], (2, n, 5)).tolist()
    cells = [list(enumerate(row)) for row in rng.choice([True, False, None], (n, 6))]
    columns |= {"user": rng.integers(0, 300, n), "bio": bio, "tagged": tagged}
    return pa.table(columns | {"known": pa.array(cells, pa.map_(pa.int64(), pa.bool_()))})


def cells(row, names):
    return tuple(row[name] for name in names) if type(names) is list else row[names]


def one_process(
    table, y_true="y_true", y_pred="y_pred", w=None, t=None, by=None, unit=None, template=None
):
    """The rows as Python values, counted one at a time."""
    acc = Accumulator() if template is None else template.copy()
    acc = type(acc)(**acc.settings | {"units": True}) if unit else acc
    state = Grouped(acc, by=by) if by else acc
    for row in table.to_pylist(maps_as_pydicts="strict"):
        key = [] if by is None else [cells(row, by)]
        if isinstance(acc, Comparison):
            state.update(*key, row[y_true], *cells(row, y_pred))
        else:
            options = {"t": row.get(t)} | ({"unit": cells(row, unit)} if unit else {})
            state.update(*key, row[y_true], cells(row, y_pred), row.get(w, 1), **options)
    return state


def shards(table, count):
    cuts = np.linspace(0, len(table), count + 1).astype(int)
    return [table[cuts[i] : cuts[i + 1]] for i in range(count)]


def run_python(*arguments, env=None):
    """What a new Python process prints."""
    root = Path(__file__).parents[1]
    done = subprocess.run(
        [sys.executable, *arguments], cwd=root, env=env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def engines_imported_by(engine):
    code = f"import sys, streamavg.engines.{engine}; print(*sys.modules)"
    return {"dask", "pyspark", "torch"}.intersection(run_python("-c", code).split())
