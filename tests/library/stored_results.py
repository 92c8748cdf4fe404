"""Results and river metrics, as the pickles in golden/results/ hold them.

The first release wrote those files, and they name its private modules. Never change one, nor the
recipe that made it. `python -m tests.library.stored_results` writes the files that are missing.
"""

import pickle
from pathlib import Path

from streamavg import Fading, Last
from tests.library.stored_states import build

GOLDEN = Path(__file__).parent / "golden" / "results"
PAIRS = [(1, 1), (1, 0), (0, 0), (2, 1), (2, 2), (0, 0), (1, 1)]


def results():
    plain = build("plain")
    return {
        "report": build("weighted").report(),
        "report-labels": plain.report(labels=["cat", "fish"], zero_division=1.0),
        "report-multilabel": build("multilabel").report(),
        "explanation": plain.explain(),
        "interval": plain.interval("f1", "macro"),
    }


def feed(metric):
    for y_true, y_pred in PAIRS:
        metric.update(y_true, y_pred)
    return metric


def river_metrics():
    from streamavg import river

    metrics = {
        name: getattr(river, name)(*([2] if "FBeta" in name else []))
        for name in river.__all__
        if name.endswith(("Precision", "Recall", "F1", "FBeta", "Jaccard", "Accuracy", "Kappa"))
    }
    metrics |= {
        "MCC": river.MCC(),
        "MCC-pos_val": river.MCC(pos_val=2),
        "MacroF1-last": river.MacroF1(window=Last(5)),
        "FBeta-fading": river.FBeta(0.5, pos_val=0, window=Fading(3)),
    }
    return {name: feed(metric) for name, metric in metrics.items()}


if __name__ == "__main__":
    GOLDEN.mkdir(exist_ok=True)
    for name, value in (results() | {"river": river_metrics()}).items():
        if not (path := GOLDEN / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(value, 4))
