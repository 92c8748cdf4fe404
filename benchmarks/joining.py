"""`LabelJoiner` beside the dict that one would write by hand."""

from datetime import timedelta

from benchmarks.harness import agree, race, stream, within
from streamavg import Accumulator, LabelJoiner

TITLE = "Late labels"
PAIRS, DELAY = 100_000, 1_000  # each truth comes this many predictions later


def rows():
    y_true, y_pred = (side.tolist() for side in stream(PAIRS, 10))
    events = []
    for i in range(PAIRS + DELAY):
        events += [(False, i, y_pred[i], i / 100)] if i < PAIRS else []
        events += [(True, i - DELAY, y_true[i - DELAY], i / 100)] if i >= DELAY else []

    def joined():
        joiner = LabelJoiner(Accumulator(), timedelta(minutes=1))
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
    yield within("A prediction and its late label", ours, "a dict with no expiry", base, 4)
