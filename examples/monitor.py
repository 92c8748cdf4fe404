"""Watch each country's last ten minutes in event time, and go on after a restart."""

import random
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from streamavg import Accumulator, Grouped, Within, load, save


def made_up_events():
    """Half an hour, a little out of order. "pt" goes quiet, and "de" goes wrong near the end."""
    rng, start = random.Random(0), datetime(2026, 1, 1, 12)
    for second in range(1800):
        country = rng.choice(["de", "fr", "pt"] if second < 600 else ["de", "fr"])
        y_true = rng.choice(["ok", "fraud"])
        broken = country == "de" and second > 1400
        y_pred = "ok" if broken or rng.random() < 0.1 else y_true
        yield country, y_true, y_pred, start + timedelta(seconds=second - rng.uniform(0, 30))


def run(path, events):
    """One life of the monitor: resume if there is a saved state, count, and save."""
    template = Accumulator(window=Within(timedelta(minutes=10)))
    by_country = load(path) if path.exists() else Grouped(template)
    for country, y_true, y_pred, time in events:
        by_country.update(country, y_true, y_pred, t=time)
    save(by_country, path)
    return by_country


events = list(made_up_events())
with tempfile.TemporaryDirectory() as folder:
    print(run(Path(folder, "monitor.json"), events[:900]).report(), end="\n\n")
    restarted = run(Path(folder, "monitor.json"), events[900:])
    print(restarted.report(), end="\n\n")
    print("The same as with no restart:", restarted == run(Path(folder, "other.json"), events))
