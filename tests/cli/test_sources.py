"""Workbooks, codecs, Parquet's further types, and the two readers of JSON Lines."""

import bz2
import json
import lzma
import random
import uuid

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamavg import Accumulator
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.sources.chunk import sift
from streamavg.cli.sources.json_lines import JsonLines
from tests.cli.support import as_csv, as_json_lines, assert_matches, put, sample

ROWS = sample()
CSV = as_csv(ROWS).encode()
W = "--weight", "w", "--json"


@pytest.mark.parametrize("codec", ["bz2", "zstd", "lz4", "brotli"])
def test_whatever_pyarrow_decompresses(run, codec):
    packed = bz2.compress(CSV) if codec == "bz2" else pa.compress(CSV, codec, asbytes=True)
    name = "f.br" if codec == "brotli" else "f"
    assert_matches(run("score", put(name, packed), *W).report(), ROWS)
    run("score", put(name, packed[:-9])).refused("cut short or corrupt")


def test_what_is_not_read_is_told_what_is(run):
    run("score", put("f", lzma.compress(CSV))).refused("xz", "bz2", ".xlsx")


def test_the_first_sheet_of_a_workbook(run):
    book = openpyxl.Workbook()
    rows = sample(labels=(1, 2, 30))
    for row in [[], [None, "Run 7"], [], *([None, *x] for x in [("y_true", "y_pred", "w"), *rows])]:
        book.active.append(row)
    book.create_sheet().append(["y_true", "y_pred"])
    book.save("f.xlsx")
    assert_matches(run("score", "f.xlsx", *W).report(), rows)
    assert "30" in run("score", "f.xlsx", "--text", "--json").report()
    book.active["C9"] = 0.25
    book.save("f.xlsx")
    run("score", "f.xlsx").refused("f.xlsx, line 9: ", "looks like a score")


def test_a_csv_file_may_start_as_parquet_does(run):
    assert run("score", put("f", "PAR1,y_true,y_pred\n1,a,a\n"), "--json").report()["accuracy"] == 1


@pytest.mark.skipif(not hasattr(pa, "json_"), reason="this pyarrow lacks these types")
def test_parquets_extension_types(run):
    ids = [uuid.UUID(int=i) for i in (1, 1, 2)]
    columns = {
        "y_true": pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0, 5], pa.int8())),
        "y_pred": pa.array(["true", "false", "false"], pa.json_()),
        "k": pa.array([x.bytes for x in ids], pa.uuid()),
        "p": pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([[0, 1.0], [1, 0], [1, 0]])),
    }
    pq.write_table(pa.table(columns), "f")
    for options in ([], ["--score", "p"]):
        report = run("score", "f", "--by", "k", "--json", *options).report()
        assert [report[str(x)]["accuracy"] for x in ids[1:]] == [1, 0]


@pytest.mark.parametrize("name", ["p", "p.*"])
def test_a_parquet_map_of_scores(run, name):
    scores = [{"a": 0.7, "b": 0.3}, {"b": 0.9, "a": 0.1}]
    p = pa.array(scores, pa.map_(pa.string(), pa.float32()))
    pq.write_table(pa.table({"y_true": ["a", "b"], "p": p}), "f")
    report = run("score", "f", "--score", name, "--threshold", 0.7, "--json").report()
    assert report["macro avg"]["f1-score"] == 1


def test_text_in_parquet_may_have_no_dictionary(run):
    table = pa.table(dict(zip(("y_true", "y_pred", "w"), zip(*ROWS, strict=True), strict=True)))
    encodings = {"y_true": "DELTA_BYTE_ARRAY", "y_pred": "PLAIN"}
    pq.write_table(table, "f", use_dictionary=False, column_encoding=encodings)
    assert_matches(run("score", "f", *W).report(), ROWS)


def test_a_pattern_in_a_path_is_expanded_where_the_shell_leaves_it(run):
    put("a.csv", CSV)
    put("b.csv", CSV)
    assert_matches(run("score", "*.csv", *W).report(), ROWS * 2)


def test_pyarrow_reads_clean_json_lines(run, monkeypatch):
    sizes, slowly = [], JsonLines._slowly

    def spy(self, block, *arguments):
        sizes.append(block.lines)
        return slowly(self, block, *arguments)

    monkeypatch.setattr(JsonLines, "_slowly", spy)
    records = [(y, {"label": p, "n": 1}, w) for y, p, w in ROWS]
    put("f", as_json_lines([*records, ("cat", {"label": None}, 0), ("cat", None, 0)]) + "\n")
    assert_matches(run("score", "f", "--pred", "y_pred.label", *W).report(), ROWS)
    assert sizes == [1]
    put("f", as_json_lines([(1, 1)] * 9000 + [(1, "0")] + [(0, 0)] * 999))
    assert run("score", "f", "--json").report()["accuracy"] == 0.9999
    assert sum(sizes) < 1000


CELLS = [1, 2, 2, 2, "1", " 2", 2.0, True, None, "", "a", 0.5, [1], {"x": 1}, 2**63, "\udc80"]


@pytest.mark.parametrize("halves", [False, True])
def test_both_readers_of_json_lines_and_any_bad_rows_give_the_same_counts(monkeypatch, halves):
    reading = ReadOptions("y_true", "y_pred")

    def counted(blocks):
        reader, decoder, state = JsonLines(reading.columns, halves), Decoder(reading), Accumulator()
        bad = {}
        for i, block in enumerate(blocks):
            for chunk in reader.parse(block, "f", 4 * i, bad.__setitem__):
                sift(chunk, lambda part: decoder.count(state, part), bad.__setitem__)
        return state, sorted(bad)

    def line():
        record = {
            key: rng.choice(CELLS[: rng.choice([2] * 9 + [99])]) for key in ("y_true", "y_pred")
        }
        text = json.dumps(record)
        odd = ["", "null", text[:-1], text.replace("y_pred", "Y_pred"), text.replace("y_pred", "x")]
        return rng.choice(odd) if rng.random() < 0.05 else text

    rng = random.Random(0)
    blocks = ["".join(f"{line()}\n" for _ in range(4)).encode() for _ in range(300)]
    quick = counted(blocks)
    monkeypatch.setattr(JsonLines, "quickly", lambda *arguments: None)
    assert quick == counted(blocks)
    assert quick[0].n > 900
    assert len(quick[1]) > 50
