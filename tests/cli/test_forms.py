"""Files as people save them give the clean file's result."""

import csv
import gzip
import io
import itertools
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from streamavg import Accumulator, load
from streamavg.cli.sources import blocks
from tests.cli.support import as_csv, as_json_lines, assert_matches, put, sample

ROWS = sample()
CLEAN, JSON_LINES = as_csv(ROWS), as_json_lines(ROWS)
HEADER, BODY = CLEAN.split("\n", 1)
FRAME = pd.DataFrame(ROWS, columns=["y_true", "y_pred", "w"])
COMMAS = [(y, p, str(w).replace(".", ",")) for y, p, w in ROWS]
QUOTED = as_csv(ROWS, quoting=csv.QUOTE_ALL)


def between_lines(text, *ends):
    return "".join(map(str.__add__, text.splitlines(), itertools.cycle(ends)))


def parquet(write):
    write(file := io.BytesIO())
    return file.getvalue()


FORMS = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "bom-quoted.csv": "\ufeff" + QUOTED,
    "crlf.csv": between_lines(CLEAN, "\r\n"),
    "cr.csv": between_lines(CLEAN, "\r"),
    "mixed-ends.csv": between_lines(CLEAN, "\n", "\r\n", "\r", "\r\r\n"),
    "no-last-end.csv": CLEAN.rstrip(),
    "semicolons.csv": as_csv(COMMAS, delimiter=";"),
    "semicolons-points.csv": as_csv(ROWS, delimiter=";"),
    "quoted-decimal-commas.csv": as_csv(COMMAS),
    "tabs.tsv": as_csv(COMMAS, delimiter="\t"),
    "tabs.csv": as_csv(ROWS, delimiter="\t"),
    "bars.txt": as_csv(ROWS, delimiter="|"),
    "title.csv": 'Run 7; y_true against y_pred\n"Draft, do not share\n\n' + CLEAN,
    "padded-title.csv": "Run 7,,\n,,\n" + CLEAN,
    "excel-hint.csv": "sep=;\r\n" + as_csv(COMMAS, delimiter=";"),
    "empty-rows.csv": "\n"
    + between_lines(CLEAN, "\n\n", "\n,,\n", "\n  \n", '\n"","",""\n', "\n,\n"),
    "many-empty-rows.csv": CLEAN + ",,\n" * 200,
    "pandas-index.csv": FRAME.to_csv(),
    "other-order.csv": FRAME[["w", "y_pred", "y_true"]].to_csv(index=False),
    "notes.csv": FRAME.assign(**{"a\nnote": 'two\n\n"lines", 5" wide'}).to_csv(),
    "inches.csv": between_lines(CLEAN, ',5" wide\n'),
    "all-quoted.csv": QUOTED,
    "spaces.csv": as_csv([[f" {c} " for c in row] for row in ROWS], (" y_true", " y_pred ", "w ")),
    "spaces-outside-quotes.csv": " " + QUOTED.replace('","', '" , "').replace("\n", " \n "),
    "header-case.csv": "Y_True,Y_PRED,W\n" + BODY,
    "numpy-header.csv": "# " + CLEAN,
    "gzip.csv.gz": gzip.compress(CLEAN.encode()),
    "two-members.gz": gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].encode()),
    "clean.jsonl": JSON_LINES,
    "windows.jsonl": "\ufeff" + between_lines(JSON_LINES, "\r\n", " \r\n\r\n"),
    "key-case.log": as_json_lines(ROWS[:9], ("Y_TRUE", "y_Pred", "W")) + as_json_lines(ROWS[9:]),
    "nested.jsonl": JSON_LINES.replace("}", ', "old": {"y_pred": 1}}'),
    "text-weights.jsonl": as_json_lines(sorted(COMMAS, key=lambda row: row[2])),
    "gzip.jsonl.gz": gzip.compress(JSON_LINES.encode()),
    "array.json": FRAME.to_json(orient="records"),
    "indented.json": "\ufeff\n" + FRAME.to_json(orient="records", indent=2).replace("\n", "\r\n"),
    "array.gz": gzip.compress(FRAME.to_json(orient="records").encode()),
    "pandas.parquet": FRAME.rename(columns=str.upper).to_parquet(row_group_size=7),
    "categories.parquet": FRAME.astype("category").to_parquet(),
    "polars.pq": parquet(pl.DataFrame(FRAME.to_dict("list")).write_parquet),
}


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_result(run, name):
    result = run("score", put(name, FORMS[name]), "--weight", "w", "--json")
    assert_matches(result.report(), ROWS)
    assert result.err == ""


def test_the_installed_command_reads_every_form(installed):
    names = [put(name, content) for name, content in FORMS.items()]
    result = installed("score", *names, "--weight", "w", "--json")
    assert_matches(result.report(), ROWS * len(FORMS))


@pytest.mark.parametrize("name", ["title.csv", "gzip.jsonl.gz"])
def test_standard_input(installed, name):
    content = Path(put(name, FORMS[name])).read_bytes()
    assert_matches(installed("score", "-", "--weight", "w", "--json", stdin=content).report(), ROWS)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
@pytest.mark.parametrize("text", [CLEAN, JSON_LINES.replace("\\u00e9", "é")], ids=["csv", "json"])
def test_encodings(run, encoding, text):
    put("f", text.encode(encoding))
    assert_matches(run("score", "f", "--weight=w", "--encoding", encoding, "--json").report(), ROWS)
    if encoding != "utf-8-sig":
        run("score", "f").refused("f, line ", "--encoding")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_path_is_only_a_path(run, suffix):
    os.mkdir("y_pred=dog")
    put(f"y_pred=dog/a1.{suffix}", "y_true,y_pred\n1,2\n")
    content = CLEAN if suffix == "csv" else FRAME.to_parquet()
    path = put(f"y_pred=dog/a[1].{suffix}", content)
    assert_matches(run("score", path, "--weight", "w", "--json").report(), ROWS)


def test_an_exact_name_beats_one_in_another_case(run):
    put("f.csv", "Y,y\na,a\na,b\n")
    assert (
        run("score", "f.csv", "--true", "Y", "--pred", "y", "--json").report()["a"]["support"] == 2
    )


def test_rows_above_the_header_are_refused(run):
    for above in ("cat,cat,1\ncat,dog,1\n", "emu,owl,1\nowl,emu,1\n"):
        run("score", put("f.csv", above + CLEAN)).refused("line 1", "the header is on line 3")


def test_a_json_array_may_be_longer_than_a_line_or_a_chunk(run):
    put("f.json", pd.concat([FRAME] * 420).assign(x="x" * 1000).to_json(orient="records"))
    assert_matches(run("score", "f.json", "--weight", "w", "--json").report(), ROWS * 420)


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet"])
def test_nested_keys_and_fields(run, suffix):
    def write(records):
        pq.write_table(pa.Table.from_pylist(records), "f.parquet")
        put("f.json", json.dumps(records))
        put("f.jsonl", "\n".join(map(json.dumps, records)))

    records = [{"y_true": y, "Reply": {"best": {"label": p}, "n": 1}} for y, p, _ in ROWS]
    options = f"f.{suffix}", "--pred", "reply.best.label"
    write(records)
    assert_matches(run("score", *options, "--json").report(), [row[:2] for row in ROWS])
    run("score", f"f.{suffix}", "--pred", "Reply.label").refused("'Reply.best.label'")
    write([*records, {"y_true": "cat", "Reply": None}])
    assert "1 sample had no prediction" in run("score", *options).out
    write([record | {"Reply.best.label": record["y_true"]} for record in records])
    assert run("score", *options, "--json").report()["accuracy"] == 1


def test_numpy_savetxt(run):
    rows = [row[:2] for row in sample(labels=(0, 1, -1, 12))]
    np.savetxt("f.csv", rows, delimiter=",", header="y_true,y_pred")
    assert_matches(run("score", "f.csv", "--json").report(), rows)


CELLS = st.text('ab ,;"\n', max_size=6)
LABELS = CELLS.map(lambda text: f"x{text}x") | st.sampled_from(['"', '"x', ", x", 'x, "x"'])


@settings(max_examples=60, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(LABELS, CELLS, LABELS), min_size=1, max_size=25),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.integers(30, 80),
)
def test_whatever_the_csv_module_writes_is_read_back(
    run, monkeypatch, rows, separator, quoting, block
):
    monkeypatch.setattr(blocks, "BLOCK", block)
    put("f.csv", as_csv(rows, ("y_true", "note", "y_pred"), delimiter=separator, quoting=quoting))
    wanted = Accumulator()
    wanted.update_many([row[0] for row in rows], [row[2] for row in rows])
    result = run("score", "f.csv", "--text", "--save", "s.json")
    assume("share no class" not in result.err and "each look like a row" not in result.err)
    assert (result.status, load("s.json")) == (0, wanted)
