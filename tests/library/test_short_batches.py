"""Short batches of arrays are counted in compiled code, just as the general path counts them."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import Accumulator, Fading, Last, dumps
from streamavg._inputs.batch import read_batch
from streamavg._inputs.decisions import read_scores
from tests.library.reference import batch, refused

RANDOM = np.random.default_rng(0)
LOGITS, WIDE = RANDOM.normal(size=(32, 10)).astype(np.float32), RANDOM.normal(size=(32, 50))
LABELS, BITS = RANDOM.integers(10, size=32), RANDOM.random((32, 10)) < 0.3
LETTERS = list("abcdefghij")
MULTI = {"multilabel": True}
CASES = {
    "logits": ({}, LABELS, LOGITS, None),
    "ties": ({}, LABELS.astype(np.uint8), LOGITS.round(), None),
    "wide": ({}, LABELS.tolist(), WIDE, None),
    "strided": ({}, LABELS[::-1], np.asfortranarray(WIDE[:, :20]), None),
    "ignored": ({"ignore": [-100, 3]}, np.where(LABELS < 2, -100, LABELS), LOGITS, None),
    "declared": ({"classes": LETTERS}, [LETTERS[i] for i in LABELS], LOGITS, None),
    "one column": ({}, BITS[:, 0].astype(np.float32), LOGITS[:, 0], 0),
    "bools": ({}, BITS[:, 0], np.float32([0.7, 0.1] * 16), 0.7),
    "multilabel": (MULTI, BITS, LOGITS, 0.5),
    "multilabel floats": (MULTI | {"ignore": 4}, BITS.astype(np.float32), WIDE[:, :10], 0),
    "multilabel declared": (MULTI | {"classes": LETTERS}, BITS.astype(int), LOGITS, 0),
    "many columns": (MULTI, WIDE < -2, -WIDE[::-1], 2),
    "unknown cells": (MULTI | {"ignore": -1}, np.where(LOGITS < -1, -1, BITS), -LOGITS, 0),
    "NaN cells": (MULTI, np.where(LOGITS < -1, np.nan, BITS), -LOGITS, 0),
}


def forbid_the_general_path(monkeypatch):
    for name in ("_update_scores", "_update_many"):
        monkeypatch.setattr(Accumulator, name, lambda *_: pytest.fail("it took the general path"))


@pytest.mark.parametrize("window", [None, Last(40), Fading(20)], ids=repr)
@pytest.mark.parametrize("w", [None, RANDOM.random(32)], ids=["plain", "weighted"])
@pytest.mark.parametrize("case", CASES)
def test_scores(case, w, window, monkeypatch):
    settings, y, scores, threshold = CASES[case]
    short, general = (Accumulator(**settings, window=window) for _ in range(2))
    for state in (short, general, general):
        state._count(read_scores(state._settings, y, scores, w, None, threshold, None))
    forbid_the_general_path(monkeypatch)
    short.update_scores(y, scores, w, threshold=threshold)
    assert dumps(short) == dumps(general)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int16, np.int32, np.float32, float])
@pytest.mark.parametrize("multilabel", [False, True])
def test_labels(dtype, multilabel, monkeypatch):
    y, p = (
        side.astype(dtype) if multilabel else side[:, 0].astype(dtype)
        for side in (BITS, LOGITS > 0)
    )
    short, general = (Accumulator(multilabel=multilabel) for _ in range(2))
    for state in (short, general, general):
        state._count(read_batch(state._settings, y, p, None, None))
    forbid_the_general_path(monkeypatch)
    short.update_many(y, p)
    assert dumps(short) == dumps(general)


@pytest.mark.parametrize("kind", [pd.Series, pl.Series, pa.array, partial(np.array, dtype=object)])
def test_short_columns(kind, monkeypatch):
    y, p = (
        [LETTERS[i] for i in LABELS],
        [LETTERS[i] if i else None for i in range(1, 9)] * 3 + [None] * 8,
    )
    wanted = batch(y, p)
    forbid_the_general_path(monkeypatch)
    assert dumps(batch(kind(y), kind(p))) == dumps(wanted)


def test_sets_and_dicts(monkeypatch):
    y = [set(np.flatnonzero(row).tolist()) for row in BITS]
    p = [dict(enumerate(row)) for row in (LOGITS > 0).tolist()]
    wanted = batch(BITS, LOGITS > 0, multilabel=True, ignore=3)
    forbid_the_general_path(monkeypatch)
    assert batch(y, p, multilabel=True, ignore=3).rows() == wanted.rows()


def test_a_wider_matrix_adds_its_columns():
    acc = Accumulator(multilabel=True)
    for width in (2, 2, 4):
        acc.update_many(np.eye(1, width), np.zeros((1, width)))
    assert acc.hamming_loss() == 1 / 4
    acc.reset()
    acc.update_many(np.eye(1, 3), np.zeros((1, 3)))
    assert acc.hamming_loss() == 1 / 3


@pytest.mark.parametrize(
    ("case", "y", "scores", "match"),
    [
        ("logits", LABELS + 1, LOGITS, "no column"),
        ("logits", LABELS[1:], LOGITS, "31"),
        ("logits", LABELS, np.where(LOGITS > 2, np.nan, LOGITS), "NaN"),
        ("wide", LABELS, np.where(WIDE > 2, np.nan, WIDE), "NaN"),
        ("one column", LABELS, LOGITS[:, 0], "0 or 1"),
        ("one column", LOGITS[:, 1], LOGITS[:, 0], "not whole"),
        ("multilabel", BITS * 2, LOGITS, "only 0 and 1"),
        ("multilabel", BITS, np.where(LOGITS > 2, np.nan, LOGITS), "NaN"),
    ],
)
def test_a_doubtful_batch_gets_the_general_refusal(case, y, scores, match):
    settings, *good, threshold = CASES[case]
    acc = Accumulator(**settings)
    acc.update_scores(*good, threshold=threshold)
    with refused(acc, match):
        acc.update_scores(y, scores, threshold=threshold)
