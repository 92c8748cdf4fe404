"""Labels that no longer have weight are swept out, and that renumbers all the others."""

import numpy as np
import pytest

from streamavg import Accumulator, Fading, Last, Within, dumps, loads
from tests.library.reference import SECOND, add_batch, assert_counts, at, refused, tasks_of

N = 4_000
NAMES = {"ints": int, "text": "c{}".format, "tuples": lambda i: (i, True)}
WINDOWS = {
    "last": Last(50),
    "within": Within(50 * SECOND, SECOND),
    "fading": Fading(0.25),
    "fading-time": Fading(SECOND / 4),
}


def stream(name, multilabel):
    """New labels all along, among a few that stay."""
    samples = []
    for i in range(N):
        y = name(i if i % 3 else -(i % 4))
        p = None if i % 11 == 0 else name([i - 1, -1, i][i % 5 % 3])
        if multilabel:
            y, p = {y, name(-9)}, None if p is None else {p}
        samples.append((y, p, [1, 1, 0.5, 0, 1, 1, 1][i % 7], i))
    return samples


@pytest.mark.parametrize("size", [1, 37, 1_500])
@pytest.mark.parametrize(
    ("name", "multilabel"), [("ints", False), ("text", False), ("tuples", True)]
)
@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_under_every_window(window, name, multilabel, size):
    samples, acc = (
        stream(NAMES[name], multilabel),
        Accumulator(window=window, multilabel=multilabel),
    )
    for end in range(size, N + 1, size):
        if size == 1:
            acc.update(*samples[end - 1][:3], **at(window, end - 1))
        else:
            add_batch(acc, samples[end - size : end], window)
        quick = acc.f1("macro")
        if end % 500 < size:
            assert quick == acc.counts().f1("macro")
            recent = samples[end - 50 : end]
            if isinstance(window, Fading):
                faded = [(y, p, w * 16.0 ** (t + 1 - end)) for y, p, w, t in recent]
                tasks, counts = tasks_of(faded, multilabel, number=float)[0], acc.counts()
                assert set(counts.classes) == set(tasks_of(faded[-3:], multilabel, number=float)[0])
                found = np.transpose([counts.tp, counts.fp, counts.fn])
                np.testing.assert_allclose(found, [tasks[c] for c in counts.classes], atol=1e-12)
            else:
                assert_counts(acc, [sample[:3] for sample in recent], multilabel)
            assert loads(dumps(acc)) == acc


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
def test_classes_that_have_left_make_room_under_max_classes(window):
    acc = Accumulator(window=window, max_classes=400)
    for i in range(N):
        acc.update(i, i, **at(window, i))
    assert acc.classes[-2:] == [N - 2, N - 1]


@pytest.mark.parametrize("name", NAMES.values(), ids=NAMES)
def test_after_reverts_weightless_samples_and_refused_batches(name):
    acc, kept = Accumulator(), []
    for i in range(N):
        acc.update(name(i), name(i + 1))
        acc.update(name(-i), name(-i), 0)
        acc.revert(name(-i), name(-i), 0)
        acc.f1("macro")
        if i % 100:
            acc.revert(name(i), name(i + 1))
        else:
            kept.append((name(i), name(i + 1), 1))
    fresh = [name(i) for i in range(N, 2 * N)]
    with refused(acc, "missing"):
        acc.update_many([*fresh, None], [*fresh, None])
    acc.update(fresh[0], fresh[0])
    assert_counts(acc, [*kept, (fresh[0], fresh[0], 1)])
    assert acc.f1("macro") == 1 / (2 * len(kept) + 1)
    assert len(acc.confusions(None)) == len(kept)
