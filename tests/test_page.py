"""The page of HTML: what it says, and that it stays one harmless file."""

import base64
import re
from datetime import UTC, datetime
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn import metrics as sk

from streamavg import Accumulator, Comparison, EntityAccumulator, Grouped, Ledger, ScoreAccumulator
from streamavg.plot.page import html_page

RNG = np.random.default_rng(0)
N = 3000
COUNTRY = RNG.choice(["de", "fr", "jp", "us"], N)
Y_TRUE, GUESS = RNG.integers(0, 3, (2, N))
Y_PRED = np.where(RNG.random(N) < np.where(COUNTRY == "jp", 0.3, 0.8), Y_TRUE, GUESS)
PROBS = 0.7 * RNG.dirichlet([1, 1, 1], N) + 0.3 * np.eye(3)[Y_PRED]


class Page(HTMLParser):
    """A page's tags, its rows and cards as lists of text, and its pictures by caption."""

    def __init__(self, state, title="Model", **options):
        super().__init__()
        self.tags, self.links, self.rows, self.pictures = set(), [], [], {}
        self.source = html_page(state, title=title, **options)
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.links += [x for name, x in attributes.items() if name in ("src", "href")]
        if tag in ("tr", "p", "h1", "h2", "title", "figure") or attributes.get("class") == "card":
            self.rows.append([])
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].split(",")[1]))
            self.pictures[attributes["alt"]] = [x.strip() for x in svg.itertext()]

    def handle_data(self, data):
        if data.strip() and self.rows:
            self.rows[-1].append(data)

    def row(self, first):
        return next(row[1:] for row in self.rows if row[:1] == [first])


def counted(state, *batch, **options):
    state.update_many(*batch, **options)
    return state


def ends(interval):
    return f"{interval.low:.3f} – {interval.high:.3f}"


def test_labels():
    acc = counted(Accumulator(), Y_TRUE, Y_PRED)
    page = Page(acc)
    assert page.row("Macro F1") == [f"{sk.f1_score(Y_TRUE, Y_PRED, average='macro'):.3f}"]
    *ratios, support = np.array(sk.precision_recall_fscore_support(Y_TRUE, Y_PRED))[:, 2]
    assert page.row("2") == [f"{support:,.0f}", *(f"{x:.3f}" for x in ratios)]
    assert list(page.pictures) == ["Each class's F1 against its size", "Confusion matrix"]
    ledger = Ledger()
    ledger.put("worker", acc)
    assert Page(ledger).source == page.source


def test_units_bring_intervals_and_the_groups_that_are_really_worse():
    groups = Grouped(Accumulator(units=True), by="country")
    page = Page(counted(groups, COUNTRY, Y_TRUE, Y_PRED, unit=np.arange(N) // 5))
    assert page.row("MCC")[1] == ends(groups.total().interval("mcc"))
    assert ["1 group has a worse macro F1 than chance explains."] in page.rows
    rest = sk.f1_score(Y_TRUE[COUNTRY != "jp"], Y_PRED[COUNTRY != "jp"], average="macro")
    assert page.row("jp")[2:] == [f"{rest:.3f}", "< 0.0001"]
    assert page.row("fr")[2] == ends(groups["fr"].interval("f1_macro"))
    assert page.row("country")[0] == "samples"


def test_it_says_what_the_averages_leave_out_and_how_many_had_no_prediction():
    page = Page(counted(Accumulator(background="no"), ["r", "no", "no"], ["r", "r", None]))
    assert page.row("Micro F1") == ["0.667"]
    assert ["The averages leave out 'no'."] in page.rows
    assert ["1 sample had no prediction."] in page.rows


def test_one_column_of_scores_at_a_threshold():
    truth, scores = np.where(Y_TRUE == 0, "fraud", "ok"), PROBS[:, 0].round(3)
    acc = counted(ScoreAccumulator(pos_label="fraud", units=True), truth, scores)
    page = Page(acc, threshold=0.3)
    assert page.row("ROC AUC")[0] == f"{sk.roc_auc_score(Y_TRUE == 0, scores):.3f}"
    assert page.row("F1")[0] == f"{sk.f1_score(Y_TRUE == 0, scores >= 0.3):.3f}"
    assert page.row("F1")[1] == ends(acc.at(0.3).interval("f1_binary"))
    assert {"ROC curve", "Calibration", "Confusion matrix"} < page.pictures.keys()


def test_logits_get_no_loss_and_no_decisions():
    page = Page(counted(ScoreAccumulator(), Y_TRUE == 0, np.log(PROBS[:, 0])))
    assert list(page.pictures) == ["ROC curve", "Precision against recall"]
    assert "Log loss" not in page.source


def test_groups_of_scores_are_ranked_at_the_threshold():
    truth, scores = Y_TRUE == 0, PROBS[:, 0].round(3)
    groups = counted(Grouped(ScoreAccumulator(units=True)), COUNTRY, truth, scores)
    page, rows = Page(groups, threshold=0.3, worst="recall_binary"), COUNTRY == "jp"
    recall = sk.recall_score(truth[rows], scores[rows] >= 0.3)
    assert [row[2] for row in page.rows if row[:1] == ["jp"]] == [f"{recall:.3f}"] * 2


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_multilabel(kind):
    truth = np.eye(3, dtype=int)[Y_TRUE] | np.eye(3, dtype=int)[GUESS]
    page = Page(
        counted(
            kind(multilabel=True, units=True), truth, PROBS >= 0.5 if kind is Accumulator else PROBS
        )
    )
    assert page.row("micro")[4] == f"{sk.f1_score(truth, PROBS >= 0.5, average='micro'):.3f}"
    assert "Confusion matrix" not in page.pictures


def test_entities():
    acc = EntityAccumulator(units=True)
    acc.update(["B-PER", "I-PER", "O", "B-LOC"], ["B-PER", "O", "O", "B-LOC"])
    page = Page(acc)
    assert page.row("Micro F1") == ["0.500", "0.000 – 1.000 *"]
    assert "1 sentence · 2 types" in page.source
    assert "* Too few units" in page.source


def test_periods_get_a_curve():
    days = [datetime(2024, 1, 1 + i % 5, tzinfo=UTC) for i in range(N)]
    assert "Macro F1 over time" in Page(counted(Grouped(), days, Y_TRUE, Y_PRED)).pictures


def test_users_text_stays_text_and_nothing_is_loaded():
    names = np.array(['<script>"a"</script>', "$\\frac{$ 猫\x00", "</table><img src=x>"], object)
    groups = counted(Grouped(by="<b>"), names[GUESS], names[Y_TRUE], names[Y_PRED])
    page = Page(groups, "</title><iframe>\udc80", notes=["<a href=//x>"])
    assert page.tags.isdisjoint(["script", "iframe", "a", "link"])
    assert all(link.startswith("data:image/svg+xml;") for link in page.links)
    assert not re.search(rb"url\(|@import|https?:", page.source.encode())
    assert page.row(names[0])
    assert names[0] in page.pictures["Confusion matrix"]


def test_a_long_table_is_cut_and_says_so():
    page = Page(counted(Grouped(), np.arange(N) // 2, Y_TRUE, Y_PRED))
    assert "1,000 of 1,500" in page.source
    assert page.source.count("<tr>") < 1020


def test_states_with_nothing_to_show():
    assert ["Nothing was counted."] in Page(Grouped(ScoreAccumulator())).rows
    with pytest.raises(TypeError, match="labels, scores or entities"):
        html_page(Comparison(), title="Race")
