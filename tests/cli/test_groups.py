"""A row for each group or period."""

from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamavg import Grouped, dumps, load
from streamavg.cli.sources import parquet
from tests.cli.support import as_csv, as_json_lines, assert_matches, put, sample

ROWS = sample(60)
KEYS = ("y_true", "y_pred", "w", "k")
TIMES = [datetime(2024, 3, 25, 11, 0, tzinfo=UTC) + timedelta(minutes=3 * i) for i in range(60)]
HOURS = [f"2024-03-25 {hour}:00:00" for hour in (11, 12, 13)]
HOURLY = ("--time", "k", "--every", "1h", "--weight", "w")


def keyed(keys):
    return [(*row, key) for row, key in zip(ROWS, keys, strict=True)][::-1]


def assert_hourly(report):
    assert list(report) == HOURS
    for i, hour in enumerate(HOURS):
        assert_matches(report[hour], ROWS[20 * i : 20 * i + 20])


@pytest.mark.usefixtures("any_cut")
def test_by(run):
    put("f.csv", as_csv(keyed(["fr", "7", "1.5"] * 10 + ["fr", "7.0", "1.5"] * 10), KEYS))
    report = run("score", "f.csv", "--by", "k", "--weight", "w", "--json", "--save", "s").report()
    for i, key in enumerate(["fr", "7", "1.5"]):
        assert_matches(report[key], ROWS[i::3])
    scores = [group["macro avg"]["f1-score"] for group in report.values()]
    assert scores == sorted(scores)
    wanted = Grouped(by="k")
    wanted.update_many(["fr", 7, "1.5"] * 20, *zip(*ROWS, strict=True))
    assert dumps(load("s")) == dumps(wanted)
    rows = [line.split()[:2] for line in run("report", "s").out.splitlines()[1:] if line]
    assert rows.pop() == ["pooled", f"{wanted.total().f1('macro'):.4f}"]
    assert rows == [[key, f"{score:.4f}"] for key, score in zip(report, scores, strict=True)]


def test_every_group_has_a_row_and_a_cut_table_of_classes_says_so(run):
    put("f.csv", as_csv([(i, i, 1, f"g{i}") for i in range(80)] * 2, KEYS))
    assert run("score", "f.csv", "--by", "k").out.count("\ng") == 80
    assert run("score", "f.csv").out.endswith("--json lists every class.\n")


TIME_FORMS = {
    "ISO": (datetime.isoformat, None),
    "offset": (lambda t: t.astimezone(timezone(timedelta(hours=5.5))).isoformat(), None),
    "with and without a zone": (lambda t: f"{t:%F %T}" + "Z" * (t.minute % 2), None),
    "nanoseconds": (lambda t: f"{t:%FT%T}.999999999Z", None),
    "logging": (lambda t: f"{t:%F %T},123", None),
    "UTC": (lambda t: f" {t:%F %T} UTC", None),
    "slashes": (lambda t: f"{t:%Y/%m/%d %H:%M}", None),
    "German": (lambda t: f"{t:%d.%m.%Y %H:%M}", None),
    "British": (lambda t: f"{t:%d/%m/%Y %T}", None),
    "American": (lambda t: f"3/25/2024 {t.hour % 12 or 12}:{t:%M %p}", None),
    "month's name": (lambda t: f"{t:%B %d, %Y %T}", None),
    "seconds": (lambda t: t.timestamp() + 0.5, None),
    "milliseconds": (lambda t: int(t.timestamp() * 1000), "ms"),
    "nanoseconds since 1970": (lambda t: int(t.timestamp()) * 10**9, "ns"),
    "pattern": (lambda t: f"{t:%y%m%d%H%M}", "%y%m%d%H%M"),
}


@pytest.mark.parametrize("write", [as_csv, as_json_lines])
@pytest.mark.parametrize("form", TIME_FORMS)
def test_times_as_text(run, form, write):
    spell, pattern = TIME_FORMS[form]
    put("f", write(keyed(map(spell, TIMES)), KEYS))
    options = ["--time-format", pattern] if pattern else []
    assert_hourly(run("score", "f", *HOURLY, "--json", *options).report())


@pytest.mark.parametrize(
    "column",
    [
        pd.to_datetime(TIMES).tz_convert("Asia/Tokyo").as_unit("ns"),
        pd.to_datetime(TIMES).tz_localize(None).as_unit("ms"),
        [int(t.timestamp()) for t in TIMES],
        [t.isoformat() for t in TIMES],
    ],
)
def test_times_in_parquet(run, column):
    pd.DataFrame(keyed(column), columns=KEYS).to_parquet("f")
    assert_hourly(run("score", "f", *HOURLY, "--json").report())


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("01/02/2024 10:00", "ambiguous: it is 2024-01-02 or 2024-02-01"),
        ("20240102", "ambiguous"),
        ("1711364400000", "--time-format ms"),
        ("9999-12-31T00:00:00", "between the years"),
        ("2024-02-30", "cannot read the time '2024-02-30'"),
        ("nan", "cannot read"),
        ("", "is empty"),
    ],
)
@pytest.mark.parametrize("others", ["1711364400", "2024-03-25T11:00:00"])
def test_bad_times(run, cell, words, others):
    put("f.csv", as_csv([(1, 1, 1, others), (1, 1, 1, cell)], KEYS))
    run("score", "f.csv", *HOURLY).refused("f.csv, line 3: ", words)


def test_the_table_of_periods_is_in_time_order(run):
    put("f.csv", as_csv(keyed(TIMES), KEYS))
    report = run("score", "f.csv", *HOURLY, "--json", "--save", "s").report()
    table = run("score", "f.csv", *HOURLY).out
    for line, (hour, group) in zip(table.splitlines()[1:4], report.items(), strict=True):
        assert line.startswith(hour)
        assert line.split()[2] == f"{group['macro avg']['f1-score']:.4f}"
    assert run("report", "s").out == table


def test_groups_and_periods_together(run):
    rows = [(*row, t, "ab"[i % 2]) for i, (row, t) in enumerate(zip(ROWS, TIMES, strict=True))]
    put("f.csv", as_csv(rows, (*KEYS, "model")))
    report = run("score", "f.csv", *HOURLY, "--by", "model", "--json").report()
    assert list(report) == [f"{model}, {hour}" for model in "ab" for hour in HOURS]
    assert_matches(report[f"b, {HOURS[1]}"], ROWS[21:40:2])


def test_several_columns(run):
    rows = [(*row, "ab"[i % 2], i % 3) for i, row in enumerate(ROWS)]
    put("f.csv", as_csv(rows, (*KEYS, "n")))
    table = run("score", "f.csv", "--by", "k", "--by", "n", "--weight", "w", "--save", "s").out
    wanted = Grouped()
    wanted.update_many([row[3:] for row in rows], *zip(*ROWS, strict=True))
    assert load("s") == wanted
    assert "\nb, 2 " in table


@pytest.mark.usefixtures("any_cut")
def test_a_bad_row_among_joined_chunks_is_named(run):
    put("f.csv", as_csv([*keyed("ab" * 30), (1, 1, -1, "a"), (1, 1, 1, "a")], KEYS))
    run("score", "f.csv", "--by", "k", "--weight", "w").refused("line 62: ", "-1")


def test_parquet_chunks_are_joined_whatever_their_dictionaries(run, monkeypatch):
    monkeypatch.setattr(parquet, "_ROWS", 7)
    rows = [(y, None if i % 11 == 0 else p, w, f"g{i // 9}") for i, (y, p, w) in enumerate(ROWS)]
    pd.DataFrame(rows, columns=KEYS).to_parquet("f", row_group_size=10)
    assert run("score", "f", "--by", "k", "--weight", "w", "--save", "s").status == 0
    wanted, (*columns, keys) = Grouped(), zip(*rows, strict=True)
    wanted.update_many(keys, *columns)
    assert load("s") == wanted


def test_nanoseconds_in_parquet_need_no_pandas(installed):
    ticks = [1, 1, 2, 1000]
    kinds = pa.timestamp("ns"), pa.timestamp("ns", "UTC"), pa.duration("ns"), pa.time64("ns")
    columns = {str(i): pa.array(ticks, kind) for i, kind in enumerate(kinds)}
    pq.write_table(pa.table(columns | {"y_true": columns["0"], "y_pred": columns["0"]}), "f")
    by = [word for name in columns for word in ("--by", name)]
    groups = installed("score", "f", *by, "--json").report()
    assert [group["macro avg"]["support"] for group in groups.values()] == [2, 1, 1]


def test_weeks_start_on_monday(run):
    put("f.csv", as_csv([(1, 1, 1, "2024-03-24"), (1, 1, 1, "2024-03-25")], KEYS))
    report = run("score", "f.csv", "--time", "k", "--every", "1w", "--json").report()
    assert list(report) == ["2024-03-18 00:00:00", "2024-03-25 00:00:00"]


def test_a_spreadsheets_day_numbers_are_refused(run):
    put("f.csv", as_csv([(1, 1, 1, 45376.5)], KEYS))
    run("score", "f.csv", *HOURLY).refused("a spreadsheet's days", "--time-format s")
    assert "1970-01-01 12:00" in run("score", "f.csv", *HOURLY, "--time-format", "s").out


def test_periods_are_drawn_as_a_curve(run):
    put("f.csv", as_csv(keyed(TIMES), KEYS))
    assert run("score", "f.csv", *HOURLY, "--plot", "f.svg").status == 0
    with open("f.svg") as picture:
        assert "12:00" in picture.read()
