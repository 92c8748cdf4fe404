"""Truths in one file and predictions in another, and files with no header."""

import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamavg import Accumulator, Grouped, load
from streamavg.cli.sources.cells import text_buffers, texts_of
from streamavg.cli.sources.texts import TextTable
from tests.cli.support import assert_matches, put, sample

ROWS = sample(60)
FRAME = pd.DataFrame(ROWS, columns=["y_true", "y_pred", "w"]).assign(
    id=range(60), k=list("ab") * 30
)
TRUTH, PRED = FRAME[["id", "y_true", "k"]], FRAME[["id", "y_pred", "w"]]
SHUFFLED = PRED.sample(frac=1, random_state=0)
BY_ID = "p", "--truth", "t", "--id", "id", "--json"
FORMS = {
    "csv": lambda frame: frame.to_csv(index=False),
    "jsonl": lambda frame: frame.to_json(orient="records", lines=True),
    "parquet": lambda frame: frame.to_parquet(index=False, row_group_size=17),
}


def write(truth=TRUTH, pred=SHUFFLED, forms=("csv", "csv")):
    put("t", FORMS[forms[0]](truth))
    put("p", FORMS[forms[1]](pred))


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize("forms", [("csv", "jsonl"), ("jsonl", "parquet"), ("parquet", "csv")])
@pytest.mark.parametrize(("pred", "options"), [(PRED, []), (SHUFFLED, ["--id", "id"])])
def test_other_columns_may_be_in_either_file(run, forms, pred, options):
    write(TRUTH, pred, forms)
    result = run("score", "p", "--truth=t", "--by=k", "--weight=w", "--save=s", *options)
    wanted = Grouped()
    wanted.update_many(FRAME.k, FRAME.y_true, FRAME.y_pred, FRAME.w)
    assert (result.err, load("s")) == ("", wanted)


def test_the_truths_weights_win_and_predictions_may_be_in_shards(run):
    write(TRUTH.assign(w=FRAME.w), SHUFFLED[:20].assign(w=9, y_true="x"))
    put("q", FORMS["jsonl"](SHUFFLED[20:].assign(id=SHUFFLED.id[20:] * 1.0)))
    assert_matches(run("score", "q", *BY_ID, "--weight", "w").report(), ROWS)


@pytest.mark.usefixtures("any_cut")
def test_rows_by_position_must_be_as_many_and_in_line(run):
    write(TRUTH, PRED[:50])
    run("score", "p", "--truth", "t").refused("t, line 52: p has no more rows", "50", "60")
    write(TRUTH, PRED.iloc[[*range(40), 41, 40, *range(42, 60)]])
    run("score", "p", "--truth", "t").refused("'40' in t, line 42", "'41' in p", "--id id")


@pytest.mark.usefixtures("any_cut")
def test_ids_that_do_not_pair(run):
    write(pd.concat([TRUTH, TRUTH[7:9]]))
    run("score", *BY_ID).refused("t, line 62", "repeated, in 2 rows", "'7', '8'")
    for again in (SHUFFLED[:1], SHUFFLED[-1:]):
        write(TRUTH, pd.concat([SHUFFLED, again]))
        run("score", *BY_ID, "--missing=skip").refused("p, line 62", "repeated, in 1 row")
    write(TRUTH, PRED[8:])
    run("score", *BY_ID).refused("t, line 2", "not in p, in 8 rows", "'0', '1'", "abstain", "skip")
    write(TRUTH[1:], PRED)
    run("score", *BY_ID, "--missing=abstain").refused("p, line 2", "not in t", "--missing skip")
    write(TRUTH, PRED.assign(id=PRED.id.map("{}.png".format)))
    run("score", *BY_ID, "--missing=skip").refused("no id of t", "'0.png'")
    write(TRUTH, PRED.assign(id=[*range(59), None]))
    run("score", *BY_ID).refused("p, line 61", "is empty")


@pytest.mark.usefixtures("any_cut")
def test_leaving_rows_out_gains_nothing_unless_they_are_skipped(run):
    right = FRAME.y_true == FRAME.y_pred
    write(TRUTH, PRED[right])
    assert run("score", *BY_ID, "--missing=abstain").report()["accuracy"] == right.mean()
    run("score", *BY_ID, "--missing=abstain", "--weight=w").refused("Without 'w'")
    write(TRUTH[1:], PRED[:50])
    result = run("score", *BY_ID, "--missing", "skip")
    assert_matches(result.report(), [row[:2] for row in ROWS[1:50]])
    assert result.err.splitlines() == [
        "Left out 10 rows of t with no partner.",
        "Left out 1 row of p with no partner.",
    ]


@pytest.mark.parametrize(
    ("truth", "pred", "options"),
    [
        ("y_true\n1,a|b\n2,b", "y_pred\n1,b|a", "--multilabel"),
        ("a,b\n1,1,1\n2,0,1", "b,a\n1,1,1", "--multilabel --true * --pred *"),
        ("y_true\n1,a b\n2,b", "y_pred\n1,a b", "--flatten"),
        ("y_true\n1,B-a B-b\n2,B-b", "y_pred\n1,B-a B-b", "--entities"),
    ],
)
def test_every_shape_of_prediction_can_abstain(run, truth, pred, options):
    put("t", f"id,{truth}")
    put("p", f"id,{pred}")
    micro = run("score", *BY_ID, "--missing=abstain", *options.split()).report()["micro avg"]
    assert (micro["precision"], micro["recall"]) == (1, 2 / 3)


@pytest.mark.usefixtures("any_cut")
def test_a_bad_cell_is_placed_in_its_own_file(run):
    write(TRUTH.assign(y_true=TRUTH.y_true.mask(TRUTH.id == 33, "0.5")))
    assert run("score", *BY_ID).err.startswith("Error: t, line 35: the true label")
    write(TRUTH, SHUFFLED.assign(y_pred=["a"] * 59 + ["0.5"]))
    assert run("score", *BY_ID).err.startswith("Error: p, line 61: the prediction")
    run("score", *BY_ID, "--save", "t").refused("would overwrite")


def test_a_pattern_takes_no_copy_of_the_truths_for_a_score(run):
    put("t", "id,y_true\n1,0\n2,1\n")
    put("p", "id,y_true,y_0,y_1\n1,0,.6,.4\n2,1,.3,.7\n")
    assert run("score", *BY_ID, "--score=y_*").report()["accuracy"] == 1


def test_files_of_one_column(run):
    put("t", "0\n1\n1\n\n")
    put("p", '0\n""\n1\n')
    run("score", "p", "--truth", "t").refused("--no-header")
    assert run("score", "p", "--truth", "t", "--no-header", "--save", "s").status == 0
    wanted = Accumulator()
    wanted.update_many([0, 1, 1], [0, None, 1])
    assert load("s") == wanted
    put("t", "tench, Tinca tinca\ncat\ncat\n")
    put("p", pd.DataFrame({"any": ["tench, Tinca tinca", "cat", "cat"]}).to_parquet())
    assert run("score", "p", "--truth=t", "--no-header", "--json").report()["accuracy"] == 1
    put("t", "answer\n0\n1\n")
    put("p", "prediction\n0\n0\n")
    assert run("score", "p", "--truth=t", "--json").report()["accuracy"] == 0.5
    run("score", "p", "--truth=t", "--no-header").refused("'answer'", "leave out --no-header")
    put("t", "0\n\n1\n0\n")
    put("p", "0\n1\n\n0\n")
    run("score", "p", "--truth=t", "--no-header").refused("empty lines")


@pytest.mark.parametrize("separator", ",;\t|")
def test_columns_without_a_header_have_numbers(run, separator):
    put("f", FRAME.to_csv(sep=separator, header=False, index=False))
    run("score", "f", "--no-header").refused("called 1, 2")
    options = "--no-header", "--true", 1, "--pred", 2, "--weight", 3, "--json"
    assert_matches(run("score", "f", *options).report(), ROWS)


def test_real_predictions_in_two_files(run, data):
    options = "--truth", data / "emotion_gold.txt", "--no-header", "--json"
    report = run("score", data / "emotion_pred.txt", *options).report()
    assert report["macro avg"]["f1-score"] == pytest.approx(0.7983, abs=5e-5)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_the_table_of_texts_numbers_them_as_a_dict_does(kind):
    rng, table, numbers = random.Random(0), TextTable(), {}
    for add in (True, True, False):
        texts = ["".join(rng.choices("a\0é", k=rng.randrange(20))) for _ in range(5000)]
        codes = table.codes(*text_buffers(pa.array(["x", *texts], kind)[1:]), add)
        wanted = [numbers.setdefault(x, len(numbers)) if add else numbers.get(x, -1) for x in texts]
        assert np.array_equal(codes, wanted)
    assert texts_of(table).to_pylist() == list(numbers)
