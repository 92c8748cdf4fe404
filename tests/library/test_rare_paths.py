"""Paths that ordinary streams seldom take: fast paths that give up, and refusals."""

import math
import os
import zlib
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

from streamavg import (
    Accumulator,
    Fading,
    Grouped,
    LabelJoiner,
    Last,
    Monitor,
    ScoreAccumulator,
    dumps,
    load,
    loads,
    save,
)
from streamavg._families.labels.bulk import BULK_ROWS

WAIT = timedelta(minutes=1)


def test_large_weights_in_a_large_batch_stay_exact():
    rng, n = np.random.default_rng(0), 2 * BULK_ROWS
    y_true, y_pred = rng.integers(3, size=(2, n))
    w = np.ones(n, np.int64)
    w[5] = 2**61  # n such weights would not fit in one word
    whole, parts = Accumulator(), Accumulator()
    whole.update_many(y_true, y_pred, w)
    for start in range(0, n, BULK_ROWS // 4):
        parts.update_many(*(x[start : start + BULK_ROWS // 4] for x in (y_true, y_pred, w)))
    assert whole == parts


@pytest.mark.parametrize("side", [0, 1])
def test_a_label_twice_in_one_of_many_lists_is_refused(side):
    rows = [[[2, 5]] * BULK_ROWS, [[5, 7]] * BULK_ROWS]
    rows[side] = [*rows[side][1:], [5, *rows[side][0]]]
    acc = Accumulator(multilabel=True)
    with pytest.raises(ValueError, match=f"row {BULK_ROWS - 1}: the label 5 is repeated"):
        acc.update_many(*map(pa.array, rows))
    assert acc.n == 0


def test_a_set_of_labels_past_max_classes_is_refused_whole():
    acc = Accumulator(multilabel=True, max_classes=3)
    acc.update({"a", "b"}, {"a"})
    before = acc.copy()
    with pytest.raises(ValueError, match="max_classes"):
        acc.update({"a", "c"}, {"d"})
    assert acc == before


@pytest.mark.parametrize("window", [None, Last(5), Fading(5)], ids=repr)
def test_scores_without_a_time_window_refuse_a_time(window):
    acc, groups = ScoreAccumulator(window=window), Grouped(ScoreAccumulator(window=window))
    for call in (
        lambda: acc.update(1, 0.5, t=0),
        lambda: acc.advance(0),
        lambda: groups.update("a", 1, 0.5, t=0),
    ):
        with pytest.raises(ValueError, match="time"):
            call()
    assert (acc.n, len(groups)) == (0, 0)


@pytest.mark.parametrize(
    "scores", [np.array([0.25, 0.75]), [-math.inf, math.inf], (0.25, 0.75), {0: 0.0, 1: math.inf}]
)
def test_scores_that_wait_are_stored_as_they_were_given(scores):
    joiner, wanted = LabelJoiner(ScoreAccumulator(), WAIT), ScoreAccumulator()
    joiner.predict("a", scores, t=0)
    joiner = loads(dumps(joiner))
    joiner.label("a", 1, t=1)
    wanted.update(1, scores)
    assert joiner.state == wanted


def test_a_joiners_bad_arguments():
    with pytest.raises(ValueError, match="count_at must be"):
        LabelJoiner(Accumulator(), WAIT, count_at="truth")
    with pytest.raises(ValueError, match="all of labels or all of scores"):
        LabelJoiner([Accumulator(), ScoreAccumulator()], WAIT)


def test_a_monitor_says_how_far_it_has_checked():
    acc, monitor = Accumulator(), Monitor(1000)
    acc.update_many([0, 1], [0, 1])
    monitor.check(acc)
    assert repr(monitor) == "<Monitor(false_alarm_every=1_000): 2 samples checked>"


@pytest.mark.skipif(os.name == "nt", reason="there are no locks to tell an abandoned draft by")
def test_a_save_replaces_the_draft_of_a_killed_writer(tmp_path):
    (tmp_path / f".streamavg-{zlib.crc32(b's.json'):08x}-0.tmp").write_text('{"format": "str')
    save(Accumulator(), tmp_path / "s.json")
    assert os.listdir(tmp_path) == ["s.json"]
    assert load(tmp_path / "s.json") == Accumulator()
