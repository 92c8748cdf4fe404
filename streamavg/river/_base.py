"""What all the river metrics share."""

import copyreg
from typing import NoReturn, TypeAlias

from streamavg._errors import needs_extra
from streamavg._inputs.labels import Label, quoted
from streamavg._inputs.settings import Settings
from streamavg._inputs.windows import Fading, Last
from streamavg.river._rolling import TakesBatches, restore_window

with needs_extra("river"):
    from river.metrics import base

Window: TypeAlias = Last | Fading | None

SHARING_REFUSED = (
    "cm is not supported. To share one count, update one metric and read the others from its "
    'accumulator, as in metric.accumulator.recall("macro")'
)


class _NoMatrix:
    """A metric's `cm`. Were that None, a metric that was given it would count nothing."""

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(SHARING_REFUSED)


class CompiledMetric(TakesBatches, base.ClassificationMetric):
    """Counts in `accumulator`, through an `update` and a `get` from a compiled base class.

    Attributes stay in `__dict__`, where river looks, and `_follow` passes them on to that class.
    """

    cm = _NoMatrix()
    _after_refusal = restore_window

    def __init__(self, window: Window) -> None:
        if Settings(window=window).timed:
            raise ValueError(
                f"river gives a metric no times, so window={window!r} cannot work: use Last(n) or "
                "Fading(samples), or update an accumulator with t="
            )
        self.window = window

    def _follow(self) -> None:
        raise NotImplementedError

    def _check_assignment(self, name: str, value: object) -> None:
        """Refuse one that could not take effect."""
        if name == "cm":
            raise TypeError(SHARING_REFUSED)
        if name in ("window", "window_size") and vars(self).get(name, value) != value:
            raise fixed(name)

    def __setattr__(self, name: str, value: object) -> None:
        self._check_assignment(name, value)
        super().__setattr__(name, value)
        if name in ("accumulator", "pos_val", "beta") and "accumulator" in vars(self):
            self._follow()

    def _get_params(self) -> dict[str, object]:
        """river's `clone` reads each argument back from an attribute."""
        params = super()._get_params()
        return params | {"cm": None} if "cm" in params else params

    def __reduce__(self) -> tuple[object, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __setstate__(self, state: object) -> None:
        super().__setstate__(state)
        self._follow()


def fixed(name: str) -> AttributeError:
    return AttributeError(
        f"this metric's {name} cannot change now: make another, as with "
        f"metric.clone({{{name!r}: ...}})"
    )


def check_can_be_positive(label: Label, pos_val: Label) -> None:
    """Refuse text beside the default `pos_val`, which would leave every sample a negative."""
    if pos_val is True and isinstance(label, str):
        raise ValueError(
            f"the labels are text, such as {quoted(label)}, so none is the default pos_val, True: "
            "name the positive class with pos_val="
        )
