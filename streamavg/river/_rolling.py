"""Keeping a metric right inside river's `utils.Rolling` and `utils.TimeRolling`.

A wrapper remembers only what went through its own `update`, and a metric is not told that it has
been wrapped. So the two calls that can go wrong look at who is calling them.
"""

import copy
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from itertools import takewhile
from operator import is_not
from types import FrameType, MethodType
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from streamavg._errors import needs_extra
from streamavg._inputs.arrays import as_array, is_scalar
from streamavg._inputs.columns import Vocabulary, read_column
from streamavg._inputs.labels import Label

with needs_extra("river"):
    from river.metrics.base import Metrics
    from river.utils import Rolling, TimeRolling

_Wrapper: TypeAlias = Rolling[Any] | TimeRolling[Any]
_Method = TypeVar("_Method", bound=Callable[..., None])


class TakesBatches:
    """A metric whose `update_many` respects rolling."""

    def _each_prediction(self, y_pred: object) -> list[object]:
        """A batch's predictions, each as `update` takes it."""
        return each_label(y_pred, "y_pred")


def _caller() -> FrameType | None:
    """The frame that called into this package."""
    frame = sys._getframe().f_back
    while frame is not None and frame.f_globals.get("__name__", "").startswith("streamavg."):
        frame = frame.f_back
    return frame


def _wrapper_in(frame: FrameType | None, metric: object) -> _Wrapper | None:
    """The wrapper of `metric` whose method runs in this frame, or None."""
    if frame is None or frame.f_globals.get("__name__") != Rolling.__module__:
        return None
    wrapper: _Wrapper | None = frame.f_locals.get("self")
    return wrapper if getattr(wrapper, "obj", None) is metric else None


def restore_window(metric: object) -> None:
    """Called when `update` refuses a sample, to undo what a wrapper has done for it so far.

    In a sum of metrics, those before this one have counted a sample that will never be reverted.
    A full `Rolling` has reverted its oldest sample, which it keeps, and would revert again.
    """
    frame, reverts = _caller(), []
    while frame is not None and frame.f_code is Metrics.update.__code__:
        total, y_true, y_pred, w = (frame.f_locals[x] for x in ("self", "y_true", "y_pred", "w"))
        for member in takewhile(partial(is_not, metric), total):
            takes_best = member.requires_labels and not total.requires_labels
            given = max(y_pred, key=y_pred.get) if takes_best else y_pred
            reverts.append(partial(member.revert, y_true, given, w))
        frame, metric = frame.f_back, total
    if (wrapper := _wrapper_in(frame, metric)) is None:
        return
    for revert in reverts:
        revert()
    if isinstance(wrapper, Rolling) and len(wrapper.window) == wrapper.window_size:
        arguments, keywords = wrapper.window[0]
        wrapper.obj.update(*arguments, **keywords)


class _UpdateMany:
    def __init__(self, method: Callable[..., None]) -> None:
        self._method = method
        update_wrapper(cast(Callable[..., None], self), method)

    def __get__(self, metric: object, owner: type | None = None) -> Callable[..., None]:
        if metric is None:
            return self._method
        wrapper = _wrapper_in(_caller(), metric)
        return MethodType(self._method, metric) if wrapper is None else partial(_each_row, wrapper)


def respects_rolling(update_many: _Method) -> _Method:
    """Decorate `update_many` so that, called on a wrapper, it gives the wrapper each row."""
    return cast(_Method, _UpdateMany(update_many))


def _each_row(wrapper: _Wrapper, y_true: object, y_pred: object, w: object = None) -> None:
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


def each_label(values: object, name: str) -> list[Label]:
    codes, labels, *_ = read_column(values, name, Vocabulary())
    listed = np.asarray(codes).tolist()
    return [*listed] if labels is None else [None if i < 0 else labels[i] for i in listed]
