"""Refusals and warnings that carry their parts as data, so that no caller has to parse a message.

Users catch them as `ValueError`, `TypeError` and `UserWarning`.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar, cast

_Error = TypeVar("_Error", bound=Exception)
_collected: ContextVar[list[Warning] | None] = ContextVar("collected", default=None)


class Explained(Exception):
    """What is wrong, and the way out.

    `reason` holds anywhere, so it names no Python argument. `advice` follows it after a space. If
    that advice is for Python only, `about` names the kind of fault, and the command gives its own
    advice for that kind. `row` is the row of a batch, from 0.

    >>> error = RefusedValueError("'x' is no class.", "Add it to classes=", about="classes", row=3)
    >>> str(error), error.reason
    ("row 3: 'x' is no class. Add it to classes=", "'x' is no class.")
    """

    def __init__(
        self, reason: str, advice: str = "", *, about: str | None = None, row: int | None = None
    ) -> None:
        self.reason, self.advice, self.about, self.row = reason, advice, about, row
        super().__init__(self.text if row is None else f"row {row}: {self.text}")

    @property
    def text(self) -> str:
        """The message without its row."""
        return f"{self.reason} {self.advice}" if self.advice else self.reason


class RefusedValueError(Explained, ValueError):
    """A value that the library will not count or use."""


class RefusedTypeError(Explained, TypeError):
    """An argument of a type that the library does not take."""


def is_refusal(error: BaseException) -> bool:
    """Whether `error` is ours, and not of a class of the user's, as from a label's `__hash__`."""
    return type(error) in (ValueError, TypeError, RefusedValueError, RefusedTypeError)


def in_row(row: int | None, error: _Error, place: str = "") -> _Error:
    """The same refusal, about one row of a batch, in place of any row that it had.

    `place` goes before the reason. An error that is no refusal is left as it is.

    >>> error = in_row(3, ValueError("the weight is negative"))
    >>> str(error), row_of(error), reason_of(error)
    ('row 3: the weight is negative', 3, 'the weight is negative')
    """
    return error if row is None else restated(error, place, int(row))


def restated(error: _Error, place: str = "", row: int | None = None) -> _Error:
    """The same refusal with `place` before its reason, and about `row` or about none."""
    if not is_refusal(error):
        return error
    parts = error if isinstance(error, Explained) else Explained(str(error))
    kind = RefusedTypeError if isinstance(error, TypeError) else RefusedValueError
    return cast(_Error, kind(place + parts.reason, parts.advice, about=parts.about, row=row))


def row_of(error: Exception) -> int | None:
    """The row that a refusal is about, if any."""
    return error.row if isinstance(error, Explained) else None


def reason_of(error: Exception) -> str:
    """A refusal's message without its row."""
    return error.text if isinstance(error, Explained) else str(error)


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


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line. Call it before the commit, as a filter can make it an error."""
    warning = category(message) if isinstance(message, str) else message
    if (collected := _collected.get()) is not None:
        collected.append(warning)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "streamavg":
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def collect_warnings(work: Callable[[], None]) -> list[Warning]:
    """Run `work`, and keep its calls of `warn` in a list. `catch_warnings` is not thread-safe."""
    collected: list[Warning] = []
    context = copy_context()
    context.run(_collected.set, collected)
    context.run(work)
    return collected
