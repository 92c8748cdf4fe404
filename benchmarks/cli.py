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

import numpy as np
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
PANDAS_BY = """
import sys
import pandas as pd
from streamavg import Grouped
frame, groups = pd.read_csv(sys.argv[1]), Grouped()
groups.update_many(frame.user, frame.y_true, frame.y_pred)
print(groups.report())
"""
PANDAS_SCORES = """
import json, sys, time
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score
start = time.perf_counter()
frame = pd.read_csv(sys.argv[1])
metrics = dict(roc_auc=roc_auc_score, average_precision=average_precision_score, log_loss=log_loss)
values = {name: metric(frame.y_true, frame.p) for name, metric in metrics.items()}
print(json.dumps([time.perf_counter() - start, values]))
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

        yield memory_row([path, write_csv(folder / "small.csv", n // 10, classes)], n)


def groups_row(folder, n, groups):
    """Both times are of whole processes. The command prints every group, and the peer 25."""
    (y_true, y_pred), path = stream(n, 10), folder / "groups.csv"
    users = np.char.add("u", np.random.default_rng(1).integers(groups, size=n).astype(str))
    pyarrow.csv.write_csv(pa.table({"y_true": y_true, "y_pred": y_pred, "user": users}), path)
    commands = (COMMAND, "score", path, "--by", "user"), (sys.executable, "-c", PANDAS_BY, path)
    runs = [[timed(*command) for command in commands] for _ in range(3)]
    (ours, table), (peer, lowest) = map(min, zip(*runs, strict=True))
    agree(*(float(text.splitlines()[1].split()[1]) for text in (table, lowest)))
    work = f"`score --by`, {n:,} CSV rows in {groups:,} interleaved groups"
    return faster(work, ours, "`read_csv` and `Grouped.report`", peer, 1)


def probability_rows(folder, n):
    """The command's time includes its start; the peer's leaves out its start and its imports."""
    rng, paths = np.random.default_rng(0), [folder / "large.csv", folder / "small.csv"]
    y_true = rng.integers(2, size=n)
    table = pa.table({"y_true": y_true, "p": 1 / (1 + np.exp(-rng.normal(2 * y_true - 1)))})
    for path, part in zip(paths, (table, table[: n // 10]), strict=True):
        pyarrow.csv.write_csv(part, path)
    options = "--score", "p", "--json"
    ours, output = min(timed(COMMAND, "score", paths[0], *options) for _ in range(3))
    peer, values = python(PANDAS_SCORES, paths[0])
    report = json.loads(output)
    for name, value in values.items():
        agree((report | report["1"])[name], value, tolerance=1e-3)
    work = f"`score --score`, {n:,} CSV rows of probabilities"
    yield faster(work, ours, "`read_csv` and scikit-learn", peer, 3)
    yield memory_row(paths, n, *options)


def memory_row(paths, n, *options):
    large, small = (python(PEAK, COMMAND, "score", path, *options) for path in paths)
    return Row(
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
        yield groups_row(Path(folder), int(1_000_000 * scale), int(20_000 * scale))
        yield from probability_rows(Path(folder), int(5_000_000 * scale))
        yield watch_row(Path(folder), int(2_000_000 * scale))
    ours, bare = race(
        lambda: timed(COMMAND, "--help"), lambda: timed(sys.executable, "-c", "import numpy")
    )
    yield within("`--help`", ours, "`import numpy`", bare, 3)


if __name__ == "__main__":
    for row in rows(*map(float, sys.argv[1:])):
        print(*row, sep=" | ")
