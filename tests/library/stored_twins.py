"""Groups in which release 0.2 held one label, or one key, in two types.

The files in golden/v2-twins were written by that release (commit f738a0b) running this script.
Never change one, nor its recipe.
"""

import warnings
from datetime import timedelta
from pathlib import Path

from streamavg import Accumulator, Comparison, Fading, Grouped, Last, Ledger, ScoreAccumulator, save

GOLDEN = Path(__file__).parent / "golden" / "v2-twins"
FADING = Accumulator(window=Fading(timedelta(minutes=1)))


def grouped(template, *samples, **options):
    groups = Grouped(template)
    for sample in samples:
        groups.update(*sample, **options)
    return groups


def ledger(template, *samples, **options):
    result = Ledger()
    for source, sample in enumerate(samples):
        result.put(source, grouped(template, sample, **options))
    return result


# Each has two groups of one sample.
RECIPES = {
    "scores": lambda: grouped(
        ScoreAccumulator(), ("a", 1, {1: 0.5, 2: 0.5}), ("b", "1", {"1": 1, "2": 0})
    ),
    "comparison": lambda: grouped(Comparison(), ("a", 1, 1, 1), ("b", "1", "1", "1")),
    "ignored": lambda: grouped(
        Accumulator(ignore="1", multilabel=True, window=Last(2)), ("a", {1}, {1}), ("b", {1}, {2})
    ),
    "ledger-labels": lambda: ledger(FADING, ("a", 1, 1), ("b", "1", "1"), t=0),
    "ledger-keys": lambda: ledger(Accumulator(), (1, 1, 1), ("1", 1, 1)),
    "ledger-keys-fading": lambda: ledger(FADING, (1, 1, 1), ("1", 1, 1), t=0),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    GOLDEN.mkdir(exist_ok=True)
    for name, make in RECIPES.items():
        save(make(), GOLDEN / f"{name}.json")
