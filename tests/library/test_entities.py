"""Entities are found and counted as seqeval does, from every container."""

import random
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streamavg import EntityAccumulator, Last, dumps

PREFIXES = {None: "BIES", "IOB2": "BI", "IOE2": "IE", "IOBES": "BIES", "BILOU": "BILU"}
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TRUE = [["B-PER", "I-PER", "O", "B-LOC"], [], ["B-LOC", "B-LOC", "O"], ["O"]]
PRED = [["B-PER", "O", "O", "B-LOC"], [], ["B-LOC", "B-LOC", "I-PER"], ["O"]]


def counted(y_true, y_pred, *args, **settings):
    acc = EntityAccumulator(**settings)
    acc.update_many(y_true, y_pred, *args)
    return acc


def table(state):
    return {row["class"]: (row["tp"], row["fp"], row["fn"]) for row in state.rows()}


def ids(sentences):
    return [[TAGS.index(tag) for tag in sentence] for sentence in sentences]


def padded(sentences, fill):
    return np.array([row + [fill] * (5 - len(row)) for row in sentences])


def random_sentences(seed, scheme, n=300):
    """Tags in any order, so that they break every rule, with predictions that copy most."""
    rng = random.Random(seed)
    types = rng.choice([["-A"], ["-A", "-B"], ["-A", "-net-sum", "-tax-sum", "", "-", "--A"]])
    tags = ["O", *(prefix + kind for prefix in PREFIXES[scheme] for kind in types)]
    true = [rng.choices(tags, k=rng.randrange(9)) for _ in range(n)]
    return true, [[t if rng.random() < 0.8 else rng.choice(tags) for t in row] for row in true]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("scheme", PREFIXES)
def test_every_scheme_equals_seqeval(scheme, seed):
    metrics = pytest.importorskip("seqeval.metrics")
    schemes = pytest.importorskip("seqeval.scheme")
    true, pred = random_sentences(seed, scheme)
    strict = {"mode": "strict", "scheme": getattr(schemes, scheme)} if scheme else {}
    expected = metrics.classification_report(
        true, pred, output_dict=True, zero_division=0, **strict
    )
    acc = counted(true, pred, scheme=scheme)
    found = acc.report().to_dict()
    assert list(found) == list(expected)
    assert found == {name: pytest.approx(row, abs=1e-12) for name, row in expected.items()}
    assert acc.f1("micro") == pytest.approx(metrics.f1_score(true, pred, **strict), abs=1e-12)


@pytest.mark.parametrize(
    ("true", "pred", "scheme", "f1"),
    [
        ("B-ORG I-ORG O B-LOC", "I-ORG I-ORG O B-LOC", None, 1),
        ("B-ORG I-ORG O B-LOC", "I-ORG I-ORG O B-LOC", "IOB2", 2 / 3),
        ("B-LOC E-LOC S-LOC", "B-LOC I-LOC S-LOC", None, 1),
        ("B-LOC E-LOC S-LOC", "B-LOC I-LOC S-LOC", "IOBES", 2 / 3),
        ("B-LOC L-LOC U-LOC", "B-LOC I-LOC U-LOC", "BILOU", 2 / 3),
        ("I-LOC E-LOC E-LOC", "I-LOC E-LOC I-LOC", "IOE2", 2 / 3),
        ("B-net-sum I-net-sum O B-tax-sum", "B-tax-sum I-tax-sum O B-tax-sum", None, 0.5),
    ],
)
def test_worked_values(true, pred, scheme, f1):
    acc = EntityAccumulator(scheme=scheme)
    acc.update(true.split(), pred.split())
    assert acc.f1("micro") == pytest.approx(f1)


def test_the_conll_2000_sample(data):
    blocks = (data / "chunking.conll").read_text().strip().split("\n\n")
    lines = [[line.split() for line in block.splitlines()] for block in blocks]
    acc = counted(*([[line[side] for line in each] for each in lines] for side in (-2, -1)))
    tp, fp, fn = np.sum(list(table(acc).values()), axis=0)
    assert (tp + fn, tp + fp, tp) == (459, 539, 371)
    assert acc.f1("micro") == pytest.approx(0.743487, abs=1e-6)


CONTAINERS = {
    "lists": lambda rows: rows,
    "tuples": lambda rows: tuple(map(tuple, rows)),
    "generator": lambda rows: (row for row in rows),
    "arrays": lambda rows: [np.array(row) for row in rows],
    "pandas": pd.Series,
    "pandas from Parquet": lambda rows: pa.array(rows).to_pandas(),
    "pandas frame": lambda rows: pd.DataFrame({"tags": rows}),
    "arrow": pa.array,
    "arrow chunks": lambda rows: pa.chunked_array([pa.array(rows)[:1], pa.array(rows)[1:]]),
    "polars": pl.Series,
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_tags_and_ids_in_any_container(container):
    acc = counted(container(TRUE), container(PRED), tags=TAGS)
    assert (acc.n, table(acc)) == (4, {"LOC": (3, 0, 0), "PER": (0, 2, 1)})
    assert counted(container(ids(TRUE)), container(ids(PRED)), tags=TAGS) == acc
    assert counted(container(TRUE), ids(PRED), tags=TAGS) == acc


@pytest.mark.parametrize(
    "tags", [TAGS, np.array(TAGS), dict(enumerate(TAGS)), {str(i): t for i, t in enumerate(TAGS)}]
)
def test_padded_ids_and_logits(tags):
    expected = counted(TRUE, PRED, tags=TAGS, ignore=-100)
    true, pred = padded(ids(TRUE), -100), padded(ids(PRED), 3)
    assert counted(true, pred.astype(np.int8), tags=tags, ignore=-100) == expected
    logits = np.eye(5, dtype=np.float32)[pred] * 7 - 3
    ragged = [rows[: len(sentence)].tolist() for rows, sentence in zip(logits, TRUE, strict=True)]
    for y_true, scores in ((true, logits), (true, logits.tolist()), (TRUE, ragged)):
        acc = EntityAccumulator(tags=tags, ignore=-100)
        acc.update_scores(y_true, scores)
        assert acc == expected


@pytest.mark.parametrize("ignore", [5, "[PAD]"])
def test_an_ignored_token_is_dropped_before_entities_are_read(ignore):
    acc = counted([[5, 1, 5, 2, 5]], [[99, 1, 0, 2, 5]], tags=[*TAGS, "[PAD]"], ignore=ignore)
    assert table(acc) == {"PER": (1, 0, 0)}


def test_a_type_may_be_called_as_an_ignored_tag_is():
    assert table(counted([["B-X", "X"]], [["B-X", "O"]], ignore="X")) == {"X": (1, 0, 0)}


def test_an_entity_ends_with_its_sentence():
    assert table(counted([["B-A"], ["I-A"]], [["B-A"], ["I-A"]])) == {"A": (2, 0, 0)}


def test_many_types_whose_ids_share_a_place_in_the_cache():
    tags = [f"B-{i}" for i in range(3000)]
    true = np.random.default_rng(0).integers(3000, size=(100, 50))
    expected = {str(i): (n, 0, 0) for i, n in Counter(true.ravel().tolist()).items()}
    assert table(counted(true, true, tags=tags)) == expected


def test_a_weight_belongs_to_each_entity_of_its_sentence():
    acc = counted(TRUE, PRED, [0.5, 9, 2, 0])
    assert (acc.total_weight, table(acc)) == (11.5, {"LOC": (4.5, 0, 0), "PER": (0, 2.5, 0.5)})


def test_entities_given_as_spans():
    true = [{("PER", 0, 2), ("LOC", 3, 4)}, set(), {("LOC", 0, 1), ("LOC", 1, 2)}, set()]
    pred = [
        {("PER", 0, 1), ("LOC", 3, 4)},
        set(),
        {("LOC", 0, 1), ("LOC", 1, 2), ("PER", 2, 3)},
        [],
    ]
    expected = dumps(counted(TRUE, PRED, window=Last(9)))

    def records(rows):
        return [[{"type": k, "start": a, "end": b} for k, a, b in row] for row in rows]

    for form in (
        list,
        lambda rows: [list(map(list, row)) for row in rows],
        records,
        lambda rows: pa.array(records(rows)),
        lambda rows: pa.array(records(rows)).to_pandas(),
        lambda rows: pl.Series(records(rows)),
    ):
        assert dumps(counted(form(true), form(pred), window=Last(9))) == expected


def test_spans_may_nest_and_one_that_is_repeated_counts_once():
    acc = EntityAccumulator()
    acc.update([("ORG", 0, 4), ("LOC", 2, 4), ("LOC", 2, 4)], {("ORG", 2, 4), ("LOC", 2, 4)})
    acc.update([], [("ORG", np.int64(0), 1)])
    assert table(acc) == {"LOC": (1, 0, 0), "ORG": (0, 2, 1)}


@pytest.mark.parametrize(
    ("settings", "true", "pred", "message"),
    [
        ({}, [["O"], ["O", "PER"]], [["O"], ["O", "O"]], "row 1: token 1: the true tag 'PER'"),
        ({}, [["O"]], [["B_PER"]], "the predicted tag 'B_PER' is neither"),
        ({}, [["O"]], [[""]], "the predicted tag '' is neither"),
        ({}, [["O"]], [["x" * 9999]], r"^.{50,400}$"),
        ({}, [["B-A\r"]], [["B-A"]], "white space"),
        ({}, [["U-A"]], [["O"]], 'scheme="BILOU"'),
        ({"scheme": "IOB2"}, [["O"]], [["S-A"]], 'scheme="IOBES"'),
        ({}, [["O"], ["O"]], [["O"], ["O", "O"]], "row 1: the truth has 1 tags"),
        ({}, [["O"], ["O"]], [["O"]], "2 rows"),
        ({}, [["O"]], [[None]], "predicted tag is missing"),
        ({}, [[0]], [[0]], "tags=model.config.id2label"),
        ({"tags": TAGS}, [[0, -100]], [[0, 0]], "ignore=-100"),
        ({"tags": TAGS, "ignore": -100}, [[0]], [[-100]], "predicted id -100"),
        ({"tags": TAGS}, [[0]], [[0.25]], "0.25"),
        ({"tags": TAGS}, np.zeros((2, 3), int), np.zeros((2, 3, 5)), "update_scores"),
        ({"tags": TAGS}, [[0]], [[[0.1, 0.2, 0.3, 0.2, 0.2]]], "update_scores"),
        ({}, ["O", "B-A"], ["O", "B-A"], "one sentence to update"),
        ({}, [["O"], None], [["O"], ["O"]], "row 1"),
        ({}, [["B-A"]], [{("A", 0, 1)}], "entities on both sides"),
        ({}, [{(0, 1, "A")}], [set()], r"\(type, start, end\)"),
        ({}, [{("A", "0", "1")}], [{("A", 0, 1)}], "whole numbers"),
        ({}, [set(), set()], [set(), None], "row 1: a sentence is a set"),
    ],
)
def test_a_refused_batch_changes_nothing(settings, true, pred, message):
    acc = counted([["B-Z"]], [["B-Z"]], **settings)
    before = dumps(acc)
    with pytest.raises((ValueError, TypeError), match=message):
        acc.update_many(true, pred)
    assert dumps(acc) == before


def test_one_sentence_is_refused_without_a_row():
    with pytest.raises(ValueError, match=r"^token 0: the true tag 'PER'"):
        EntityAccumulator().update(["PER"], ["O"])
    with pytest.raises(ValueError, match="update_many"):
        EntityAccumulator().update(TRUE, PRED)


@pytest.mark.parametrize(
    ("tags", "scores", "message"),
    [
        (None, np.zeros((1, 2, 5)), "tags="),
        (TAGS, np.zeros((1, 5, 2)), "last axis"),
        (TAGS, np.zeros((1, 2)), "update_many"),
        (TAGS, np.zeros((1, 3, 5)), "2 tags but the prediction has 3"),
        (TAGS, np.full((1, 2, 5), np.nan), "NaN"),
        (TAGS, [["O", "O"]], "numbers"),
    ],
)
def test_scores_that_are_refused(tags, scores, message):
    with pytest.raises((ValueError, TypeError), match=message):
        EntityAccumulator(tags=tags).update_scores([["O", "O"]], scores)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scheme": "BIO"}, "'IOB2'"),
        ({"tags": {"O": 0}}, "label2id"),
        ({"tags": {"O", "B-A"}}, "order of the ids"),
        ({"tags": []}, "empty"),
        ({"ignore": "O"}, "hide every false entity"),
        ({"ignore": [0, -100], "tags": TAGS}, "hide every false entity"),
        ({"units": True, "window": Last(5)}, "Within"),
    ],
)
def test_settings_that_are_refused(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        EntityAccumulator(**settings)


@pytest.mark.parametrize(
    "read",
    [
        lambda x: x.specificity("macro"),
        lambda x: x.ovr_accuracy(None),
        lambda x: x.accuracy(),
        lambda x: x.mcc(),
        lambda x: x.kappa(),
        lambda x: x.hamming_loss(),
        lambda x: x.confusion_matrix(),
        lambda x: x.f1("samples"),
        lambda x: x.report(metrics=["specificity"]),
        lambda x: x.metrics("specificity_micro"),
        lambda x: x.metrics("abstained"),
        lambda x: x.metrics("roc_auc_macro"),
    ],
)
def test_what_needs_true_negatives_is_refused(read):
    acc = counted(TRUE, PRED)
    for state in (acc, acc.counts()):
        with pytest.raises(ValueError, match="no meaning for entities"):
            read(state)


def test_reads():
    acc = counted(TRUE, PRED)
    assert acc.classes == ["LOC", "PER"]
    assert acc.precision(None) == {"LOC": 1, "PER": 0}
    assert acc.recall("binary", pos_label="LOC") == 1
    assert acc.fbeta("micro", beta=2) == pytest.approx(15 / 21)
    assert acc.f1("macro", labels=["LOC"]) == 1
    assert acc.explain().gap == pytest.approx(2 / 3 - 1 / 2)
    assert "of the mentions" in " ".join(str(acc.explain()).split())
    values = acc.metrics()
    assert (values["n"], values["precision_micro"], "accuracy" in values) == (4, 0.6, False)
    assert repr(acc) == "<EntityAccumulator(): 4 sentences, 2 types>"


@pytest.mark.parametrize("rows", [[], [[]], [["O"]], np.empty((0, 4), int)])
def test_no_entities(rows):
    acc = counted(rows, rows)
    assert (acc.n, acc.f1("micro"), acc.f1("macro"), acc.rows()) == (len(rows), 0, 0, [])
    assert "micro avg" in acc.report().to_dict()
