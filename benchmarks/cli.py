"""The installed command on large files, beside the programs that one would write without it.

Every time is of a whole process, imports included. `python -m benchmarks.cli 0.1` runs it at a
tenth of the size.
"""

import compileall
import csv
import json
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import streamavg
from benchmarks.harness import Row, agree, faster, stream, within

TITLE = "Command line"
COMMAND = str(Path(sysconfig.get_path("scripts")) / "streamavg")
NAMES = pl.Series(["plane", "car", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"])

MACRO_F1 = """
from collections import Counter
hits, sizes = Counter(), Counter()
for true, pred, n in pairs:
    hits[true] += n * (true == pred)
    sizes[true] += n
    sizes[pred] += n
print(sum(2 * hits[y] / sizes[y] for y in sizes) / len(sizes))
"""
DUCKDB = f"""
import sys, duckdb
query = f"select y_true, y_pred, count(*) from '{{sys.argv[1]}}' group by all"
pairs = duckdb.sql(query).fetchall()
{MACRO_F1}"""
POLARS = f"""
import sys, polars as pl
scan = getattr(pl, "scan_" + sys.argv[1].rpartition(".")[2].replace("jsonl", "ndjson"))
pairs = scan(sys.argv[1]).group_by("y_true", "y_pred").len().collect(engine="streaming").rows()
{MACRO_F1}"""
DUCKDB_BY = """
import sys, duckdb
duckdb.sql(f'''copy (
    with pairs as materialized (
        select "user", y_true, y_pred, count(*) n from '{sys.argv[1]}' group by all
    ), classes as (
        select "user", y, sum(n * (y_true = y_pred)::int) / sum(n) f1
        from (select *, unnest([y_true, y_pred]) y from pairs) group by all
    )
    select "user" "group", avg(f1) f1_macro from classes group by all order by 1
) to '/dev/stdout' (format csv)''')
"""
PANDAS_JOIN = """
import sys, pandas as pd
from sklearn.metrics import f1_score
rows = pd.read_csv(sys.argv[2]).merge(pd.read_csv(sys.argv[1]), on="id", validate="1:1")
print(f1_score(rows.y_true, rows.y_pred, average="macro"))
"""
PANDAS_SCORES = """
import sys, pandas as pd
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score
rows = pd.read_csv(sys.argv[1])
average_precision_score(rows.y_true, rows.p), log_loss(rows.y_true, rows.p)
print(roc_auc_score(rows.y_true, rows.p))
"""
# A child's peak memory starts at its parent's, so the parent must be small.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def race(*commands, rounds=3):
    """Each process's best time, and its output. They take turns."""

    def timed(command):
        start = time.perf_counter()
        output = subprocess.check_output(command, text=True)
        return time.perf_counter() - start, output

    runs = [list(map(timed, commands)) for _ in range(rounds)]
    return list(map(min, zip(*runs, strict=True)))


def python(code, *arguments):
    return sys.executable, "-c", code, *arguments


def labels(n, names=False):
    y_true, y_pred = (NAMES.gather(y) if names else y for y in stream(n, 10))
    return pl.DataFrame({"id": np.arange(n), "y_true": y_true, "y_pred": y_pred})


def macro_f1(output):
    return json.loads(output)["macro avg"]["f1-score"]


def format_row(path, frame, what):
    getattr(frame, f"write_{path.suffix[1:].replace('jsonl', 'ndjson')}")(path)
    (ours, report), *peers = race(
        (COMMAND, "score", path, "--json"), python(DUCKDB, path), python(POLARS, path)
    )
    agree(macro_f1(report), *(float(output) for _, output in peers))
    peer, name = min(zip((seconds for seconds, _ in peers), ("DuckDB", "polars"), strict=True))
    return faster(f"`score`, {len(frame):,} {what}", ours, name, peer, 1)


def memory_row(large, frame, *options):
    frame[: len(frame) // 10].write_csv(small := large.with_name("small.csv"))
    commands = (python(PEAK, COMMAND, "score", path, *options) for path in (large, small))
    most, least = (float(output) for _, output in race(*commands, rounds=1))
    return Row(
        "The same: peak memory",
        f"{most:.0f} MiB",
        f"{len(frame) // 10:,} rows: {least:.0f} MiB",
        f"{most / least - 1:+.0%}",
        "< 300 MiB, within 20%",
        most < 300 and most <= 1.2 * least,
    )


def groups_row(path, n, groups):
    """The command prints 17 metrics for each group, and the peer one."""
    users = pl.Series(np.random.default_rng(1).integers(groups, size=n)).cast(pl.String)
    labels(n).with_columns(user="u" + users).write_csv(path)
    runs = race((COMMAND, "score", path, "--by", "user", "--csv"), python(DUCKDB_BY, path))
    agree(*([float(x["f1_macro"]) for x in csv.DictReader(text.splitlines())] for _, text in runs))
    work = f"`score --by --csv`, {n:,} CSV rows in {groups:,} groups"
    return faster(work, runs[0][0], "DuckDB", runs[1][0], 1)


def join_row(folder, n):
    frame, truth, pred = labels(n), folder / "truth.csv", folder / "pred.csv"
    frame.drop("y_pred").write_csv(truth)
    frame.drop("y_true").sample(fraction=1, shuffle=True, seed=0).write_csv(pred)
    command = COMMAND, "score", pred, "--truth", truth, "--id", "id", "--json"
    (ours, report), (peer, value) = race(command, python(PANDAS_JOIN, pred, truth), rounds=2)
    agree(macro_f1(report), float(value))
    work = f"`score --truth --id`, {n:,} shuffled CSV rows"
    return faster(work, ours, "pandas and scikit-learn", peer, 5)


def scores_row(path, n):
    rng = np.random.default_rng(0)
    y_true = rng.integers(2, size=n)
    scores = 1 / (1 + np.exp(-rng.normal(2 * y_true - 1)))
    pl.DataFrame({"y_true": y_true, "p": scores}).write_csv(path)
    command = COMMAND, "score", path, "--score", "p", "--json"
    (ours, report), (peer, value) = race(command, python(PANDAS_SCORES, path), rounds=2)
    agree(json.loads(report)["1"]["roc_auc"], float(value), tolerance=1e-3)
    work = f"`score --score`, {n:,} CSV rows of probabilities"
    return faster(work, ours, "pandas and scikit-learn", peer, 3)


def rows(scale=1.0):
    compileall.compile_dir(Path(streamavg.__file__).parent, quiet=1)  # as installing the peers did
    million = int(1_000_000 * scale)
    with tempfile.TemporaryDirectory() as name:
        folder, named = Path(name), labels(10 * million, names=True)
        yield format_row(folder / "f.jsonl", named[: 2 * million], "JSON Lines")
        yield format_row(folder / "f.parquet", named, "Parquet rows")
        yield format_row(folder / "f.csv", labels(10 * million).drop("id"), "CSV rows of integers")
        yield format_row(folder / "f.csv", named, "CSV rows of names, with an id")
        yield memory_row(folder / "f.csv", named)
        yield groups_row(folder / "f.csv", million, million // 50)
        yield join_row(folder, 5 * million)
        yield scores_row(folder / "f.csv", 5 * million)
    (ours, _), (bare, _) = race((COMMAND, "--help"), python("import numpy"))
    yield within("`--help`", ours, "`import numpy`", bare, 3)


if __name__ == "__main__":
    for row in rows(*map(float, sys.argv[1:])):
        print(*row[:6], sep=" | ")
