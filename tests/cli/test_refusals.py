"""Bad input gets status 2 and one message with the file and the row, and nothing is written."""

import gzip
import os
import random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.cli.support import as_csv, as_json_lines, put, sample

# 31 lines each, so that whatever follows is on line 32.
CSV = "Run 7\ny_true,y_pred,w,note\n\n" + 'a,b,1,"two\nlines"\n' * 3 + ",,,\n" + "a,a,2,\n" * 21
TWO = "y_true,y_pred\n" + "a,b\n" * 30
JSON = '{"y_true": 1, "y_pred": 2, "w": 1}\n' * 30 + "\n"
W = ["--weight", "w"]

BAD_ROWS = {
    "empty truth": (CSV + " ,a,1,\n", [], "true label ('y_true') is empty"),
    "only a note": (CSV + ",,,note\n", [], "is empty"),
    "short row": (CSV + "a,a\n", [], "has 4 cells, but this row has 2"),
    "wide row": (CSV + "a,a,1,x,y\n" + "a,a,1,x,y\n" * 50, [], "this row has 5"),
    "open quote, first cell": (TWO + '"a,b\na,b\n', [], "never closed"),
    "open quote, last cell": (TWO + 'a,"b\n' + "a,b\n" * 50, [], "never closed"),
    "open quote, last line": (TWO + 'a,"b', [], "never closed"),
    "open quote, unused cell": (CSV + 'a,b,1,"x\na,b,1,y\n', [], "never closed"),
    "open quote before a quoted cell": (TWO + 'a,"b\na,b\na,"c"\n', [], "never closed"),
    "open quote after a space": (TWO + 'a, "b\na,b\n', [], "never closed"),
    "second header": (TWO + TWO, [], "header is repeated"),
    "second header, respelled": (TWO + '\ufeff"Y_PRED", y_true\n', [], "header is repeated"),
    "score": (CSV + "a,0.87,1,\n", [], "'0.87', which looks like a score"),
    "score with a comma": (TWO.replace(",", ";") + "a;0,87\n", [], "looks like a score"),
    "tiny score": (TWO + "a,1e-05\n", [], "looks like a score"),
    "not UTF-8": (CSV.encode() + b"caf\xe9,a,1,\n", [], "--encoding"),
    "empty weight": (CSV + "a,a,,\n", W, "weight ('w') is empty"),
    "text weight": (CSV + "a,a,heavy,\n", W, "'heavy', not a number"),
    "negative weight": (CSV + "a,a,-1,\n", W, "-1"),
    "NaN weight": (CSV + "a,a,nan,\n", W, "nan"),
    "two marks": (CSV + 'a,a,"1,234.5",\n', W, "both points and commas"),
    "thousands or decimals": (CSV + 'a,a,"1,250",\n', W, "'1,250' is ambiguous"),
    "no key": (JSON + '{"y_true": 1}\n', [], "no key 'y_pred'. Found: 'y_true'"),
    "cut JSON": (JSON + '{"y_true": 1, "y_p', [], "not JSON"),
    "two objects": (JSON + '{"y_true":1,"y_pred":1}{"y_true":1,"y_pred":1}\n', [], "not JSON"),
    "no object": (JSON + "[1, 2]\n", [], "not a JSON object"),
    "deep JSON": (JSON + "[" * 100_000, [], "nested too deeply"),
    "repeated key": (JSON + '{"y_true": 1, "y_pred": 1, "y_pred": 2}\n', [], "is repeated"),
    "null truth": (JSON + '{"y_true": null, "y_pred": 1}\n', [], "is empty"),
    "NaN truth": (JSON + '{"y_true": NaN, "y_pred": 1}\n', [], "is empty"),
    "JSON score": (JSON + '{"y_true": 1, "y_pred": 0.25}\n', [], "looks like a score"),
    "list": (JSON + '{"y_true": 1, "y_pred": [1, 2]}\n', [], "--multilabel"),
    "null weight": (JSON + '{"y_true": 1, "y_pred": 1, "w": null}\n', W, "is empty"),
    "list weight": (JSON + '{"y_true": 1, "y_pred": 1, "w": [1]}\n', W, "not a number"),
    "empty group": (CSV + "a,a,,\n", ["--by", "w"], "group ('w') is empty"),
    "indicators": (TWO + 'a,"[0, 1, 0]"\n', ["--multilabel"], "repeats a label"),
    "empty set of truths": (TWO + ",a\n", ["--multilabel"], "write []"),
    "two list marks": (TWO + "a|b,a;b\n", ["--multilabel"], "could stand between labels"),
    "list of lists": (JSON + '{"y_true": [1], "y_pred": [[1]]}', ["--multilabel"], "among its"),
    "list of scores": (JSON + '{"y_true": [1], "y_pred": [0.3]}', ["--multilabel"], "a score"),
}


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize("case", BAD_ROWS)
def test_a_bad_row_is_named(run, case):
    content, options, words = BAD_ROWS[case]
    put("good", CSV)
    result = run("score", "good", put("bad", content), "--save", "s.json", *options)
    result.refused("bad, line 32: ", words)
    assert sorted(os.listdir()) == ["bad", "good"]


@pytest.mark.parametrize("case", ["short row", "open quote, last cell", "not UTF-8", "no key"])
def test_the_installed_command_refuses_alike(installed, case):
    content, options, words = BAD_ROWS[case]
    installed("score", put("bad", content), *options).refused("bad, line 32: ", words)


FRAME = pd.DataFrame(sample(), columns=["y_true", "y_pred", "w"])
BAD_FILES = {
    "no-column.csv": (
        "Run 7\nid;label;y_pred\n1;a;b\n",
        "no column 'y_true'",
        "'id', 'label', 'y_pred'",
    ),
    "no-columns.csv": ("Run 7\na\tb\nc\td\n", "Found: 'a', 'b'", "--true"),
    "no-column.parquet": (FRAME[["y_true", "w"]].to_parquet(), "Found: 'y_true', 'w'", "--pred"),
    "twice.csv": ("y_true,y_pred,y_pred\na,a,b\n", "'y_pred' is repeated"),
    "twice-by-case.csv": ("y_true,Y_pred,y_Pred\na,a,b\n", "'y_pred' is repeated"),
    "empty.csv": ("", "is empty"),
    "blank.jsonl": ("\n \n", "is empty"),
    "header.csv": ("y_true,y_pred\n", "no rows"),
    "header-and-blanks.csv": ("y_true,y_pred\n\n,\n", "no rows"),
    "empty.csv.gz": (gzip.compress(b""), "is empty"),
    "empty.parquet": (FRAME[:0].to_parquet(), "no rows"),
    "cut.csv.gz": (gzip.compress(as_csv(sample(500)).encode())[:-20], "gzip file is cut short"),
    "cut.parquet": (FRAME.to_parquet()[:-30], "cut short or corrupt"),
    "null.parquet": (FRAME.assign(y_true=["a"] * 39 + [None]).to_parquet(), "row 40: ", "is empty"),
    "scores.parquet": (FRAME.assign(y_pred=0.25).to_parquet(), "row 1: ", "looks like a score"),
    "cut.json": ('[{"y_true": 1, "y_pred": 1},\n{"y_', "cut short", "object 2"),
    "open.json": ('[{"y_true": 1, "y_pred": 1}', "cut short"),
    "two.json": ('[{"y_true": 1, "y_pred": 1}]\n' * 2, "one array"),
    "key.json": ('[{"y_true": 1, "y_pred": 1}, {"y_true": 1}]', "object 2: ", "no key 'y_pred'"),
    "null.json": ('[{"y_true": 1, "y_pred": 1}, {"y_true": null, "y_pred": 1}]', "object 2: "),
    "book.xlsx": (b"PK\x03\x04\x14\x00", "no workbook"),
    "ids.csv": (
        "y_true,y_pred\n" + "".join(f"{i % 3},{i}\n" for i in range(300)),
        "'y_pred'",
        "ids",
    ),
    "names.jsonl": (as_json_lines((f"img{i}.png", "a") for i in range(300)), "'y_true'", "ids"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named(run, name):
    content, *words = BAD_FILES[name]
    run("score", put(name, content)).refused(name, *words)


def test_rare_classes_are_not_ids(run):
    put("f.csv", "y_true,y_pred\n" + "".join(f"{i},{i - i % 2}\n" for i in range(300)))
    assert run("score", "f.csv", "--json").report()["accuracy"] == 0.5
    run("score", "f.csv", "--by", "y_true").refused("looks like ids", "--by")
    put("ids.csv", BAD_FILES["ids.csv"][0])
    assert run("score", "ids.csv", "--many-classes", "--json").report()["accuracy"] == 0.01


@pytest.mark.usefixtures("any_cut")
def test_ids_are_judged_on_all_the_rows_in_any_order(run):
    """Each shard alone has a new user, and a new wrong class, in every row."""
    shard = "y_true,y_pred,user\n" + "".join(f"{i},{-i},u{i}\n" for i in range(120))
    files = [put(name, shard) for name in "abc"]
    assert len(run("score", *files, "--by", "user", "--json").report()) == 120
    run("score", "a", put("d", "y_true,y_pred\n")).refused("looks like ids")


def test_input_past_a_limit(run):
    put("f.gz", gzip.compress(b'[{"y_true": "' + b"x" * 2**25, 1))
    run("score", "f.gz").refused("object 1", "16 MiB")
    put("f", as_json_lines([(0, [0] * 100_001)], ("y_true", "p")))
    run("score", "f", "--score", "p").refused("line 1", "limit is 100,000")
    run("score", put("f", as_csv([("a", "x" * 10_001, 1)]))).refused("line 2", "limit")
    shared = pa.DictionaryArray.from_arrays(pa.repeat(0, 100_000), ["x" * 100_000])
    listed = pa.ListArray.from_arrays(range(100_001), shared)
    for column in (shared, listed):
        table = pa.table({"y_true": column, "y_pred": column})
        pq.write_table(table, "f", store_schema=False, write_statistics=False)
        run("score", "f", "--multilabel").refused("row 1", "limit")


@pytest.mark.parametrize("error", [MemoryError, pa.ArrowMemoryError, RuntimeError("no new thread")])
@pytest.mark.parametrize("where", ["decode.decoder.for_library", "sources.parquet._text_size"])
def test_a_failure_is_never_taken_for_a_missed_gate(run, monkeypatch, error, where):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(f"streamavg.cli.{where}", fail)
    words = "not enough memory" if isinstance(error, type) else "no new thread"
    run("score", put("f", FRAME.to_parquet())).refused(words)


def test_no_flipped_bit_in_a_gzip_passes(run):
    packed, rng = gzip.compress(as_csv(sample(2000)).encode()), random.Random(0)
    for _ in range(40):
        damaged = bytearray(packed)
        damaged[rng.randrange(10, len(packed) - 10)] ^= 1 << rng.randrange(8)
        run("score", put("f.gz", damaged)).refused("f.gz")


def test_a_damaged_parquet_file_gives_no_traceback(run):
    content, rng, statuses = FRAME.to_parquet(write_page_checksum=True), random.Random(0), set()
    clean = run("score", put("f.parquet", content), "--weight", "w").out
    for _ in range(60):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        result = run("score", put("f.parquet", damaged), "--weight", "w")
        assert (result.status, result.out) in ((0, clean), (2, ""))
        statuses.add(result.status)
    assert statuses == {0, 2}


@pytest.mark.parametrize("start", [TWO + "a,", JSON + '{"y_true": 1, "y_pred": 1, "x": "'])
def test_a_line_over_16_mib_is_refused(run, start):
    run("score", put("f", start + "x" * 2**24)).refused("f, line 32: ", "16 MiB")


@pytest.mark.parametrize(
    "form", ["y_true,y_pred,x\na,a,{}\n", '{{"y_true": 1, "y_pred": 1, "x": "{}"}}\n']
)
def test_a_line_under_16_mib_is_read(run, form):
    put("f", form.format("x" * (2**24 - 100)))
    assert run("score", "f", "--json").report()["accuracy"] == 1


def test_an_open_quote_in_a_large_file_is_refused_at_its_line(run):
    run("score", put("f", TWO + 'a,"b\n' + "a,b\n" * 2**23)).refused("line 32: ", "never closed")


def test_paths_that_are_no_files(run):
    os.mkdir("logs")
    os.symlink(put("f.csv", TWO), "link.csv")
    run("score", "f.csv", "absent.csv").refused("absent.csv: No such file")
    run("score", "logs").refused("is a folder", "logs/*")
    run("score", "f.csv", "link.csv").refused("link.csv is given twice", "f.csv")
    run("score", "f.csv", "--pred", "Y_TRUE").refused("--true and --pred")
