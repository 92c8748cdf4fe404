"""Real models' predictions, against the answers that scikit-learn gave for them."""

import numpy as np
import pandas as pd
import pytest

from streamavg import Accumulator, dumps, merge
from tests.library.reference import batch, one_by_one


def assert_answers(acc, answers):
    for name, answer in answers.items():
        if name in ("n", "classes"):
            assert (acc.n if name == "n" else len(acc.classes)) == answer
        elif isinstance(answer, dict):
            ours = {average: getattr(acc, name)(average) for average in answer}
            assert ours == pytest.approx(answer, abs=1e-12), name
        else:
            assert getattr(acc, name)() == pytest.approx(answer, abs=1e-12), name


@pytest.mark.parametrize("confusion", [True, False])
@pytest.mark.parametrize("name", ["20news.csv", "imagenet.csv", "audioset.jsonl"])
def test_whole_singly_and_in_shards(data, expected, name, confusion):
    multilabel = name.endswith("jsonl")
    frame = pd.read_json(data / name, lines=True) if multilabel else pd.read_csv(data / name)
    settings = {"multilabel": multilabel, "confusion": confusion}
    whole = batch(frame.y_true, frame.y_pred, **settings)
    assert_answers(whole, expected[name])
    shards = [frame[start : start + 3001] for start in range(0, len(frame), 3001)]
    assert dumps(merge(batch(s.y_true, s.y_pred, **settings) for s in shards[::-1])) == dumps(whole)
    samples = (frame.map(set) if multilabel else frame).itertuples(index=False)
    assert one_by_one(samples, **settings) == whole


def test_scores(data, expected):
    y, acc = pd.read_csv(data / "20news.csv").y_true, Accumulator()
    acc.update_scores(y, np.load(data / "20news_scores.npy"), classes=sorted(set(y)))
    assert_answers(acc, expected["20news.csv"])
