"""`LabelJoiner` beside the dict that one would write by hand, which never forgets an id."""

from datetime import timedelta

import numpy as np

from benchmarks.harness import agree, race, stream, within
from streamavg import Accumulator, LabelJoiner, ScoreAccumulator

TITLE = "Late labels"
PAIRS, DELAY = 100_000, 1_000  # each truth comes this many predictions later
WAIT, RATE = timedelta(minutes=1), 100  # predictions a second
PEER = "a dict with no expiry"


def single_row():
    y_true, y_pred = (side.tolist() for side in stream(PAIRS, 10))
    events = []
    for i in range(PAIRS + DELAY):
        events += [(False, i, y_pred[i], i / RATE)] if i < PAIRS else []
        events += [(True, i - DELAY, y_true[i - DELAY], i / RATE)] if i >= DELAY else []

    def joined():
        joiner = LabelJoiner(Accumulator(), WAIT)
        for is_label, id, value, t in events:
            if is_label:
                joiner.label(id, value, t=t)
            else:
                joiner.predict(id, value, t=t)
        return joiner.state.f1("macro")

    def by_hand():
        acc, waiting = Accumulator(), {}
        for is_label, id, value, _ in events:
            if is_label:
                acc.update(value, waiting.pop(id))
            else:
                waiting[id] = value
        return acc.f1("macro")

    agree(joined(), by_hand())
    ours, base = (time / PAIRS for time in race(joined, by_hand))
    return within("A prediction and its late label", ours, PEER, base, 4)


def batch_row(work, kind, name, ids, y_true, y_pred, size):
    t = np.arange(PAIRS) / RATE
    cuts = [slice(start, start + size) for start in range(0, PAIRS, size)]

    def joined():
        joiner = LabelJoiner(kind(), WAIT)
        for cut in cuts:
            joiner.predict_many(ids[cut], y_pred[cut], t=t[cut])
            joiner.label_many(ids[cut], y_true[cut], t=t[cut] + DELAY / RATE)
        return joiner.state.metrics(name)[name]

    def by_hand():
        state, waiting = kind(), {}
        for cut in cuts:
            outputs = y_pred[cut].tolist() if y_pred.ndim == 1 else y_pred[cut]
            waiting.update(zip(ids[cut].tolist(), outputs, strict=True))
            state.update_many(y_true[cut], np.array([waiting.pop(id) for id in ids[cut].tolist()]))
        return state.metrics(name)[name]

    agree(joined(), by_hand())
    ours, base = (time / PAIRS for time in race(joined, by_hand, rounds=3))
    return within(f"A pair in batches of {size:,}: {work}", ours, PEER, base, 3)


def rows():
    yield single_row()
    rng = np.random.default_rng(0)
    (y_true, y_pred), ids = stream(PAIRS, 10), rng.permutation(PAIRS) * 7919
    text, hits = np.array([f"order-{id}" for id in ids], object), y_true % 2
    scores, matrix = rng.random(PAIRS), rng.dirichlet(np.ones(10), PAIRS)
    auc = ScoreAccumulator, "roc_auc_macro"
    for size in (100, 1_000, PAIRS):
        yield batch_row("one score", *auc, ids, hits, scores, size)
    yield batch_row("one score, text ids", *auc, text, hits, scores, 1_000)
    yield batch_row("ten scores", *auc, ids, y_true, matrix, 1_000)
    yield batch_row("labels", Accumulator, "f1_macro", ids, y_true, y_pred, 1_000)
