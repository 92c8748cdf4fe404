"""Integer labels that a container made floats of, and may have rounded."""

import math
from collections.abc import Container, Iterable

from streamavg._errors import RefusedValueError
from streamavg._inputs.labels import Label

EXACT_IN_FLOATS = 2**53  # from here up, a float64 stands for more than one integer


def check_large_floats(
    floats: Iterable[float], ignore: Container[Label] = (), limit: int = EXACT_IN_FLOATS
) -> None:
    """Refuse labels that came as floats of `limit` or more in size, unless they are ignored."""
    for label in floats:
        if limit <= abs(label) < math.inf and label not in ignore:
            raise RefusedValueError(
                f"{float(label)!r} is a float too large for its type to tell neighbouring integers "
                "apart, so it may have been rounded.",
                "pandas and numpy make floats of integers that stand beside a missing value: keep "
                'them as integers from the start, as dtype="Int64" does',
                about="large_float",
            )
