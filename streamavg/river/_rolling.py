"""Keeping a metric right inside river's `utils.Rolling` and `utils.TimeRolling`.

A wrapper remembers only what went through its own `update`, and a metric is not told that it has
been wrapped. So the two calls that can go wrong look at who is calling them.
"""

import copy
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from streamavg._errors import needs_extra
from streamavg._inputs.arrays import as_array, is_scalar
from streamavg._inputs.columns import Vocabulary, read_column

with needs_extra("river"):
    from river.utils import Rolling, TimeRolling

_Method = TypeVar("_Method", bound=Callable[..., None])


def _calling_wrapper(metric: Any) -> Any:
    """The wrapper of `metric` whose method called into this package, or None."""
    frame = sys._getframe().f_back
    while frame is not None and frame.f_globals.get("__name__", "").startswith("streamavg."):
        frame = frame.f_back
    if frame is None or frame.f_globals.get("__name__") != Rolling.__module__:
        return None
    wrapper = frame.f_locals.get("self")
    return wrapper if getattr(wrapper, "obj", None) is metric else None


def undo_rolling_revert(metric: Any) -> None:
    """Called when `update` refuses a sample.

    A full `Rolling` has by then reverted its oldest sample, which it keeps, and would revert again.
    """
    wrapper = _calling_wrapper(metric)
    if isinstance(wrapper, Rolling) and len(wrapper.window) == wrapper.window_size:
        arguments, keywords = wrapper.window[0]
        metric.update(*arguments, **keywords)


class _UpdateMany:
    def __init__(self, method: Callable[..., None]) -> None:
        self._method = method
        update_wrapper(cast(Any, self), method)

    def __get__(self, metric: Any, owner: type | None = None) -> Any:
        wrapper = None if metric is None else _calling_wrapper(metric)
        if wrapper is None:
            return self._method.__get__(metric, owner)
        return partial(_update_each, wrapper)


def respects_rolling(update_many: _Method) -> _Method:
    """Decorate `update_many` so that, called on a wrapper, it gives the wrapper each row."""
    return cast(_Method, _UpdateMany(update_many))


def _update_each(wrapper: Any, y_true: Any, y_pred: Any, w: Any = None) -> None:
    if isinstance(wrapper, TimeRolling):
        raise TypeError(
            "TimeRolling needs each sample's time, so it cannot take update_many: call its update "
            "with t=, or use an accumulator with window=Within(period)"
        )
    trial = copy.copy(wrapper.obj)
    trial.accumulator = trial.accumulator.copy()
    trial.update_many(y_true, y_pred, w)  # for its refusals
    true, pred = each_label(y_true, "y_true"), trial._each_prediction(y_pred)
    weights = [1 if w is None else w] * len(true) if is_scalar(w) else as_array(w).ravel().tolist()
    for row in zip(true, pred, weights, strict=True):
        wrapper.update(*row)


def each_label(values: Any, name: str) -> list[Any]:
    codes, labels, _ = read_column(values, name, Vocabulary())
    listed: list[Any] = np.asarray(codes).tolist()
    return listed if labels is None else [None if code < 0 else labels[code] for code in listed]
