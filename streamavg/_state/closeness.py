"""Whether two faded states hold the same samples. Their floats differ with the order of merging."""

from collections.abc import Iterator

from streamavg._state.mergeable import write_part
from streamavg._state.stream import Inside, LiveState, Stream
from streamavg._storage.document import comparing

_TOLERANCE = 1e-9  # of a state's largest number


def hold_the_same(a: LiveState, b: LiveState) -> bool:
    if a == b:
        return True
    own, other = Inside(a), Inside(b)
    alike = isinstance(a, Stream) == isinstance(b, Stream) and own.family.kind == other.family.kind
    if not (alike and own.settings == other.settings):
        return False
    if not (own.settings.window_type == "fading" and a.now == b.now):
        return False
    # A sum takes the later of the two landmarks, so these two have their weights in the same units.
    both, style = a + b, comparing()
    return _close(write_part(both + a, style), write_part(both + b, style), 0.0)


def _close(a: object, b: object, slack: float) -> bool:
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        if "landmark" in a:
            slack = _TOLERANCE * max(_floats({**a, "now": None}), default=0.0)
        return all(_close(a[name], b[name], slack) for name in a)
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return all(_close(x, y, slack) for x, y in zip(a, b, strict=True))
    return a == b or (isinstance(a, float) and isinstance(b, float) and abs(a - b) <= slack)


def _floats(value: object) -> Iterator[float]:
    if isinstance(value, float):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _floats(part)
