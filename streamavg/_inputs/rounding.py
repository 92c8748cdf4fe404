"""Integer labels that a container made floats of, and may have rounded."""

from collections.abc import Iterable

from streamavg._errors import warn
from streamavg._inputs.labels import Label

EXACT_IN_FLOATS = 2**53  # from here up, a float64 stands for more than one integer


def check_large_floats(large: list[Label], beside: Iterable[Label] = ()) -> None:
    """Warn of labels that came as floats too large to tell integers apart.

    Refuses them where an integer `beside` them shows that they were rounded.
    """
    found = set(large)
    advice = (
        "pandas and numpy make floats of integers that stand beside a missing value. "
        'Keep them as integers, as dtype="Int64" does'
    )
    for label in beside:
        if type(label) is int and label.bit_length() < 1000 and label != float(label) in found:
            raise ValueError(
                f"the label {label} is also there as the float {float(label)!r}, which is another "
                f"number: {advice}"
            )
    warn(
        "a label is a float too large to tell neighbouring integers apart (from 2**53 up, or less "
        f"in a narrower type), so it may have been rounded: {advice}"
    )
