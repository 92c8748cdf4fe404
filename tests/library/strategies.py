"""Hypothesis strategies for streams."""

from hypothesis import strategies as st

ALPHABETS = [
    [0, 1],
    [0, 1, 2, 3, 4],
    ["a", "b", "c", "d"],
    [-3, 0, 2**40, 2**70, ("x",), ("a", 1)],
    [0, 1, True, False, 1.0, 2, (1, "a"), (True, "a")],
]
weights = st.sampled_from([1, 1, 0, 2, 0.1, 0.25]) | st.floats(1e-13, 1e6)
# Multiples of 2**-64, so that the library's one rounding changes nothing.
plain_weights = st.sampled_from([1, 2, 0.1, 0.25]) | st.floats(0.01, 100)
times = st.integers(0, 40) | st.floats(0, 40).map(lambda t: round(t, 3))


def samples(alphabet, multilabel=False, weights=weights):
    """One `(true, predicted, weight, time)`."""
    label = st.sampled_from(alphabet)
    if multilabel:
        label = st.sets(label, max_size=3)
    return st.tuples(label, st.one_of(label, label, label, st.none()), weights, times)


@st.composite
def streams(draw, multilabel=False, max_size=25):
    alphabet, weight = (
        draw(st.sampled_from(ALPHABETS)),
        draw(st.sampled_from([st.just(1), weights])),
    )
    return draw(st.lists(samples(alphabet, multilabel, weight), max_size=max_size))
