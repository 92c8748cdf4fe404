"""Whatever is done to a stored text, `loads` gives a sound state or raises ValueError."""

import json
import math
import random
import re

import pytest

from streamavg import Accumulator, Grouped, Ledger, dumps, loads
from tests.library import stored_cells
from tests.library.stored_states import GOLDEN, RECIPES, feed, go_on

ROUNDS = 400
VALUES = [
    None,
    True,
    "",
    "x",
    "1",
    "0.8",
    "ffffffffffffffff.f",
    [],
    [[]],
    [0],
    {},
    {"datetime": ""},
]
VALUES += [0, 1, 2, -1, -2, -3, 2**20, 2**31, 2**62, 2**63 - 1, 2**63, 2**64, -(2**63), 10**400]
VALUES += [0.0, -0.0, 0.5, 5e-324, 1e149, 1e308, math.inf, math.nan, [0.0, 0.0], [1e-300, 0.0]]


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutated(text, chance):
    if chance.random() < 0.15:
        at = chance.randrange(len(text))
        return text[:at] + chance.choice('0129-.,"[]{}e') + text[at + chance.randrange(3) :]
    document = json.loads(text)
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        found = list(places(document))
        (node, key), (other, other_key) = chance.choices(found, k=2)
        way, value = chance.randrange(6), node[key]
        if way == 0:
            del node[key]
        elif way == 1 and isinstance(value, list):
            node[key] = chance.choice([value[::-1], value + value[:1], value[1:]])
        elif way < 4 and type(value) in (int, float) and abs(value) < 1e300:
            node[key] = chance.choice([value + 1, value - 1, -value, value * 2, value * 2**32])
        else:
            new = other[other_key] if way == 4 else chance.choice(VALUES)
            node[key] = json.loads(json.dumps(new))
    return json.dumps(document)


def assert_sound(state):
    assert dumps(loads(dumps(state))) == dumps(state)
    state = state.total() if isinstance(state, Ledger) else state
    for counts in state.values() if isinstance(state, Grouped) else [state.counts()]:
        assert 0 <= counts.abstained <= counts.n
        assert min([*counts.tp, *counts.fp, *counts.fn, *counts.tn, counts.total_weight]) >= 0
        for value in (counts.f1("macro"), counts.specificity("micro"), counts.accuracy()):
            assert 0 <= value <= 1


def texts():
    """Each file of version 1 and, where that differs in form, the same as it is written today."""
    for path in sorted(GOLDEN.glob("*.json")):
        yield pytest.param(path.stem, path.read_text(), id=path.stem)
    for name in ("weighted", "no-pairs", "labels", "multilabel", "within"):
        samples, settings = RECIPES[name]
        groups = Grouped(Accumulator(**settings, units=name in ("labels", "within")))
        text = dumps(feed(groups, samples, settings.get("window")))
        yield pytest.param(name, text, id=f"cells-{name}")


@pytest.mark.parametrize(("name", "text"), list(texts()))
def test_seeded_mutations(name, text):
    chance, accepted = random.Random(name), 0
    for _ in range(ROUNDS):
        try:
            state = loads(damaged := mutated(text, chance))
        except ValueError:
            continue
        accepted += 1
        print(damaged)  # shown if what follows fails
        assert_sound(state)
        try:
            if name in RECIPES:
                go_on(name, state)
        except (TypeError, ValueError):  # the settings may have changed
            pass
        assert_sound(state)
    assert 0 < accepted < ROUNDS / 2


def snapshots_in(state):
    if isinstance(state, Ledger):
        state = state.total()
    if not hasattr(state, "late") or hasattr(state, "waiting"):  # it does not count for itself
        return []
    found = [*state.values(), state.total()] if isinstance(state, Grouped) else [state.counts()]
    return [getattr(counts, "baseline", counts) for counts in found]


@pytest.mark.parametrize("name", stored_cells.RECIPES)
def test_seeded_mutations_of_version_3(name):
    text, chance, refusals = dumps(stored_cells.RECIPES[name]()), random.Random(name), 0
    for _ in range(ROUNDS // 4):
        try:
            state = loads(damaged := mutated(text, chance))
        except ValueError:
            refusals += 1
            continue
        print(damaged)  # shown if what follows fails
        assert dumps(loads(dumps(state))) == dumps(state)
        for counts in snapshots_in(state):
            ranks = hasattr(counts, "roc_auc")
            assert not (counts.roc_auc("micro") if ranks else counts.f1("micro")) > 1
            assert min(counts.n, counts.total_weight) >= 0
    assert refusals > ROUNDS // 8


@pytest.mark.parametrize("name", ["scores-float32", "scores-groups"])
def test_a_pair_of_scores_cannot_abstain_where_no_sample_did(name):
    text = dumps(stored_cells.RECIPES[name]())
    with pytest.raises(ValueError, match="a pair abstains"):
        loads(re.sub(r'"pred":\[\d', '"pred":[-1', text))
