"""Groups, from an empty state through the read."""

import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import river.metrics

from benchmarks.harness import Row, agree, duration, faster, memory_growth, race, stream, within
from streamavg import Accumulator, Comparison, Grouped, ScoreAccumulator, Within, load, save

TITLE = "Groups"
N = 10**6


def rows():
    yield from large_batches()
    yield from small_batches()
    yield under_a_window()
    yield from many_groups()
    yield from memory()


def frame(groups, text=False):
    rng, (y, p) = np.random.default_rng(groups), stream(N, 10, seed=groups)
    truth = rng.random(N) < 0.3
    columns = {"key": rng.integers(groups, size=N), "y": y, "p": p, "truth": truth.astype(int)}
    data = pl.DataFrame(columns | {"score": 1 / (1 + np.exp(0.5 - truth - rng.normal(size=N)))})
    return data.with_columns(key="user-" + pl.col("key").cast(str)) if text else data


def polars_f1(data):
    pairs = data.lazy().group_by("key", "y", "p").len()
    hits = pl.col("len") * (pl.col("y") == pl.col("p"))
    sides = [pairs.select("key", label=side, n="len", hits=hits) for side in "yp"]
    classes = pl.concat(sides).group_by("key", "label").agg(f1=pl.sum("hits") / pl.sum("n"))
    return classes.group_by("key").agg(value=pl.mean("f1")).collect().to_dicts()


def polars_auc(data):
    positives = pl.col("truth").sum().cast(float)
    ranks = (pl.col("score").rank() * pl.col("truth")).sum()
    auc = (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))
    return data.lazy().group_by("key").agg(value=auc).collect().to_dicts()


def counted(template, data, *columns, **options):
    groups = Grouped(template)
    groups.update_many(data["key"], *(data[name] for name in columns), **options)
    return groups


def against_polars(work, ours, theirs, name, target):
    agree(
        np.nanmean([row[name] for row in ours()]),
        np.nanmean([row["value"] for row in theirs()]),
        tolerance=1e-4,
    )
    mine, others = race(ours, theirs, rounds=3)
    return faster(work, mine, "polars", others, target)


def large_batches():
    for groups, text in (
        (20, False),
        (1_000, False),
        (1_000, True),
        (100_000, False),
        (100_000, True),
    ):
        data, keys = frame(groups, text), f"{groups:,} {'text' if text else 'integer'} keys"
        yield against_polars(
            f"A million rows, then the macro-F1 of {keys}",
            lambda: counted(Accumulator(), data, "y", "p").rows("f1_macro"),
            lambda: polars_f1(data),
            "f1_macro",
            2.5,
        )
        yield against_polars(
            f"A million scores, then the ROC AUC of {keys}",
            lambda: counted(ScoreAccumulator(), data, "truth", "score").rows("roc_auc_binary"),
            lambda: polars_auc(data),
            "roc_auc_binary",
            2,
        )


def small_batches():
    keys, y, p = (frame(1_000)[name].to_numpy()[:200_000] for name in ("key", "y", "p"))
    parts = list(zip(*(np.split(column, 200) for column in (keys, y, p)), strict=True))

    def in_batches(state, first):
        for part in parts:
            state.update_many(*part[first:])
        return state.rows("f1_macro") if first == 0 else state.f1("macro")

    ours, plain = race(lambda: in_batches(Grouped(), 0), lambda: in_batches(Accumulator(), 1))
    yield within(
        "Batches of 1,000 rows over 1,000 groups", ours / 200, "our plain batch", plain / 200, 10
    )

    samples = list(zip((keys % 100).tolist(), y.tolist(), p.tolist(), strict=True))[:50_000]

    def singly():
        groups = Grouped()
        for key, y_true, y_pred in samples:
            groups.update(key, y_true, y_pred)
        return groups.mean("f1_macro")

    def with_river():
        metrics = {key: river.metrics.MacroF1() for key in range(100)}
        for key, y_true, y_pred in samples:
            metrics[key].update(y_true, y_pred)
        return np.mean([metric.get() for metric in metrics.values()])

    agree(singly(), with_river())
    ours, theirs = (time / len(samples) for time in race(singly, with_river))
    yield faster("`Grouped.update`, 100 groups", ours, "a dict of river's metrics", theirs, 3)


def under_a_window():
    data = frame(200).with_columns(t=np.linspace(0, 3_599, N))
    template = Accumulator(window=Within(timedelta(hours=1)))

    def theirs():
        """With the same history: the counts of each bucket."""
        counts = data.group_by("key", "y", "p", bucket=pl.col("t") // 60).len()
        return counts, polars_f1(data)

    return against_polars(
        "A million rows in 200 groups under `Within`, 60 buckets",
        lambda: counted(template, data, "y", "p", t=data["t"]).rows("f1_macro"),
        lambda: theirs()[1],
        "f1_macro",
        2,
    )


def many_groups():
    """No peer keeps such a state, so these rows have times alone."""
    data = frame(100_000)[:400_000]
    families = {
        "labels": (Accumulator(), "y", "p"),
        "scores": (ScoreAccumulator(), "truth", "score"),
        "comparisons": (Comparison(), "y", "p", "truth"),
    }
    for family, (template, *columns) in families.items():
        groups = counted(template, data, *columns)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "groups.json"
            calls = {
                "rows": groups.rows,
                "total": groups.total,
                "+": lambda: groups + groups,
                "save": lambda: save(groups, path),
                "load": lambda: load(path),
            }
            if family == "comparisons":
                del calls["rows"]
            times = dict(zip(calls, race(*calls.values(), rounds=1, least=0), strict=True))
        shown = ", ".join(f"`{name}` {duration(time)}" for name, time in times.items())
        yield Row(
            f"100,000 groups of {family}", shown, "", "", "< 1 s each", max(times.values()) < 1
        )


def memory():
    setup = (
        "import numpy as np, streamavg as s\n"
        "keys, y = np.arange(400_000) // 4, np.random.default_rng(0).integers(10, size=400_000)\n"
        "labels, scores = (y, y[::-1]), (y % 2, np.linspace(0, 1, 400_000))\n"
        "s.ScoreAccumulator"
    )
    for family, template, most in (
        ("labels", "Accumulator", 500),
        ("scores", "ScoreAccumulator", 700),
    ):
        work = f"groups = s.Grouped(s.{template}())\ngroups.update_many(keys, *{family})"
        size = memory_growth(setup, work) * 2**20 / 100_000
        yield Row(
            f"Memory of a group of four samples, {family}",
            f"{size:.0f} B",
            "",
            "",
            f"≤ {most} B",
            size <= most,
        )
