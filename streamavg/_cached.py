"""A cached property that is safe across a fork."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class cached_property(Generic[_Value]):
    """Python 3.11's own takes a lock, which a forked child can find held for ever."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: _Value = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
