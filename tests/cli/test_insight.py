"""`--intervals`, `--unit`, `--worst`, `--background`, `--html` and `report --by`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamavg import Accumulator, Grouped, ScoreAccumulator, load
from tests.cli.support import as_json_lines, put

RNG = np.random.default_rng(0)
N = 1200
TRUTH, COUNTRY = RNG.integers(2, size=N), RNG.choice(["de", "fr", "it"], N)
P = (RNG.random(N) * 0.6 + np.where(COUNTRY == "it", 0.1, 0.4) * TRUTH).round(3)
FRAME = pd.DataFrame(
    {"y_true": TRUTH, "y_pred": (P >= 0.5) * 1, "p": P, "user": RNG.integers(150, size=N)}
).assign(country=COUNTRY, device=RNG.choice(["ios", "web"], N), name=lambda x: x.user.map(hex))


@pytest.fixture(autouse=True)
def _rows(_in_a_folder):
    put("f", FRAME.to_csv(index=False))


@pytest.mark.usefixtures("any_cut")
@pytest.mark.parametrize("unit", [None, "user", "name"])
def test_intervals_are_the_librarys(run, unit):
    acc = Accumulator(units=True)
    acc.update_many(FRAME.y_true, FRAME.y_pred, unit=unit and FRAME[unit])
    options = ["--unit", unit] if unit else []
    found = run("score", "f", "--intervals", "--json", "--save=s", *options).report()["intervals"]
    assert {"accuracy", "f1_macro", "recall_weighted"} <= found.keys()
    for name, ends in found.items():
        assert ends == pytest.approx([acc.interval(name).low, acc.interval(name).high])
    assert load("s") == acc
    assert f"{found['f1_macro'][0]:.4f}" in run("report", "s", "--intervals").out


def test_intervals_beside_groups_say_that_they_are_pooled(run):
    assert "all the groups together" in run("score", "f", "--intervals", "--by=country").out
    assert "groups" not in run("score", "f", "--intervals").out


def test_intervals_of_scores_take_the_threshold(run):
    acc = ScoreAccumulator(units=True)
    acc.update_many(FRAME.y_true, FRAME.p)
    options = "--score=p", "--threshold=0.3", "--intervals", "--json"
    found = run("score", "f", *options).report()["intervals"]
    assert found["roc_auc_binary"][0] == pytest.approx(acc.interval("roc_auc_binary").low)
    assert found["recall_binary"][0] == pytest.approx(acc.at(0.3).interval("recall_binary").low)


def test_the_tokens_of_a_row_are_one_unit(run):
    rows = [([y] * 20, [p] * 20) for y, p in zip(TRUTH.tolist(), FRAME.y_pred, strict=True)]
    wanted = run("score", "f", "--intervals", "--json").report()["intervals"]["accuracy"]
    put("g", as_json_lines(rows))
    found = run("score", "g", "--flatten", "--intervals", "--json").report()["intervals"]
    assert found["accuracy"] == pytest.approx(wanted)
    assert run("score", "g", "--flatten", "--save", "s").status == 0
    run("report", "s", "--intervals").refused("score --intervals")


def test_the_worst_groups(run):
    groups = Grouped(Accumulator(units=True))
    groups.update_many(FRAME.country, FRAME.y_true, FRAME.y_pred)
    options = "f", "--by=country", "--worst=recall_binary"
    assert run("score", *options, "--json").report()["worst"] == groups.worst("recall_binary")
    assert run("score", *options).out.splitlines()[-1].startswith("it ")
    [found] = run("score", *options, "--score=p", "--threshold=0.4", "--json").report()["worst"]
    italy = (COUNTRY == "it") & (TRUTH == 1)
    assert (found["group"], found["value"]) == ("it", pytest.approx((P[italy] >= 0.4).mean()))
    assert "No group is shown" in run("score", "f", "--by=device", "--worst=accuracy").out
    run("score", "f", "--worst=accuracy").refused("--by")


def test_a_background_class_stays_out_of_the_averages(run):
    put("f", "y_true,y_pred\nr,r\nno,r\nno,r\nno,r\n")
    assert run("score", "f", "--background=no", "--json").report()["micro avg"]["f1-score"] == 0.4
    run("score", "f", "--background=No").refused("'No' never occurs, but 'no' does")


def test_each_part_of_a_key_has_a_column_and_can_be_regrouped_by(run):
    groups = Grouped(by=["country", "device"])
    groups.update_many(FRAME, FRAME.y_true, FRAME.y_pred)
    result = run("score", "f", "--by=country", "--by=device", "--csv", "--save=s")
    rows = [row | {"group": ", ".join(row["group"])} for row in groups.rows()]
    assert pd.read_csv(io.StringIO(result.out)).to_dict("records") == list(map(pytest.approx, rows))
    assert run("report", "s", "--by", "device") == run("score", "f", "--by", "device")
    run("report", "s", "--by", "city").refused("'country', 'device'")


@pytest.mark.parametrize("options", [[], ["--score=p", "--by=country"]], ids=str)
def test_a_page_is_drawn(run, options):
    result = run("score", Path("f").resolve(), *options, "--html", "page.html")
    assert result == run("score", "f", *options)
    page = Path("page.html").read_text("utf-8")
    assert "<img" in page
    assert str(Path.cwd()) not in page


def test_a_page_overwrites_no_predictions(run):
    run("score", "f", "--html", put("other.csv", "kept")).refused("end the name")
