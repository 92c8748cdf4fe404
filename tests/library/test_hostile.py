"""Labels, weights and columns that raise, call back or change while they are read."""

import contextlib
import itertools

import numpy as np
import pytest
from scipy import sparse

from streamavg import Accumulator, Grouped, dumps, loads
from tests.library.reference import WINDOWS, at, batch, refused

every_window = pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)


class BoomError(Exception):
    pass


class Label:
    """Runs `hook` at each hash and comparison. All such labels collide."""

    hook = None

    def __init__(self, name):
        self.name = name

    def __hash__(self):
        self.run()
        return 1

    def __eq__(self, other):
        self.run()
        return isinstance(other, Label) and other.name == self.name

    def __repr__(self):
        return self.name

    def run(self):
        if Label.hook is not None:
            Label.hook()


@contextlib.contextmanager
def hooked(action, call=None):
    """Run `action` at one call of a label's methods, or at each."""
    calls = itertools.count()

    def hook():
        if call in (None, next(calls)):
            Label.hook = None
            action()
            Label.hook = hook

    Label.hook = hook
    try:
        yield
    finally:
        Label.hook = None


def boom():
    raise BoomError


def changes(window, multilabel):
    """A way to make a state, and each way to change it by new labels."""

    def sample(name):
        return {Label(name), 5} if multilabel else Label(name)

    def new(y, p, t):
        return batch([y], [p], **at(window, t), window=window, multilabel=multilabel)

    a, b, c, d = map(sample, "abcd")
    ways = {
        "update": lambda acc: acc.update(b, c, **at(window, 12)),
        "batch": lambda acc: acc.update_many([a, c], [c, d], **at(window, [5, 12])),
    }
    if window is None or at(window, 0):
        other = new(a, c, 12)
        ways["merge"] = lambda acc: acc.__iadd__(other)
    if window is None:
        ways["revert"] = lambda acc: acc.revert(a, b)
    return lambda: new(a, b, 0), ways


@every_window
@pytest.mark.parametrize("multilabel", [False, True])
def test_a_label_that_raises_at_any_moment_changes_nothing(window, multilabel):
    new, ways = changes(window, multilabel)
    for name, change in ways.items():
        done = new()
        change(done)
        for call in itertools.count():
            acc = new()
            try:
                with hooked(boom, call):
                    change(acc)
                break
            except BoomError:
                assert (acc == new(), acc.n) == (True, 1), (name, call)
                change(acc)
                assert acc == done, (name, call)
        assert call > 0
        assert acc == done


@every_window
@pytest.mark.parametrize("multilabel", [False, True])
def test_a_label_that_reads_the_state(window, multilabel):
    new, ways = changes(window, multilabel)
    for change in ways.values():
        acc, done = new(), new()
        change(done)
        with hooked(lambda acc=acc: (acc.f1("macro"), acc.counts(), acc.copy())):
            change(acc)
        assert acc == done


@every_window
@pytest.mark.parametrize("inner", ["update", "batch", "reset"])
def test_a_label_that_changes_the_state(window, inner):
    new, ways = changes(window, multilabel=False)
    acc, change = new(), (ways | {"reset": Accumulator.reset})[inner]
    with refused(acc, "inside one of its own calls", RuntimeError), hooked(lambda: change(acc)):
        ways["update"](acc)


def test_a_key_that_raises_or_changes_the_groups():
    grouped = Grouped()
    grouped.update(Label("a"), 1, 1)
    for action, error in ((boom, BoomError), (lambda: grouped.update("z", 1, 1), RuntimeError)):
        with refused(grouped, None, error), hooked(action):
            grouped.update(Label("b"), 1, 1)
    with refused(grouped, None, BoomError), hooked(boom):
        grouped.update_many(["x", Label("b")], [1, 1], [1, 1])


def test_a_weight_that_changes_the_state():
    acc = batch([1], [1])

    class Weight:
        def __float__(self):
            acc.reset()
            return 1.0

    with refused(acc, "inside one of its own calls", RuntimeError):
        acc.update(1, 1, Weight())


@pytest.mark.parametrize("change", [list.clear, lambda values: values.extend(range(99))])
def test_a_list_that_changes_while_it_is_read(change):
    acc, values = Accumulator(), [1, Label("a"), 2, 3] * 5_000
    with refused(acc, "length"), hooked(lambda: change(values), 0):
        acc.update_many(values, [1] * 20_000)
    values = [1, Label("a"), 2, 3]
    with hooked(lambda: change(values), 0):  # a short one is copied first
        acc.update_many(values, [1, 1, 1, 1])
    assert (acc.n, acc.accuracy()) == (4, 0.25)


@pytest.mark.parametrize("error", [BoomError, KeyboardInterrupt])
def test_an_iterator_that_raises(error):
    def values():
        yield 1
        raise error

    acc = Accumulator()
    with refused(acc, None, error):
        acc.update_many(values(), [1, 1])


def test_a_sparse_matrix_with_broken_offsets():
    matrix, acc = sparse.csr_array(np.eye(3, dtype=int)), Accumulator(multilabel=True)
    assert matrix.has_canonical_format  # which scipy now remembers
    matrix.indptr[1] = 99
    with refused(acc, "offsets"):
        acc.update_many(matrix, np.eye(3))


@pytest.mark.parametrize("confusion", [True, False])
def test_the_last_of_a_million_is_bad(confusion):
    y = np.arange(1e6) % 10
    acc = batch(y, y, confusion=confusion)
    p = y.copy()
    p[-1] = 0.5
    with refused(acc, "row 999999: the label 0.5"):
        acc.update_many(y, p)
    assert loads(dumps(acc)).n == 10**6
