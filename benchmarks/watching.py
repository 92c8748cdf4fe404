"""`streamavg watch` on a backlog, as a whole process, beside the loop that one would write."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, agree, figure, stream

TITLE = "Watching a log"
LINES, RATE = 1_000_000, 1_000  # lines a second of event time
LOOP = """
import collections, json, sys
pairs = collections.Counter()
for line in open(sys.argv[1]):
    row = json.loads(line)
    pairs[row["country"], row["y_true"], row["y_pred"]] += 1
print(sum(n for (_, y, p), n in pairs.items() if y == p) / pairs.total())
"""
JOIN = """
import json, sys
waiting = {row["id"]: row["y_pred"] for row in map(json.loads, open(sys.argv[1]))}
hits = [waiting.pop(row["id"]) == row["y_true"] for row in map(json.loads, open(sys.argv[2]))]
print(sum(hits) / len(hits))
"""


def write(path, **columns):
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    form = "{" + ", ".join(f'"{name}": %s' for name in columns) + "}\n"
    path.write_text("".join(form % row for row in rows))
    return path


def timed(*arguments, stdin=None):
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout.splitlines()[-1]


def row(work, peer, *arguments, least=500_000, stdin=None):
    seconds, line = timed("-m", "streamavg", "watch", *arguments, stdin=stdin)
    values = dict(word.split("=") for word in line.split())
    agree(float(values["accuracy"]), json.loads(peer[1]), tolerance=1e-4)
    rate, ratio = LINES / seconds, peer[0] / seconds
    shown = f"a `json.loads` loop: {LINES / peer[0]:,.0f} lines/s"
    cells = f"{rate:,.0f} lines/s", shown, f"{figure(ratio)}× the rate", f"≥ {least:,} lines/s"
    return Row(work, *cells, rate >= least, ratio)


def rows():
    y_true, y_pred = stream(LINES, 10)
    ids, half = np.arange(LINES), slice(LINES // 2)
    t, country = 1.7e9 + ids / RATE, np.array([f'"c{i}"' for i in range(20)])[ids * 7 % 20]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log = write(folder / "log", y_true=y_true, y_pred=y_pred, country=country, t=t)
        peer, window = timed("-c", LOOP, log), ["--within", "1h", "--time", "t", "--by", "country"]
        saving = ["--until-end", "--save", folder / "state"]
        yield row("`watch FILE --within --by --save`", peer, log, *window, *saving)
        with log.open() as lines:
            yield row("`watch --within --by`, on standard input", peer, *window, stdin=lines)
        yield row("`watch FILE --alarm`", peer, log, "--alarm", "--until-end", least=100_000)
        predictions = write(folder / "a", id=ids[half], y_pred=y_pred[half], t=t[half])
        truths = write(folder / "b", id=ids[half], y_true=y_true[half], t=t[half] + 20)
        peer, by_id = timed("-c", JOIN, predictions, truths), ["--id", "id", "--wait", "1m"]
        arguments = [predictions, truths, *by_id, "--time", "t", "--until-end"]
        yield row("`watch FILE FILE --id`", peer, *arguments, least=250_000)
