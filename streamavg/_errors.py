"""Refusals that carry their parts as data, so that no caller has to parse a message.

They stay plain `ValueError`s and `TypeError`s, which is what users catch and see.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

_Error = TypeVar("_Error", bound=Exception)
_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


def in_row(row: int | None, error: _Error) -> _Error:
    """The same refusal, about one row of a batch. Rows count from 0.

    An error of any other type, such as one from a label's own `__hash__`, is left as it is.

    >>> error = in_row(3, ValueError("the weight is negative"))
    >>> str(error), row_of(error), reason_of(error)
    ('row 3: the weight is negative', 3, 'the weight is negative')
    """
    if row is None or type(error) not in (TypeError, ValueError):
        return error
    result = type(error)(f"row {row}: {error}")
    vars(result).update(_row=int(row), _reason=str(error))
    return result


def with_advice(reason: str, advice: str) -> ValueError:
    """A refusal whose way out is for Python. The command gives its own in place of `advice`."""
    error = ValueError(f"{reason} {advice}")
    vars(error).update(_reason=reason)
    return error


def row_of(error: Exception) -> int | None:
    """The row that a refusal is about, if any."""
    return vars(error).get("_row")


def reason_of(error: Exception) -> str:
    """A refusal's message without its row, and without advice that was given apart."""
    return str(vars(error).get("_reason", error))


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put around the imports that `extra` installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this part of streamavg needs {error.name}, from the extra [{extra}]: "
            f'run pip install ".[{extra}]" in a clone of streamavg',
            name=error.name,
        ) from None


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line. Call it before the commit, as a filter can make it an error."""
    if (collected := _collected.get()) is not None:
        collected.append(category(message))
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "streamavg":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, level)


def collect_warnings(work: Callable[[], None]) -> list[Warning]:
    """Run `work`, and keep its calls of `warn` in a list. `catch_warnings` is not thread-safe."""
    collected: list[Warning] = []
    context = copy_context()
    context.run(_collected.set, collected)
    context.run(work)
    return collected
