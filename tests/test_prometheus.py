"""Our gauges, as prometheus_client's own parser reads them."""

import math
import os
import time
from datetime import timedelta
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from prometheus_client import CollectorRegistry, generate_latest, start_http_server
from prometheus_client.parser import text_string_to_metric_families
from sklearn.metrics import f1_score, roc_auc_score

from streamavg import Accumulator, Comparison, Grouped, Ledger, ScoreAccumulator, Within
from streamavg.prometheus import Collector

Y_TRUE, Y_PRED, KEYS = np.random.default_rng(0).integers(0, 3, (3, 200))


def parsed(text):
    """Each series' value, under its name or, with a group, under (name, group)."""
    families = list(text_string_to_metric_families(text))
    assert {family.type for family in families} == {"gauge"}
    samples = [sample for family in families for sample in family.samples]
    values = {(s.name, *s.labels.values()) if s.labels else s.name: s.value for s in samples}
    assert len(values) == len(samples), "a series is repeated"
    return values


def registered(*collectors):
    registry = CollectorRegistry()
    for collector in collectors:
        registry.register(collector)
    return registry


def scrape(registry):
    return parsed(generate_latest(registry).decode())


def test_each_scrape_of_a_server_reads_the_state_anew():
    acc = Accumulator()
    server, thread = start_http_server(0, "127.0.0.1", registered(Collector(acc)))
    try:
        for end in (100, 200):
            acc.update_many(Y_TRUE[end - 100 : end], Y_PRED[end - 100 : end])
            url = f"http://127.0.0.1:{server.server_port}/metrics"
            with build_opener(ProxyHandler({})).open(url) as response:
                values = parsed(response.read().decode())
            assert values == acc.metrics(prefix="streamavg_")
            expected = f1_score(Y_TRUE[:end], Y_PRED[:end], average="macro")
            assert values["streamavg_f1_macro"] == pytest.approx(expected)
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


def test_groups_come_and_have_a_series_each():
    groups = Grouped()
    registry = registered(Collector(groups, "f1_binary", namespace="spam", pos_label=2))
    assert scrape(registry) == {}
    groups.update_many(KEYS, Y_TRUE, Y_PRED)
    assert scrape(registry) == {
        ("spam_f1_binary", str(key)): pytest.approx(
            f1_score(Y_TRUE[key == KEYS] == 2, Y_PRED[key == KEYS] == 2)
        )
        for key in range(3)
    }


@pytest.mark.parametrize("positive", [None, "b"])
def test_scores(positive):
    acc = ScoreAccumulator(pos_label=positive)
    groups, hit, scores = Grouped(acc), Y_TRUE == 1, Y_PRED / 2
    registry = registered(Collector(acc), Collector(groups, namespace="by", pos_label=positive))
    assert scrape(registry)["streamavg_n"] == 0
    truths = np.where(hit, "b", "a") if positive else hit
    acc.update_many(truths, scores)
    groups.update_many("all", truths, scores)
    values = scrape(registry)
    assert values["streamavg_roc_auc_macro"] == pytest.approx(roc_auc_score(hit, scores))
    assert values["by_roc_auc_macro", "all"] == values["streamavg_roc_auc_macro"]


def test_keys_stay_text():
    texts = ['a"} 1\nstreamavg_n{group="b', "back\\slash\\n", "猫, {x}=#", "", " ", "a\rb"]
    groups = Grouped()
    groups.update_many([*texts, os.fsdecode(b"\xff"), ("fr", 2), "('fr', 2)"], [1] * 9, [1] * 9)
    shown = [*texts, "\\udcff", "('fr', 2)", "\"('fr', 2)\""]
    assert scrape(registered(Collector(groups, "n"))) == {
        ("streamavg_n", text): 1 for text in shown
    }


@pytest.mark.parametrize("names", [None, ["accuracy", "recall_binary"]])
def test_a_class_that_has_not_occurred_does_not_fail_the_scrape(names):
    acc = Accumulator()
    registry = registered(Collector(acc, names, namespace="", pos_label="fraud"))
    acc.update_many(["ok", "review"], ["ok", "ok"])
    with pytest.warns(RuntimeWarning, match="_binary reads NaN.*'fraud'"):
        values = scrape(registry)
    assert values["accuracy"] == 0.5
    assert math.isnan(values["recall_binary"])
    acc.update("fraud", "fraud")
    assert scrape(registry)["recall_binary"] == 1


@pytest.mark.parametrize("kind", [Accumulator, ScoreAccumulator])
def test_an_empty_state_reads_nan(kind):
    values = scrape(registered(Collector(kind(), namespace="", pos_label=1)))
    assert values.pop("n") == 0
    assert len(values) > 5
    assert all(map(math.isnan, values.values()))


@pytest.mark.parametrize("key", [None, "de"])
def test_a_quiet_window_empties_unless_it_is_a_replay(key):
    state, day_ago = Accumulator(window=Within(timedelta(minutes=1))), time.time() - 86_400
    state, keys = (Grouped(state), [key]) if key else (state, [])
    state.update(*keys, 1, 1, t=day_ago)
    live = scrape(registered(Collector(state, "accuracy")))
    assert [math.isnan(value) for value in live.values()] == [True] * (key is None)
    state.update(*keys, 1, 0, t=day_ago + 1)  # the scrape has not moved its clock
    assert list(scrape(registered(Collector(state, "accuracy", live=False))).values()) == [0.5]


@pytest.mark.parametrize("key", [None, "de"])
def test_a_binary_value_of_0_over_0_reads_nan(key):
    state, keys = (Grouped(), [key]) if key else (Accumulator(), [])
    state.update_many(*keys, [0, 0], [0, 1])
    names = ["recall_binary", "recall_macro"]
    binary, macro = scrape(registered(Collector(state, names))).values()
    assert (math.isnan(binary), macro) == (True, 0.25)
    assert list(scrape(registered(Collector(state, names, zero_division=1))).values()) == [1, 0.75]


@pytest.mark.parametrize("key", [None, "de"])
def test_scores_at_a_threshold(key):
    state, keys = (Grouped(ScoreAccumulator()), [key]) if key else (ScoreAccumulator(), [])
    registry = registered(Collector(state, "recall_binary", threshold=0.25))
    state.update_many(*keys, [1, 1, 1, 1], [0.1, 0.25, 0.4, 0.9])
    assert list(scrape(registry).values()) == [0.75]


def test_each_part_of_a_key_has_a_label():
    groups = Grouped(by=["user.country", "job", "2x"])
    groups.update(("fr", 7, "a"), 1, 1)
    labels = {"group": "('fr', 7, 'a')", "user_country": "fr", "by_job": "7", "by_2x": "a"}
    assert registered(Collector(groups, "n")).get_sample_value("streamavg_n", labels) == 1


def test_two_collectors_need_two_namespaces():
    registry = registered(Collector(Accumulator(), "n"), Collector(Grouped(), "n", namespace="b"))
    with pytest.raises(ValueError, match="Duplicated"):
        registry.register(Collector(Grouped()))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ({"names": "macro_f1"}, ValueError, "did you mean 'f1_macro'"),
        ({"names": "log_loss"}, ValueError, "ScoreAccumulator"),
        ({"names": "log_loss", "state": Grouped()}, ValueError, "ScoreAccumulator"),
        ({"namespace": "my-model"}, ValueError, "underscores"),
        ({"state": Comparison()}, TypeError, "not a Comparison"),
        ({"state": Grouped(Comparison())}, TypeError, "no metrics by name"),
        ({"state": Ledger()}, TypeError, "not a Ledger"),
    ],
)
def test_mistakes_are_refused_before_any_scrape(call, error, words):
    with pytest.raises(error, match=words):
        Collector(**{"state": Accumulator()} | call)
