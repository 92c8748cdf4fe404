"""`--entities`, on lists of tags and on CoNLL files."""

import pandas as pd
import pytest

from streamavg import EntityAccumulator, load
from tests.cli.support import as_json_lines, put

TRUE = [["B-ORG", "I-ORG", "O", "B-LOC"], ["B-PER"], ["O", "B-PER", "I-PER"]] * 9
PRED = [["I-ORG", "I-ORG", "O", "B-LOC"], ["B-PER"], ["O", "B-PER", "O"]] * 9
FRAME = pd.DataFrame({"y_true": TRUE, "y_pred": PRED})


def conll(*sides):
    sentences = (zip(*tags, strict=True) for tags in zip(*sides, strict=True))
    return "\n".join("".join(f"# NN\t{' '.join(x)}\n" for x in each) for each in sentences)


def counted(**settings):
    acc = EntityAccumulator(**settings)
    acc.update_many(TRUE, PRED)
    return acc


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize(
    ("content", "options"),
    [
        (FRAME.to_parquet(), []),
        (FRAME.to_json(orient="records", lines=True), []),
        (FRAME.map(" ".join).to_csv(), []),
        (conll(TRUE, PRED), ["--conll"]),
        ("-DOCSTART- -X- O O\n\n# id = 1\n" + conll(TRUE, PRED).replace("\n", "\r\n"), ["--conll"]),
        (conll(PRED), ["--conll", "--truth", "t"]),
    ],
    ids=["parquet", "jsonl", "csv", "conll", "conll with marks", "two files"],
)
def test_each_form(run, content, options):
    put("t", conll(TRUE))
    for scheme, f1 in ((None, 0.75), ("IOB2", 4 / 7)):
        more = ["--scheme", scheme.lower()] if scheme else []
        result = run(
            "score", put("f", content), "--entities", *options, *more, "--json", "--save=s"
        )
        assert result.report()["micro avg"]["f1-score"] == pytest.approx(f1)
        assert (load("s"), result.err) == (counted(scheme=scheme), "")


def test_ids_of_tags_and_padding(run):
    put("f", as_json_lines([([1, -100, 2, 0], [1, 0, 2, 1])]))
    run("score", "f", "--entities", "--ignore=-100").refused("--classes O,B-PER")
    options = "--entities", "--ignore=-100", "--classes=O,B-PER,I-PER", "--json"
    assert run("score", "f", *options).report()["PER"]["precision"] == 0.5


def test_groups_gates_and_reports_of_entities(run):
    put("f", FRAME.assign(k=list("abc") * 9).to_parquet())
    options = "--each-group", "--fail-under", "f1_micro=0.7"
    result = run("score", "f", "--entities", "--by", "k", "--save", "s", *options)
    assert result[::2] == (1, "Failed: f1_micro is 0.0 in c (9 samples), under 0.7\n")
    assert run("report", "s", "--csv").out.count("\n") == 4
    run("report", "s", "--fail-under", "accuracy=0.5").refused("no meaning for entities")


def test_what_is_refused(run):
    text = conll(TRUE, PRED)
    run("score", put("f", text)).refused("--conll")
    run("score", "f", "--conll", "--by", "k").refused("takes no --by")
    run("score", put("f", text + "\na B-PER PER\n"), "--conll").refused("line 100", "'PER'")
    run("score", put("f", text + "\nO\n"), "--conll").refused("line 100", "--truth")
    put("f", as_json_lines([(["O"], ["O"]), (["O"], ["O", "O"])]))
    run("score", "f", "--entities").refused("line 2", "1 items")


def test_real_chunks(run, data):
    assert run("score", data / "chunking.conll", "--entities", "--conll", "--save", "s").status == 0
    assert pd.DataFrame(load("s").rows())[["tp", "fp", "fn"]].sum().tolist() == [371, 168, 88]
