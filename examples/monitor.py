"""A fraud monitor: labels that come late, hourly history by country, an alarm and a restart."""

import random
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from streamavg import Accumulator, Grouped, LabelJoiner, Monitor, Within, load, save

HOUR = timedelta(hours=1)


def made_up_events():
    """Eight hours of orders, with a chargeback up to 30 minutes after each fraud.

    After five hours the model starts to miss most of the frauds in "de".
    """
    rng, start, events = random.Random(0), datetime(2026, 1, 1), []
    for order in range(8 * 3600):
        time, country = start + timedelta(seconds=order), rng.choice(["de", "fr"])
        fraud = rng.random() < 0.05
        recall = 0.3 if country == "de" and order > 5 * 3600 else 0.9
        flagged = rng.random() < (recall if fraud else 0.01)
        events.append((time, order, country, "fraud" if flagged else "ok"))
        if fraud:
            events.append((time + rng.random() * HOUR / 2, order, None, "fraud"))
    return sorted(events, key=lambda event: event[0])


def first_checkpoint():
    history = Grouped(Accumulator(window=Within(24 * HOUR, step=HOUR)))
    # No chargeback within the wait means no fraud. Each pair is filed under its prediction's hour.
    joiner = LabelJoiner([history, Accumulator()], HOUR / 2, default="ok", count_at="prediction")
    return {"joiner": joiner, "monitor": Monitor(), "offset": 0}


def run(path, events):
    """One life of the monitor: resume from the checkpoint if there is one, count, and save."""
    checkpoint = load(path) if path.exists() else first_checkpoint()
    joiner, monitor, alarms = checkpoint["joiner"], checkpoint["monitor"], []
    for offset in range(checkpoint["offset"], len(events)):
        time, order, country, label = events[offset]
        if country is None:
            joiner.label(order, label, t=time)
        else:
            joiner.predict(order, label, t=time, key=country)
        # Frauds are counted sooner than the rest, so the mix is steady only after the first wait.
        if offset >= 3000 and offset % 500 == 0 and (alarm := monitor.check(joiner.state[1])):
            alarms.append(f"{time:%H:%M} {alarm}")
    save(checkpoint | {"offset": len(events)}, path)
    return joiner, alarms


events = made_up_events()
with tempfile.TemporaryDirectory() as folder:
    _, early = run(Path(folder, "monitor.json"), events[: len(events) // 2])
    joiner, later = run(Path(folder, "monitor.json"), events)
    unbroken = run(Path(folder, "other.json"), events)

print(*early, *later, sep="\n", end="\n\nRecall of fraud, by the hour of the order:\n")
for country in joiner.state[0]:
    hours = joiner.state[0].periods(country).values()
    print(country, *(f"{hour.recall('binary', pos_label='fraud'):.2f}" for hour in hours))
print("\nThe same as with no restart:", (joiner, early + later) == unbroken)
