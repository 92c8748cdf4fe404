"""Entity-level F1, from an empty state through the read, beside seqeval."""

import numpy as np
from seqeval.metrics import f1_score
from seqeval.scheme import IOB2

from benchmarks.harness import agree, faster, race
from streamavg import EntityAccumulator

TITLE = "Entities"
TAGS = ["O", *(f"{prefix}-{kind}" for kind in ("PER", "LOC", "ORG", "MISC") for prefix in "BI")]
SENTENCES, LONGEST, PADDING = 10_000, 40, -100


def padded_ids(seed=0):
    """An entity of one to three tokens starts at one token in eight. 3% of tokens are guessed."""
    rng = np.random.default_rng(seed)
    true = np.zeros((SENTENCES, LONGEST + 2), np.int64)
    rows, starts = np.nonzero(rng.random((SENTENCES, LONGEST)) < 1 / 8)
    begin, length = 1 + 2 * rng.integers(4, size=len(rows)), rng.integers(1, 4, len(rows))
    for offset in (2, 1, 0):
        kept = length > offset
        true[rows[kept], starts[kept] + offset] = begin[kept] + (offset > 0)
    true = true[:, :LONGEST].copy()
    pred = np.where(rng.random(true.shape) < 0.03, rng.integers(len(TAGS), size=true.shape), true)
    true[np.arange(LONGEST) >= rng.integers(5, LONGEST + 1, (SENTENCES, 1))] = PADDING
    return true, pred


def ours(y_true, y_pred, **settings):
    acc = EntityAccumulator(**settings)
    acc.update_many(y_true, y_pred)
    return acc.f1("micro")


def rows():
    true, pred = padded_ids()
    # Each tag is a string of its own, as when it is read from a file.
    lists = [
        [
            " ".join(TAGS[i] for i in row[kept]).split()
            for row, kept in zip(side, true != PADDING, strict=True)
        ]
        for side in (true, pred)
    ]
    for scheme, options in ((None, {}), ("IOB2", {"mode": "strict", "scheme": IOB2})):
        calls = (
            lambda: ours(*lists, scheme=scheme),
            lambda: ours(true, pred, scheme=scheme, tags=TAGS, ignore=PADDING),
            lambda: f1_score(*lists, **options),  # with its lists ready, even beside the ids
        )
        agree(*(call() for call in calls))
        from_lists, from_ids, theirs = race(*calls, rounds=3)
        work = f"{SENTENCES:,} sentences" + (f", strict {scheme}" if scheme else "")
        yield faster(f"{work}, as lists of tags", from_lists, "seqeval", theirs, 20)
        yield faster(f"{work}, as padded arrays of ids", from_ids, "seqeval", theirs, 100)
