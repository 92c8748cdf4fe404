"""The monitor, against Fisher's exact test and a plain scan written from the manual."""

import json
import pickle
from datetime import timedelta
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import hypergeom

from streamavg import (
    Accumulator,
    Alarm,
    Counts,
    Fading,
    Grouped,
    Last,
    Monitor,
    ScoreAccumulator,
    Within,
    dumps,
    load,
    loads,
)
from streamavg._insight.clumps import Clumping
from streamavg._insight.scan import _could_reach, kept_checks, log_p_bound


def checked(*matrices, classes=None, monitor=None):
    """Add each confusion matrix to a stream, and check it. Returns the monitor and its answers."""
    monitor = Monitor(independent=True) if monitor is None else monitor
    totals = np.cumsum(matrices, axis=0)
    return monitor, [monitor.check(Counts.from_matrix(total, classes)) for total in totals]


def test_the_fall_of_a_rare_class_is_named():
    _, answers = checked([[8910, 990], [10, 90]], [[891, 99], [8, 2]])
    assert answers == [None, Alarm("recall", 1, since=10_000, at=11_000, before=0.9, after=0.2)]
    assert str(answers[1]) == (
        "Recall of class 1 fell from 0.900 to 0.200 between samples 10,000 and 11,000."
    )
    assert pickle.loads(pickle.dumps(answers[1])) == answers[1]


def test_an_overall_fall_is_one_of_accuracy():
    _, (_, alarm) = checked(np.eye(5) * 850 + 10, np.eye(5) * 60 + 6)
    assert (alarm.metric, alarm.label) == ("accuracy", None)
    assert str(alarm) == "Accuracy fell from 0.956 to 0.733 between samples 4,500 and 4,950."


def test_a_class_that_draws_false_positives_is_one_of_precision():
    _, (_, alarm) = checked([[9000, 1000, 0], [1000, 9000, 0], [0, 0, 100]],
                            [[900, 90, 10], [90, 900, 10], [0, 0, 10]])  # fmt: skip
    assert (alarm.metric, alarm.label, alarm.before, alarm.after) == ("precision", 2, 1, 1 / 3)


def test_abstentions_are_errors():
    acc, monitor = Accumulator(), Monitor(independent=True)
    acc.update_many([0, 1] * 100, [0, 1] * 100)
    assert monitor.check(acc) is None
    acc.update_many([0, 1] * 10, [None] * 20)
    assert monitor.check(acc) == Alarm("accuracy", None, 200, 220, 1.0, 0.0)


def test_a_gain_is_no_alarm():
    assert checked([[700, 300], [300, 700]], [[990, 10], [10, 990]])[1] == [None, None]


def test_a_relapse_is_found_though_it_stays_above_the_average():
    steps = [[[100 - e, e], [e, 100 - e]] for e in [30] * 50 + [5] * 50 + [15] * 10]
    [alarm] = filter(None, checked(*steps)[1])
    assert (alarm.since, alarm.before, alarm.after) == (20_000, 0.95, 0.85)


def test_it_starts_afresh_after_an_alarm():
    good, bad, worse = ([[100 - e, e], [e, 100 - e]] for e in (1, 30, 80))
    answers = checked(good, good, bad, bad, bad, worse)[1]
    assert [alarm and (alarm.since, alarm.before) for alarm in answers] == [
        *(None, None, (400, 0.99)),
        *(None, None, (1000, 0.7)),
    ]


def test_a_check_with_no_new_samples_changes_nothing():
    assert Monitor().check(Accumulator()) is None
    step, nothing = [[90, 10], [10, 90]], [[0, 0], [0, 0]]
    assert checked(step, nothing, step, nothing, nothing)[0] == checked(step, step)[0]


def test_weak_evidence_is_no_alarm_however_many_samples_came():
    step = np.array([[9_000_000, 1_000_000], [1_000_000, 9_000_000]])
    assert checked(step, step + np.array([[-500, 500], [500, -500]]))[1] == [None, None]


def test_classes_are_matched_by_label():
    first, second, monitor = Accumulator(), Accumulator(), Monitor(independent=True)
    first.update_many(["b"] * 50 + ["c"] * 5000, ["b"] * 50 + ["c", "b"] * 2500)
    second.update_many(["a"] + ["b"] * 20, ["a"] + ["c"] * 20)
    assert monitor.check(first) is None
    assert monitor.check(second + first) == Alarm(
        "precision", "c", 5050, 5071, 1.0, 0.0, mix_changed=True
    )


def test_a_label_stays_text():
    assert "\x1b" not in str(Alarm("recall", "\x1b[2J", 1, 2, 0.9, 0.1))


def test_the_kept_checks_follow_the_rule():
    for checks in (*range(300), 4097):
        rule = [i for i in range(checks + 1) if i == 0 or checks - i <= 4 * (i & -i)]
        assert list(kept_checks(checks)) == rule
    assert len(kept_checks(10**6)) == 41


def test_the_bound_is_above_fishers_p_and_close_where_it_matters():
    sizes = (0, 1, 2, 5, 30, 400, 6000)
    tables = np.array([t for t in product(sizes, repeat=4) if t[0] * t[3] > t[1] * t[2]])
    a, b, c, d = tables.T
    exact = hypergeom.sf(d - 1, a + b + c + d, b + d, c + d)
    bound = log_p_bound(tables.T.reshape(2, 2, -1).astype(float))[exact > 1e-300]
    exact = np.log(exact[exact > 1e-300])
    assert (bound >= exact - 1e-9).all()
    assert (bound - exact)[exact < np.log(1e-4)].max() < 0.06


def test_the_quick_filter_drops_no_table_that_would_alarm():
    tables = np.array(list(product((0, 1, 2, 3, 5, 12, 30, 400, 6000), repeat=4)), float)
    tables = tables[tables[:, 0] * tables[:, 3] > tables[:, 1] * tables[:, 2]].T.reshape(2, 2, -1)
    for limit in (1e-2, 1e-4, 1e-9, 1e-30):
        kept = _could_reach(tables, limit)
        assert kept[log_p_bound(tables) <= np.log(limit)].all()
        assert not kept.all()


def test_the_bound_keeps_its_precision_on_huge_counts():
    n = 1e11  # five standard errors: the normal tail is 2.87e-7, and the series adds 4%
    shift = 5 * (n / 2) ** 0.5
    tables = np.array([[n / 2, n / 2], [n / 2 - shift, n / 2 + shift]])[..., None]
    assert np.exp(log_p_bound(tables)) == pytest.approx(2.97e-7, rel=0.01)


def plain_scan(totals, every):
    """The first alarm's (metric, class, since, at), from the manual's words and the exact test."""
    n = [total.sum() for total in totals]

    def tests(m):
        yield "accuracy", None, m.trace(), m.sum()
        for metric, trials in (("recall", m.sum(axis=1)), ("precision", m.sum(axis=0))):
            yield from ((metric, k, m[k, k], trials[k]) for k in range(len(m)))

    for now in range(2, len(totals)):
        kept = [i for i in range(1, now) if now - i <= 4 * (i & -i)]
        spans = [(0, i) for i in kept]
        for i in kept:
            spans += [(j, i) for j in kept if n[i] - n[j] >= 2 * (n[now] - n[i])][-1:]
        found = []
        for j, i in spans:
            before, after = tests(totals[i] - totals[j]), tests(totals[now] - totals[i])
            for (metric, k, hits0, n0), (_, _, hits1, n1) in zip(before, after, strict=True):
                if hits1 * n0 < hits0 * n1:
                    p = hypergeom.cdf(hits1, n0 + n1, hits0 + hits1, n1)
                    shares = 3 * len(spans) * (1 if k is None else len(totals[0]))
                    found.append((p * shares * every / (n[now] - n[now - 1]), metric, k, n[i]))
        if found and (best := min(found, key=lambda test: test[0]))[0] <= 1:
            return *best[1:], n[now]


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_a_plain_scan(seed):
    rng = np.random.default_rng(seed)
    good = np.array([[60, 3, 2], [2, 22, 1], [0.5, 0.5, 9]]) / 100
    bad = good + np.array([[0, 0, 0], [0, 0, 0], [2, 2, -4]]) / 100
    cells = [good] * 10 + [bad] * 15
    steps = [rng.multinomial(rng.integers(50, 150), p.ravel()).reshape(3, 3) for p in cells]
    alarm = next(filter(None, checked(*steps, monitor=Monitor(1e5, independent=True))[1]))
    expected = plain_scan(np.cumsum([steps[0] * 0, *steps], axis=0), 100_000)
    assert (alarm.metric, alarm.label, alarm.since, alarm.at) == expected


def counted(acc, *args, **kwargs):
    acc.update(*args, **kwargs)
    return acc


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (Accumulator(window=Last(5)), "no window"),
        (Accumulator(window=Fading(5)).counts() + Accumulator().counts(), "no window"),
        (counted(Accumulator(window=Within(timedelta(hours=1))), 1, 1, t=0), "no window"),
        (counted(Accumulator(), 1, 1, w=2), "without weights"),
        (Accumulator(multilabel=True), "single labels"),
        (Counts([1], [1], [1]), "from_matrix"),
        (Grouped(ScoreAccumulator()), "of scores"),
        (Grouped(Accumulator(window=Last(5))), "no window"),
        (Accumulator(), "start a new Monitor"),
        (Counts.from_matrix([[9, 1], [1, 4]]), "start a new Monitor"),
        (Counts.from_matrix([[5, 1], [1, 5]], ["a", "b"]), "start a new Monitor"),
    ],
)
def test_a_refused_state_changes_nothing(state, message):
    monitor, _ = checked([[5, 1], [1, 5]])
    before = monitor.copy()
    with pytest.raises((TypeError, ValueError), match=message):
        monitor.check(state)
    assert monitor == before


@pytest.mark.parametrize("every", [0, -1, 0.05, "often", True, float("inf")])
def test_a_bad_rate_is_refused(every):
    with pytest.raises((TypeError, ValueError), match="false_alarm_every"):
        Monitor(every)


@pytest.mark.parametrize(
    "stored", [lambda m: loads(dumps(m)), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_restart_after_every_check_changes_nothing(stored):
    acc, steady, restarted, alarms = Accumulator(), Monitor(5000), stored(Monitor(5000)), []
    for errors in [2] * 20 + [10] * 10 + [40] * 3:
        acc.update_many(
            ["z"] * 50 + ["a"] * 50, ["a"] * errors + ["z"] * (50 - errors) + ["a"] * 50
        )
        restarted = stored(restarted)
        alarms.append(steady.check(acc))
        assert restarted.check(acc) == alarms[-1]
        assert restarted == steady
    assert len(list(filter(None, alarms))) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"checks":2', '"checks":3'),
        ('"checks":2', '"checks":-2'),
        ("[10,12]", "[10]"),
        ("[10,12]", "[4,12]"),
        ("[10,12]", "[10.5,12]"),
        ("[10,12]", f"[{2**70},12]"),
        ('"classes":[0,1]', '"classes":[0,0]'),
        ('"blocks":0', '"blocks":-1'),
        ('"sums":[[0.0,', '"sums":[[-1.0,'),
        ('"sums":[[0.0,', '"sums":[['),
        ('"edges":[[[0,', '"edges":[[[99,'),
    ],
)
def test_a_damaged_document_is_refused(old, new):
    text = dumps(checked([[5, 1], [1, 6]], [[5, 1], [1, 6]])[0])
    assert old in text
    with pytest.raises(ValueError, match="inconsistent"):
        loads(text.replace(old, new))


GOOD, BAD = [[90, 10], [1, 9]], [[90, 10], [9, 1]]
GOLDEN = Path(__file__).parent / "golden"


def test_an_old_monitor_keeps_its_snapshots_and_starts_to_learn():
    pickled, alarm = pickle.loads((GOLDEN / "v2" / "monitor.pickle").read_bytes())
    assert alarm == Alarm("recall", "fraud", 1210, 1320, 0.9, 0.1)
    stored = json.loads((GOLDEN / "v2" / "monitor.json").read_text())
    for monitor in (pickled, load(GOLDEN / "v2" / "monitor.json")):
        assert json.loads(dumps(monitor)) | {"version": 2} == stored
        answers = []
        for blocks in range(11, 22):
            good = np.multiply(GOOD, blocks)
            assert monitor.check(Counts.from_matrix(good, ["ok", "fraud"])) is None
            answers.append(monitor.copy().check(Counts.from_matrix(good + BAD, ["ok", "fraud"])))
        assert answers == [None] * 10 + [Alarm("recall", "fraud", 2310, 2420, 0.9, 0.1)]


def test_old_results_open():
    old = pickle.loads((GOLDEN / "statistics" / "results.pickle").read_bytes())
    assert old["alarm"] == Alarm("recall", 1, 10_000, 11_000, 0.9, 0.2, None, False)
    assert old["interval"] == Counts.from_matrix([[45, 5], [5, 45]]).interval("f1_macro")
    assert old["monitor"] == load(GOLDEN / "statistics" / "monitor-after-alarm.json")
    assert f"{old['difference']:.2f}" == "-0.40 [-0.76, -0.04]"
    assert (old["difference"].winner, old["difference"].shares) == ("baseline", {1: -0.4, 0: 0})


def test_the_worked_divisor():
    totals = np.cumsum([[[100 - e], [0], [e]] for e in [3, 12] * 10], axis=0)
    clumping = Clumping.starting_at(totals[0] * 0)
    assert clumping.after(totals[0]).after(totals[1]).sums[0, 0] == pytest.approx(5.808649)
    for counts in totals:
        clumping = clumping.after(counts)
    assert clumping.divisors()[0] == pytest.approx(10.617297)


@pytest.mark.parametrize(("blocks", "alarms"), [(9, False), (10, True)])
def test_it_is_silent_for_ten_blocks(blocks, alarms):
    half = [[25, 2], [2, 25]]  # two of these make a block
    answers = checked(*[half] * 2 * blocks, [[0, 50], [50, 0]], monitor=Monitor())[1]
    assert bool(answers[-1]) is alarms


def test_what_it_learned_outlasts_an_alarm():
    steps = [GOOD] * 10 + [[[50, 50], [1, 9]]] * 2 + [[[0, 100], [10, 0]]]
    assert list(map(bool, checked(*steps, monitor=Monitor())[1][10:])) == [True, False, True]


def test_a_fall_below_min_drop_is_no_alarm():
    before, after = np.multiply([[95, 5], [5, 95]], 1000), np.multiply([[93, 7], [7, 93]], 1000)
    for min_drop, alarms in ((0.02, True), (0.021, False)):
        monitor = loads(dumps(Monitor(independent=True, min_drop=min_drop))).copy()
        assert bool(checked(before, after, monitor=monitor)[1][1]) is alarms


@pytest.mark.parametrize("options", [{"min_drop": 5}, {"min_drop": "0.1"}, {"independent": "no"}])
def test_a_bad_option_is_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Monitor(**options)


def test_it_says_when_the_mix_of_classes_changed():
    _, (_, alarm) = checked([[8910, 90], [300, 700]], [[990, 10], [2700, 6300]])
    assert alarm.mix_changed
    assert str(alarm).endswith("The mix of classes changed too.")


@pytest.mark.parametrize("window", [Last(150), Within(timedelta(seconds=60))])
def test_snapshots_that_lost_samples_are_refused(window):
    acc, monitor = Accumulator(window=window), Monitor(independent=True)
    times = [{"t": t} if isinstance(window, Within) else {} for t in (0, 100)]
    acc.update_many([1] * 100, [1] * 50 + [0] * 50, **times[0])
    first = acc.counts() + Accumulator().counts()
    acc.update_many([1] * 150, [1] * 50 + [0] * 100, **times[1])
    assert monitor.check(first) is None
    with pytest.raises(ValueError, match="window"):
        loads(dumps(monitor)).check(acc.counts() + Accumulator().counts())


def test_units_tell_one_users_burst_from_a_fall():
    def alarm_after(ids):
        acc, monitor = Accumulator(units=True), Monitor()
        acc.update_many([1] * 2000, [1] * 1900 + [0] * 100, unit=np.arange(2000))
        monitor.check(acc)
        acc.update_many([1] * 1000, [1] * 760 + [0] * 240, unit=ids)
        return loads(dumps(monitor)).check(acc)

    assert alarm_after(np.arange(1000) + 2000).after == 0.76
    assert alarm_after(np.minimum(np.arange(1000), 800) + 2000) is None
    assert alarm_after(5000) is None


def grouped_alarms(errors_of, checks=16, units=False):
    """`errors_of(key, check)` is how many of a group's 200 new samples are wrong."""
    groups, monitor, alarms = Grouped(Accumulator(units=units)), Monitor(), []
    for check in range(checks):
        for key in "abcdef"[: 5 + (check > 2)]:
            errors = errors_of(key, check)
            groups.update_many(key, [1] * 200, [0] * errors + [1] * (200 - errors))
        alarms.append(monitor.check(groups))
        if check % 5 == 0:
            monitor = loads(dumps(monitor))
    return list(filter(None, alarms))


@pytest.mark.parametrize("units", [False, True])
def test_the_group_that_fell_is_named_once(units):
    [alarm] = grouped_alarms(lambda key, i: 80 if key == "b" and i >= 12 else 10, units=units)
    assert alarm == Alarm("accuracy", None, 2400, 2600, 0.95, 0.6, group="b")
    assert str(alarm).startswith("Accuracy in group b fell from 0.950 to 0.600")


def test_a_fall_of_every_group_is_one_alarm_about_the_total():
    assert [x.group for x in grouped_alarms(lambda key, i: 80 if i >= 12 else 10)] == [None]


def test_two_groups_that_fell_together_are_both_named():
    alarms = grouped_alarms(lambda key, i: 80 if key in "bd" and i >= 12 else 10)
    assert {alarm.group for alarm in alarms} - {None} == {"b", "d"}


def test_a_dict_of_counts_is_watched_as_groups():
    monitor, steps = Monitor(independent=True), np.multiply(GOOD, 10)
    for bad in (steps, steps + BAD):
        alarm = monitor.check({"a": Counts.from_matrix(steps), "b": Counts.from_matrix(bad)})
    assert (alarm.group, alarm.label) == ("b", 1)


def test_a_group_that_went_away_is_refused():
    monitor, first, second = Monitor(), Grouped(), Grouped()
    first.update("a", 1, 1)
    second.update_many("b", [1, 1], [1, 1])
    monitor.check(first)
    with pytest.raises(ValueError, match="start a new Monitor"):
        monitor.check(second)


def test_a_monitor_says_how_far_it_has_checked():
    acc, monitor = Accumulator(), Monitor(1000)
    acc.update_many([0, 1], [0, 1])
    monitor.check(acc)
    assert repr(monitor) == "<Monitor(false_alarm_every=1_000): 2 samples checked>"
