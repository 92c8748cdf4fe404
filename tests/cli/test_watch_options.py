"""`watch` with groups, alarms, ids, gauges and scores, and their checkpoints."""

import json
import math
import random
import signal
import time
from datetime import timedelta
from itertools import combinations
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics

from streamavg import Accumulator, Grouped, LabelJoiner, Last, Monitor, load, save
from tests.cli.support import as_json_lines, assert_matches, put, sample
from tests.cli.watching import in_a_terminal, started, wait_for

KEYS = ("y_true", "y_pred", "country")
ROWS = [(y, p, ["fr", "de", "us"][i % 3]) for i, (y, p, _) in enumerate(sample(90))]
LINES = as_json_lines(ROWS, KEYS)
GOLDEN = Path(__file__).parent / "golden"  # saved by release 0.2, after 200 samples
BY_ID = ["--id", "id", "--wait", "1h"]


def lines(*objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def of(country, rows=ROWS):
    return [row[:2] for row in rows if row[2] == country]


def values(line):
    return {key: float(value) for key, value in (word.split("=") for word in line.split())}


def gauges(path):
    """Each series' value, under its name and its labels, but for the file's name."""
    families = text_string_to_metric_families(Path(path).read_text())
    samples = [sample for family in families for sample in family.samples]
    assert {sample.labels.pop("source") for sample in samples} == {Path(path).stem}
    return {(s.name, *s.labels.values()): s.value for s in samples}


def falling(n=4000, change=3000):
    """Rows in which the recall of a rare class falls."""
    rng = random.Random(0)
    truths = rng.choices(["ok", "fraud"], [19, 1], k=n)
    return [
        (y, "ok" if rng.random() < (0.1 if i < change else 0.9) else y, rng.choice(["fr", "de"]))
        for i, y in enumerate(truths)
    ]


def halves(rows, delay=7):
    """Each row as two lines, the truth `delay` seconds after the prediction."""
    both = [{"id": i, "t": i, "y_pred": p, "country": c} for i, (_, p, c) in enumerate(rows)]
    both += [{"id": i, "t": i + delay, "y_true": y} for i, (y, _, _) in enumerate(rows)]
    return sorted(both, key=lambda half: half["t"])


# Groups


def test_groups_are_those_of_score(watch, run):
    report = watch(LINES, "--by", "country", "--json", "--save", "watched").report()
    assert report.keys() == {"fr", "de", "us"}
    for country, part in report.items():
        assert_matches(part, of(country))
    run("score", "stdin", "--by", "country", "--save", "scored")
    assert load("watched") == load("scored")


def test_each_group_has_its_own_last(watch):
    report = watch(LINES, "--by", "country", "--last", 10, "--json").report()
    assert_matches(report["de"], of("de")[-10:])


def test_a_line_for_each_group_keeps_keys_as_text(installed):
    keys = [("fr", 1), ("a b", 2), ('x" n=9\n\x1b', 2), (None, 1)]
    content = lines(*({"y_true": 1, "y_pred": 1, "u": {"c": c}, "v": v} for c, v in keys))
    result = installed("watch", "--by", "u.c", "--by", "v", stdin=content.encode())
    perfect = "macro_f1=1.0000 micro_f1=1.0000 weighted_f1=1.0000 accuracy=1.0000"
    assert result.out.splitlines()[-4:] == [
        f'group="a b, 2" n=1 {perfect}',
        f'group="fr, 1" n=1 {perfect}',
        f'group="x\\" n=9\\n\\u001b, 2" n=1 {perfect}',
        f"n=3 {perfect} bad=1 late=0",
    ]
    assert result.err.startswith("line 4: the group ('u.c') is empty")


def test_the_positive_class_may_be_absent(watch):
    y_true, y_pred = zip(*of("fr"), strict=True)
    report = watch(LINES, "--by", "country", "--positive", "cat", "--json").report()
    wanted = metrics.recall_score(y_true, y_pred, labels=["cat"], average="macro")
    assert report["fr"]["recall"] == pytest.approx(wanted)
    line = values(watch(as_json_lines(of("fr")), "--positive", "cat").out)
    assert line["recall"] == round(wanted, 4)
    result = watch(LINES, "--by", "country", "--positive", "emu", "--json")
    assert result.report()["fr"]["support"] == 0
    assert "--positive emu is none of the classes" in result.err


# Alarms


def test_an_alarm_is_the_monitors_whatever_the_window(watch):
    rows, acc, monitor, wanted = falling(), Accumulator(), Monitor(), []
    for end in range(100, len(rows) + 1, 100):
        acc.update_many(*list(zip(*rows[end - 100 : end], strict=True))[:2])
        if alarm := monitor.check(acc):
            wanted.append(f"Alarm at line {end}: {alarm}")
    assert len(wanted) == 1
    assert "Recall of class fraud" in wanted[0]
    for options in [], ["--last", 50]:
        result = watch(as_json_lines(rows, KEYS), "--alarm", *options)
        assert (result.status, result.err.splitlines()) == (0, wanted)
    assert watch(as_json_lines(rows[:3000], KEYS), "--alarm").err == ""


@pytest.mark.parametrize("scores", [[], ["--score", "y_pred"]])
def test_an_alarm_names_the_group(watch, scores):
    rng = random.Random(0)
    keys = rng.choices("abcd", k=16_000)
    hits = [
        rng.random() < (0.6 if key == "c" and i > 12_000 else 0.9) for i, key in enumerate(keys)
    ]
    rows = [(i % 2, i % 2 if hit else 1 - i % 2, keys[i]) for i, hit in enumerate(hits)]
    options = ["--by", "country", *scores, "--last", 50, "--prometheus", "m.prom"]
    (alarm,) = watch(as_json_lines(rows, KEYS), *options, "--alarm").err.splitlines()
    assert "group c" in alarm
    assert gauges("m.prom")["streamavg_alarms",] == 1
    assert watch(as_json_lines(rows, KEYS), *options, "--min-drop", 0.5).err == ""


def test_the_bound_on_false_alarms_can_change(watch):
    watch(LINES, "--alarm-every", "1e4", "--save", "s")
    watch("", "--min-drop", 0.1, "--save", "s")
    wanted = Monitor(10_000, min_drop=0.1)
    wanted.check(load("s")["history"])
    assert load("s")["monitor"] == wanted
    watch("", "--alarm-every", 0).refused("not a number of samples")


def test_units_are_kept_with_the_counts(watch):
    content, wanted = as_json_lines(ROWS, KEYS), Accumulator(units=True)
    y_true, y_pred, users = map(list, zip(*ROWS, strict=True))
    wanted.update_many(y_true, y_pred, unit=users)
    watch(content, "--unit", "country", "--save", "s")
    watch(lines(*halves(ROWS)), "--unit", "country", *BY_ID, "--save", "joined")
    assert load("s") == load("joined")["joiner"].state[0] == wanted


def test_an_alarm_comes_while_the_stream_pauses():
    with started("watch", "--alarm") as process:
        process.stdin.write(as_json_lines([(1, 1)] * 1300 + [(1, 0)] * 20).encode())
        assert process.stderr.readline().startswith(b"Alarm at line 1320: ")


def test_an_alarm_on_scores(watch):
    rows = [(y, 0.9 if p == "fraud" else 0.2) for y, p, _ in falling()]
    options = ["--alarm", "--score", "y_pred", "--positive", "fraud"]
    bad, alarm, _ = watch(as_json_lines([("ok", 1.5), *rows]), *options).err.splitlines()
    assert bad.startswith("line 1: the score 1.5 is no probability")
    assert "Recall of class fraud fell" in alarm
    logits = as_json_lines([(y, 10 * p - 5) for y, p in rows])
    result = watch(logits, *options)
    assert (result.status, "look like logits" in result.err) == (2, True)
    assert "Recall of class fraud fell" in watch(logits, *options, "--threshold", 0).err


# Ids


def test_halves_pair_in_either_order_and_count_once(watch):
    parts = halves(ROWS)
    random.Random(0).shuffle(parts)
    result = watch(lines(*parts, *parts[:5]), *BY_ID, "--by", "country", "--json")
    assert_matches(result.report()["us"], of("us"))
    assert watch(lines(*parts, *parts[:5]), *BY_ID).out.endswith("waiting=0 expired=0 repeated=5")


def test_what_a_line_holds(watch):
    content = lines(
        {"id": 1, "y_true": None, "y_pred": "a"},  # logs with one schema
        {"id": "1", "y_true": "a", "y_pred": None},
        {"id": 2.0, "y_pred": None},  # an abstention
        {"id": 2, "y_true": "a"},
        {"id": 3, "y_true": "b", "y_pred": "a"},  # both halves
        {"id": "007", "y_pred": "b"},
        {"id": 7, "y_true": "b"},
        {"id": 4, "label": "a"},
        {"id": None, "y_true": "a"},
        {"y_true": "a"},
        {"id": 5, "y_true": 0.5, "y_pred": "a"},
    )
    result = watch(content, *BY_ID, "--save", "s")
    wanted = Accumulator()
    wanted.update_many(["a", "a", "b"], ["a", None, "a"])
    assert load("s")["joiner"].state == [wanted]
    assert result.out.endswith("bad=4 late=0 waiting=2 expired=0 repeated=0")
    reasons = ["neither a truth", "the id ('id') is empty", "no key 'id'", "like a score"]
    for reason, line in zip(reasons, result.err.splitlines(), strict=False):
        assert reason in line


def test_a_wait_ends_in_event_time(watch):
    options = ["--id", "id", "--time", "t", "--wait"]
    assert values(watch(lines(*halves(ROWS)), *options, "8s").out)["n"] == 90
    result = watch(lines(*halves(ROWS)), *options, "7s")
    assert result.out.startswith("n=0 ")
    assert "173 ids had only one half within --wait" in result.err
    assert "7 ids still had only one half" in result.err


def test_truths_only_for_frauds(watch):
    rows = falling(1000, 500)
    stream = [half for half in halves(rows) if half.get("y_true") != "ok"]
    options = ["--id", "id", "--default", "ok", "--json", "--wait"]
    for more in (["10s", "--time", "t"], ["1h"], ["1h", "--time", "t", "--within", "30m"]):
        result = watch(lines(*stream), *options, *more)  # whose end also ends the waits
        assert_matches(result.report(), [row[:2] for row in rows])
        assert result.err == ""
    watch("", *options, "1h", "--classes", "a,b").refused("'ok'")


def test_no_metric_is_published_before_the_first_default(watch):
    stream = lines({"id": 1, "y_pred": 1}, {"id": 2, "y_pred": 1}, {"id": 1, "y_true": 1})
    options = ["--id", "id", "--wait", "1h", "--default", 0, "--prometheus", "m.prom"]
    result = watch(stream, *options, "--save", "s")
    assert (result.out[:4], "first wait" in result.err) == ("n=0 ", True)
    assert 'accuracy{source="m"} NaN' in Path("m.prom").read_text()
    watch(stream, *options)
    assert 'accuracy{source="m"} 0.5' in Path("m.prom").read_text()


@pytest.mark.parametrize("window", [[], ["--last", 7], ["--within", "20s"]])
def test_a_chunk_of_lines_gives_what_single_halves_give(watch, window):
    rng, stream = random.Random(1), []
    for clock in range(600):
        half = {rng.choice(["y_true", "y_pred"]): rng.randrange(3)}
        stream.append({"id": rng.randrange(25), "t": clock / 2 - rng.expovariate(0.2), **half})
    options = ["--id", "id", "--time", "t", "--wait", "10s", "--default", 0, "--save", "s"]
    result = watch(lines(*stream), *options, *window)
    found, bad = load("s")["joiner"], 0
    state = Accumulator(**found.state[0].settings)
    joiner = LabelJoiner([state], timedelta(seconds=10), default=0)
    for half in stream:
        take, value = joiner.predict, half.get("y_pred")
        if value is None:
            take, value = joiner.label, half["y_true"]
        try:
            take(str(half["id"]), value, t=math.floor(half["t"] * 1e6) / 1e6)
        except ValueError:
            bad += 1
    assert found == joiner
    assert values(result.out)["bad"] == bad > 0 < joiner.late


def test_the_first_defaults_raise_no_alarm(watch):
    rng, stream = random.Random(0), []
    for id in range(8000):
        is_fraud = rng.random() < 0.5
        stream.append({"id": id, "t": id, "y_pred": int(rng.random() < 0.4 + 0.5 * is_fraud)})
        stream += [{"id": id, "t": id, "y_true": 1}] * is_fraud
    options = ["--id", "id", "--time", "t", "--wait", "1h", "--default", 0, "--alarm"]
    assert watch(lines(*stream), *options, "--save", "s").err == ""


def test_a_window_gets_the_time_of_the_later_half(watch):
    content = lines(*halves(ROWS), {"id": "x", "t": time.time() + 9000, "y_pred": "cat"})
    options = ["--time", "t", "--within", "60s", "--max-ahead", "1h", "--json"]
    result = watch(content, *BY_ID, *options)
    assert_matches(result.report(), [row[:2] for row in ROWS[-60:]])
    assert "more than 1:00:00 ahead" in result.err


def test_without_times_a_wait_ends_by_the_clock():
    with started("watch", "--id", "id", "--wait", "0.2s") as process:
        process.stdin.write(lines({"id": 1, "y_pred": 1}).encode())
        assert b"waiting=1 expired=0" in process.stdout.readline()
        assert b"waiting=0 expired=1" in process.stdout.readline()


# Gauges


def test_gauges_are_kept_up_to_date():
    with started("watch", "--by", "country", "--prometheus", "m.prom") as process:
        for n in (30, 60):
            process.stdin.write(LINES.encode())
            wait_for(lambda n=n: Path("m.prom").exists() and n in gauges("m.prom").values())
    wanted = metrics.f1_score(*zip(*of("de"), strict=True), average="macro")
    assert gauges("m.prom")["streamavg_f1_macro", "de"] == pytest.approx(wanted)


def test_gauges_replace_only_gauges(watch):
    watch(LINES, "--prometheus", "m.prom", "--positive", "cat")
    assert ("streamavg_recall_binary",) in gauges("m.prom")
    watch("", "--prometheus", "m.prom")
    assert gauges("m.prom")["streamavg_n",] == 0
    assert math.isnan(gauges("m.prom")["streamavg_accuracy",])
    watch(LINES, "--prometheus", put("log", LINES)).refused("would overwrite")
    watch(LINES, "--prometheus", "no/m.prom").refused("no such folder")
    watch(LINES, "--prometheus", "s", "--save", "./s").refused("both name")


def test_gauges_of_lines_and_of_the_parts_of_keys(watch):
    stream = [{"id": i % 3, "y_pred": 1, "y_true": 1, "a": "x", "b": 2} for i in range(4)]
    content = lines(*stream, {"id": 9, "y_true": 1}) + "oops\n"
    watch(content, *BY_ID, "--by", "a", "--by", "b", "--prometheus", "m.prom")
    found = gauges("m.prom")
    counts = {"bad": 1, "late": 0, "waiting": 1, "expired": 0, "repeated": 2, "alarms": 0}
    assert {name: found[f"streamavg_{name}",] for name in counts} == counts
    assert found["streamavg_n", "x", "2", "('x', 2)"] == 3


def test_the_gauges_of_a_quiet_window_empty_unless_it_is_a_replay(run):
    put("log", lines({"y_true": 1, "y_pred": 1, "t": time.time() - 86_400}))
    options = ["watch", "log", "--within", "1m", "--time", "t", "--prometheus", "m.prom"]
    with started(*options) as process:
        assert process.stdout.readline().startswith(b"n=1 ")
        assert math.isnan(gauges("m.prom")["streamavg_accuracy",])
    run(*options, "--until-end")
    assert gauges("m.prom")["streamavg_accuracy",] == 1


# Checkpoints

OPTIONS = [["--alarm"], ["--by", "country"], [*BY_ID, "--time", "t"], ["--last", "500"]]


@pytest.mark.parametrize(
    "options",
    [sum(some, []) for size in range(5) for some in combinations(OPTIONS, size)],  # noqa: RUF017
    ids=" ".join,
)
def test_a_restart_changes_nothing(watch, run, options):
    rows = falling(2400, 1700)
    stream = halves(rows) if "--id" in options else [dict(zip(KEYS, r, strict=True)) for r in rows]
    cut = (
        3207 if "--id" in options else 1600
    )  # after the 1,600th sample, where a check is due anyway
    options = [*options, "--json", "--prometheus"]
    whole = watch(lines(*stream), *options, "whole.prom", "--save", "whole")
    watch(lines(*stream[:cut]), *options, "m.prom", "--save", "s")
    rest = watch(lines(*stream[cut:]), *options, "m.prom", "--save", "s")
    assert rest.report() == whole.report() == run("report", "s", "--json").report()
    assert Path("s").read_text() == Path("whole").read_text()
    assert gauges("m.prom") == gauges("whole.prom")
    assert rest.err.partition(": ")[2] == whole.err.partition(": ")[2]
    assert ("Alarm" in rest.err) == ("--alarm" in options)


def test_a_signal_saves_the_ids_that_wait(watch):
    options, stream = [*BY_ID, "--alarm", "--save", "s"], halves(ROWS, delay=1000)
    with started("watch", *options) as process:
        process.stdin.write(lines(*stream[:90]).encode())
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert_matches(watch(lines(*stream[90:]), *options, "--json").report(), [r[:2] for r in ROWS])


def test_an_option_can_be_added_but_not_dropped(watch):
    watch(LINES, "--save", "s")
    assert type(load("s")) is Accumulator
    watch(LINES, "--save", "s", "--by", "country").refused("s holds", "Grouped")
    watch(lines({"id": 1, "y_pred": "cat"}), "--save", "s", *BY_ID)
    longer = ["--save", "s", "--id", "id", "--wait", "2h", "--alarm"]
    assert watch(lines({"id": 1, "y_true": "cat"}), *longer).out.startswith("n=91 ")
    before = Path("s").read_text()
    watch("", "--save", "s", *BY_ID).refused("made with --alarm")
    watch("", "--save", "s", "--alarm").refused("made with --id")
    watch("", *longer, "--time", "t").refused("made without --time")
    watch("", *longer, "--last", 5).refused("s holds", "Last(5)")
    assert Path("s").read_text() == before
    save({"state": Accumulator(), "offset": 4}, "other")
    watch("", "--save", "other").refused("not of watch")


@pytest.mark.parametrize(
    "other", ["--pred guess", "--true guess", "--weight w", "--text", "--by guess"]
)
def test_another_models_lines_are_not_pooled(watch, other):
    content = lines({"y_true": 1, "y_pred": 1, "guess": 0, "w": 2, "c": "x"})
    options = ["--save", "s"] + ["--by", "c"] * ("--by" not in other)
    watch(content, "--save", "s", "--by", "c")
    watch(content, *options, *other.split()).refused("s was made with", other.split()[0])
    assert watch(content, "--save", "s", "--by", "c", "--pred", "Y_PRED").out.startswith("n=2 ")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain", ""),
        ("within", "--within 1h --time t --by c"),
        ("alarm", "--alarm --last 500"),
        ("id", "--id id --wait 5s --time t --alarm --by c --within 1h"),
        ("scores", "--score p --positive a --alarm --by c"),
    ],
)
def test_the_checkpoints_of_the_last_release_resume(watch, name, options):
    put("s", (GOLDEN / f"watch-{name}.json").read_bytes())
    line = {"id": "w", "t": 201, "y_true": "a", "y_pred": "a", "p": 0.9, "c": "x"}
    result = watch(lines(line), "--save", "s", *options.split())
    assert (result.status, result.err, values(result.out)["n"]) == (0, "", 201)


def test_a_checkpoint_whose_clock_was_thrown_ahead(watch, run):
    put("s", (GOLDEN / "watch-future.json").read_bytes())
    watch("", "--save", "s", "--within", "1h", "--time", "t").refused("the clock of s", "2191")
    assert run("report", "s", "--json").report()["macro avg"]["support"] == 1


def test_merge_adds_the_counts_of_checkpoints(watch, run):
    watch(LINES, "--by", "country", "--alarm", "--save", "a")
    watch(lines(*halves(ROWS)), "--by", "country", *BY_ID, "--save", "b")
    assert run("merge", "a", "b", "--save", "sum").status == 0
    wanted = Grouped()
    y_true, y_pred, countries = map(list, zip(*ROWS * 2, strict=True))
    wanted.update_many(countries, y_true, y_pred)
    assert load("sum") == wanted
    run("merge", "a", "b", "--save", "b").refused("only the counts")
    watch(LINES, "--last", 5, "--alarm", "--save", "c")
    assert load("c")["state"].settings["window"] == Last(5)


def test_options_that_do_not_go_together(watch):
    watch(LINES, "--id", "id").refused("--id and --wait")
    watch(LINES, "--wait", "1h").refused("--id and --wait")
    watch(LINES, "--time", "t").refused("--time needs")
    watch(LINES, *BY_ID, "--max-ahead", "1h").refused("--time")
    watch(LINES, "--default", "ok").refused("--id")
    watch(LINES, "--threshold", 0.5).refused("--score")
    watch(LINES, "--min-drop", 0.1, "--weight", "w").refused("--weight")
    watch(LINES, "--alarm", "--multilabel").refused("single labels")
    watch(LINES, "--score", "p", "--pred", "y_pred").refused("not both")
    watch(LINES, "--classes", "a,b", "--positive", "c").refused("none of --classes")


# The options of `score`


def scored(n=60):
    rng = random.Random(0)
    for _ in range(n):
        a, b = sorted(rng.randrange(17) / 16 for _ in range(2))
        p, y = [a, b - a, 1 - b], rng.choice("abc")
        yield {
            "y_true": y,
            "is_a": int(y == "a"),
            "row": p,
            "w": rng.random(),
            "user": rng.randrange(20),
            "p": dict(zip("abc", p, strict=True)),
            "reply": {"label": rng.choice(["A.", "**b**", "c", "I cannot say"])},
            **{f"{x}_{side}": rng.random() < 0.5 for x in "uv" for side in ("truth", "guess")},
        }


@pytest.mark.parametrize(
    "options",
    [
        "--true is_a --score p.a",
        "--score p.*",
        "--true is_a --score p.a --weight w",
        "--score row --classes c,b,a",
        "--score p.c --score p.b --score p.a --classes c,b,a --by is_a",
        "--multilabel --true *_truth --pred *_guess",
        "--pred reply.label --classes a,b,c --loose --unknown abstain",
    ],
)
def test_the_options_of_score_mean_the_same(watch, run, options):
    result = watch(lines(*scored()), *options.split(), "--json", "--save", "s")
    assert "line " not in result.err
    wanted = run("score", "stdin", *options.split(), "--json").report()
    assert run("report", "s", "--json").report() == wanted == result.report()


def test_a_threshold_decides_the_lines_the_report_and_the_gauges(watch, run):
    rows, options = list(scored()), ["--true", "is_a", "--score", "p.a", "--threshold", 0.1875]
    decided = [row["is_a"] for row in rows], [row["p"]["a"] >= 0.1875 for row in rows]
    line = values(watch(lines(*rows), *options, "--positive", 1, "--prometheus", "m.prom").out)
    assert line["recall"] == round(metrics.recall_score(*decided), 4)
    assert gauges("m.prom")["streamavg_f1_binary",] == pytest.approx(metrics.f1_score(*decided))
    wanted = run("score", "stdin", *options, "--json").report()
    assert watch(lines(*rows), *options, "--json").report() == wanted


@pytest.mark.parametrize("options", [[], BY_ID])
def test_a_stray_first_truth_does_not_make_the_other_lines_bad(watch, options):
    rows = [
        ("typo", 0.5, "x"),
        *((y, 0.9 * (y == "fraud"), i) for i, (y, *_) in enumerate(falling(200))),
    ]
    content = as_json_lines(rows, ("y_true", "p", "id"))
    options = [*options, "--score", "p", "--positive", "fraud"]
    result = watch(content, *options)
    assert (result.status, result.out) == (2, "")
    assert "'typo' came first" in result.err
    line = values(watch(content, *options, "--classes", "ok,fraud").out)
    assert (line["roc_auc"], line["bad"]) == (1, 1)


def test_a_stray_first_score_does_not_make_the_other_lines_bad(watch):
    result = watch(as_json_lines([(1, 0.5), *[(1, [0.1, 0.9])] * 20]), "--score", "y_pred")
    assert (result.status, result.out) == (2, "")
    assert "If that one is the stray" in result.err


def test_scores_on_their_own_lines(watch):
    rows = list(scored())
    content = lines(
        *({"id": i, "p": row["p"]} for i, row in enumerate(rows)),
        *({"id": i, "y_true": row["y_true"], "p": None} for i, row in enumerate(rows)),
    )
    y_true, scores = ([row[key] for row in rows] for key in ("y_true", "row"))
    line = values(watch(content, "--score", "p.*", *BY_ID).out)
    assert line["roc_auc"] == round(metrics.roc_auc_score(y_true, scores, multi_class="ovr"), 4)
    assert line["log_loss"] == round(metrics.log_loss(y_true, scores), 4)


def test_bad_scores_are_passed_over(watch):
    bad = {None: "is empty", "high": "not a number", math.nan: "score"}
    content = as_json_lines([(1, 3.5), (0, -1), *((1, score) for score in bad), (1, {"a": 1})])
    result = watch(content, "--score", "y_pred")
    assert result.out == "n=2 roc_auc=1.0000 average_precision=1.0000 log_loss=nan bad=4 late=0"
    for words, line in zip([*bad.values(), "scores"], result.err.splitlines(), strict=False):
        assert words in line


@pytest.mark.parametrize("scores", [("0,1", "0,9"), ("[0.9, 0.1]", "[0.1 0.9]")])
def test_scores_as_text_are_read_as_score_reads_them(watch, scores):
    result = watch(as_json_lines(enumerate(scores)), "--score", "y_pred")
    assert result.out.startswith("n=2 roc_auc=1.0000 average_precision=1.0000 log_loss=0.1054")


def test_no_line_keeps_groups_of_scores_from_being_pooled(watch):
    options = ["--score", "y_pred", "--positive", "fraud", "--by", "country", "--save", "s"]
    watch(as_json_lines([("ok", 0.1, "fr")], KEYS), *options)
    rows = [("typo", 0.1, "de"), ("ok", [0.1, 0.9], "us"), ("fraud", 0.9, "de")]
    result = watch(as_json_lines(rows, KEYS), *options)
    assert result.out.startswith("n=2 roc_auc=1.0000")
    assert "the truths hold 'ok', 'typo'" in result.err
    assert "line 2: cannot add a score for each class" in result.err


# The terminal


def test_a_terminal_gets_the_lowest_groups_and_the_last_alarm():
    rows = [(y, p, f"[red]{i % 40}") for i, (y, p, _) in enumerate(falling())]
    content = as_json_lines(rows, KEYS).encode()
    with open(put("log", content), "rb") as log:
        shown = in_a_terminal("watch", "--by", "country", "--alarm", stdin=log)
    last = shown.rpartition("pooled")[2]
    assert "4,000 samples, 40 groups (the 14 of lowest macro F1 shown)" in last
    assert last.count("[red]") == 14
    assert "Recall of class fraud fell" in last
