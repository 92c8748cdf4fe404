"""The arguments of a river metric that cannot mean here what they mean in river."""

from datetime import timedelta
from typing import NoReturn, TypeAlias

from streamavg._inputs.labels import Label, quoted
from streamavg._inputs.windows import Fading, Last, Within

Window: TypeAlias = Last | Fading | None

SHARING_REFUSED = (
    "cm is not supported. To share one count, update one metric and read the others from its "
    'accumulator, as in metric.accumulator.recall("macro")'
)
_FIXED = ("window", "window_size")


class NoMatrix:
    """A metric's `cm`. Were that None, a metric that was given it would count nothing."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(SHARING_REFUSED)


def check_window(window: object) -> None:
    if isinstance(window, Within) or (
        isinstance(window, Fading) and isinstance(window.half_life, timedelta)
    ):
        raise ValueError(
            f"river gives a metric no times, so window={window!r} cannot work: use Last(n) or "
            "Fading(samples), or update an accumulator with t="
        )


def check_assignment(metric: object, name: str, value: object) -> None:
    """Refuse an assignment that would have no effect."""
    if name == "cm":
        raise TypeError(SHARING_REFUSED)
    if name in _FIXED and vars(metric).get(name, value) != value:
        raise AttributeError(
            f"a metric's {name} is fixed when it is made: make another, as with "
            f"metric.clone({{{name!r}: ...}})"
        )


def check_can_be_positive(label: Label, pos_val: Label) -> None:
    """Refuse text beside the default `pos_val`, which would leave every sample a negative."""
    if pos_val is True and isinstance(label, str):
        raise ValueError(
            f"the labels are text, such as {quoted(label)}, so none is the default pos_val, True: "
            "name the positive class with pos_val="
        )
