"""Whether two faded states hold the same samples. Their floats differ with the order of merging."""

from collections.abc import Iterator

from streamavg._state.stream import LiveState
from streamavg._storage.document import comparing

_TOLERANCE = 1e-9  # of a state's largest number


def hold_the_same(a: LiveState, b: LiveState) -> bool:
    if a == b:
        return True
    alike = a._is_like(b) and a._family.kind == b._family.kind and a._settings == b._settings
    if not (alike and a._settings.window_type == "fading" and a.now == b.now):
        return False
    # A sum takes the later of the two landmarks, so these two have their weights in the same units.
    both, style = a + b, comparing()
    return _close((both + a)._write(style), (both + b)._write(style), 0.0)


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
