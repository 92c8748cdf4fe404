"""The installed command on large files, beside what one would write without it.

`python -m benchmarks.cli 0.1` runs it at a tenth of the size.
"""

import compileall
import json
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

import streamavg
from benchmarks.harness import Row, agree, faster, figure, race, stream, within

TITLE = "Command line"
COMMAND = str(Path(sysconfig.get_path("scripts")) / "streamavg")

PANDAS = """
import json, sys, time
import pandas as pd
from sklearn.metrics import classification_report
start = time.perf_counter()
frame = pd.read_csv(sys.argv[1])
report = classification_report(frame.y_true, frame.y_pred, output_dict=True)
print(json.dumps([time.perf_counter() - start, report["macro avg"]["f1-score"]]))
"""
JSON_LOOP = """
import json, sys, time
start = time.perf_counter()
for line in sys.stdin:
    json.loads(line)
print(time.perf_counter() - start)
"""
# A child's peak memory starts at its parent's, so the parent must be small.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def timed(*command, stdin=None):
    """The whole process's time, and its output."""
    start = time.perf_counter()
    output = subprocess.check_output(command, stdin=stdin)
    return time.perf_counter() - start, output


def python(code, *arguments, stdin=None):
    return json.loads(timed(sys.executable, "-c", code, *arguments, stdin=stdin)[1])


def write_csv(path, n, classes):
    y_true, y_pred = stream(n, classes)
    pyarrow.csv.write_csv(pa.table({"y_true": y_true, "y_pred": y_pred}), path)
    return path


def score_rows(folder, n):
    """The command's time includes its start; the peer's leaves out its start and its imports."""
    for classes in (10, 1000):
        path = write_csv(folder / "large.csv", n, classes)
        ours, output = min(timed(COMMAND, "score", path, "--json") for _ in range(3))
        peer, value = python(PANDAS, path)
        agree(json.loads(output)["macro avg"]["f1-score"], value)
        work = f"`score`, {n:,} CSV rows, {classes:,} integer classes"
        yield faster(work, ours, "`read_csv` and `classification_report`", peer, 5)

        small_path = write_csv(folder / "small.csv", n // 10, classes)
        large, small = (python(PEAK, COMMAND, "score", file) for file in (path, small_path))
        yield Row(
            "The same: peak memory",
            f"{large:.0f} MiB",
            f"{n // 10:,} rows: {small:.0f} MiB",
            f"{large / small - 1:+.0%}",
            "< 300 MiB, within 20%",
            large < 300 and large <= 1.2 * small,
        )


def watch_row(folder, n):
    from sklearn.metrics import f1_score

    y_true, y_pred = stream(n, 10)
    path = folder / "log.jsonl"
    pairs = zip(y_true.tolist(), y_pred.tolist(), strict=True)
    path.write_text("".join(f'{{"y_true": {y}, "y_pred": {p}}}\n' for y, p in pairs))
    with path.open() as log:
        ours, output = timed(COMMAND, "watch", "--json", stdin=log)
    with path.open() as log:
        peer = python(JSON_LOOP, stdin=log)
    report = json.loads(output.splitlines()[-1])
    agree(report["macro avg"]["f1-score"], f1_score(y_true, y_pred, average="macro"))
    return Row(
        f"`watch`, {n:,} lines",
        f"{n / ours:,.0f} lines/s",
        f"a bare `json.loads` loop: {n / peer:,.0f} lines/s",
        f"{figure(peer / ours)}× the rate",
        "≥ 200,000 lines/s, or ≥ 0.5×",
        n / ours >= 200_000 or peer / ours >= 0.5,
    )


def rows(scale=1.0):
    compileall.compile_dir(Path(streamavg.__file__).parent, quiet=1)  # as installing numpy did
    with tempfile.TemporaryDirectory() as folder:
        yield from score_rows(Path(folder), int(20_000_000 * scale))
        yield watch_row(Path(folder), int(2_000_000 * scale))
    ours, bare = race(
        lambda: timed(COMMAND, "--help"), lambda: timed(sys.executable, "-c", "import numpy")
    )
    yield within("`--help`", ours, "`import numpy`", bare, 3)


if __name__ == "__main__":
    for row in rows(*map(float, sys.argv[1:])):
        print(*row, sep=" | ")
