"""What the command prints, and the errors that end it with exit status 2."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from streamavg._display.text import printable


class InputError(Exception):
    """Bad input or usage. Its text is the whole message."""


class RowError(ValueError):
    """A fault in one row of a batch, whose place in the file the caller knows."""

    def __init__(self, row: int, reason: object) -> None:
        super().__init__(reason)
        self.row = row


@contextmanager
def about(path: str) -> Iterator[None]:
    """Turn the system's refusal to read or write `path` into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def quoted(value: object, most: int = 60) -> str:
    """A user's value, short enough for a message."""
    if isinstance(value, str):
        return repr(value if len(value) <= most else f"{value[:most]}…")
    text = str(value)
    return text if len(text) <= most else f"{text[:most]}…"


def some(values: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def write(text: str, stream: TextIO) -> bool:
    """Print `text`. Returns False if the pipe's reader has gone, which is no error."""
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:  # or the flush at exit fails again, aloud
            os.dup2(nowhere.fileno(), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot write the output: {error.strerror}") from None
        return False
    return True


def say(message: str) -> None:
    """One line on standard error."""
    write(printable(message), sys.stderr)
