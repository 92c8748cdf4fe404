"""Labels that a container has spoiled: integers rounded to floats, and NaN made into text."""

import math
from collections.abc import Container, Iterable

import numpy as np

from streamavg._errors import RefusedValueError
from streamavg._inputs.labels import Label, plain

EXACT_IN_FLOATS = 2**53  # from here up, a float64 stands for more than one integer
LOST_IN_TEXT = frozenset({"nan", "<NA>", b"nan"})


def check_not_lost(given: object, ignore: Container[Label] = ()) -> None:
    """Refuse one label, key or id that may have been spoiled, unless it is ignored."""
    if isinstance(given, float):
        check_large_floats([given], ignore)
    elif isinstance(given, np.floating):
        check_large_floats([float(given)], ignore, 2 << int(np.finfo(given.dtype).nmant))
    elif isinstance(given, np.character) and given in LOST_IN_TEXT and given not in ignore:
        raise lost_in_text("an array", plain(given))


def lost_in_text(name: str, text: Label) -> ValueError:
    return ValueError(
        f"{name} holds the text {text!r}, which is what numpy makes of a missing value among "
        "text: give the original values as a list, or in an array with dtype=object. If it is a "
        "label, give this array's tolist()"
    )


def check_large_floats(
    floats: Iterable[float], ignore: Container[Label] = (), limit: int = EXACT_IN_FLOATS
) -> None:
    """Refuse labels that came as floats of `limit` or more in size, unless they are ignored."""
    for label in floats:
        if float(limit) <= abs(label) < math.inf and label not in ignore:
            raise RefusedValueError(
                f"{float(label)!r} is a float too large for its type to tell neighbouring integers "
                "apart, so it may have been rounded.",
                "pandas and numpy make floats of integers that stand beside a missing value: keep "
                'them as integers from the start, as dtype="Int64" does',
                about="large_float",
            )
