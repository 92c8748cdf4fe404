"""A model starts to fail on one class. The all-time metric hides that; a window shows it."""

import numpy as np

from streamavg import Accumulator, Fading, Last

views = {
    "all time": Accumulator(),
    "last 2000": Accumulator(window=Last(2000)),
    "fading": Accumulator(window=Fading(half_life=500)),
}
rng = np.random.default_rng(0)

print("samples", *(f"{name:>10}" for name in views))
for step in range(1, 53):
    y_true = rng.choice(["ok", "spam", "fraud"], 1000, p=[0.7, 0.2, 0.1])
    y_pred = np.where(rng.random(1000) < 0.95, y_true, "ok")
    if step > 50:  # from here on, fraud passes as ok
        y_pred[y_true == "fraud"] = "ok"
    for acc in views.values():
        acc.update_many(y_true, y_pred)
    if step >= 49:
        print(f"{step * 1000:7}", *(f"{acc.f1('macro'):10.2f}" for acc in views.values()))
