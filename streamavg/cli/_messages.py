"""What the command prints, and the errors that end it with exit status 2."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from streamavg._display.text import printable
from streamavg._errors import Explained

# The library's arguments that its messages name, and the options that stand for them.
_OPTIONS = {
    "max_ahead": "--max-ahead",
    "wait, or raise max_ids": "--wait",
    "If not, raise max_groups": "Choose another with --by",
    "ScoreAccumulator(pos_label=...)": "--positive",
    "pos_label=": "--positive ",
    "pos_label": "--positive",
    'unknown="abstain"': "--unknown abstain",
    "multilabel=True": "--multilabel",
    "classes=": "--classes ",
    "ignore=": "--ignore ",
}
# The command's way out of each kind of fault whose advice in the library is for Python.
_ADVICE = {
    "merge_windows": "Report each alone, or count with watch --within",
    "names_and_ids": "If one column has names and the other ids, map one to the other. If all "
    "are classes, name them with --classes",
    "local_time": "Write the times with their zone, or as seconds since 1970",
    "no_column": "Give each class a column of scores, name the columns' classes in order with "
    "--classes, or leave such truths out with --ignore",
    "two_classes": "Write the labels alike, or use --text",
}


class InputError(Exception):
    """Bad input or usage. Its text is the whole message."""


@contextmanager
def file_errors(path: str) -> Iterator[None]:
    """Turn the system's refusal to read or write `path` into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def key_text(key: object) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def in_option_names(message: str) -> str:
    """A message of the library's, with the command's options in place of its arguments."""
    named = re.sub(
        rf"(?<![\w'])({'|'.join(map(re.escape, _OPTIONS))})",
        lambda name: _OPTIONS[name[0]],
        message,
    )
    return re.sub(r"(--\w+) (?=[ ,.]|$)", r"\1", named)


def in_own_words(error: Exception) -> str:
    """A refusal or a warning of the library's, without its row and with the command's advice."""
    if not isinstance(error, Explained):
        return in_option_names(str(error))
    advice = _ADVICE.get(error.about or "")
    return in_option_names(error.text) if advice is None else f"{error.reason} {advice}"


@contextmanager
def warnings_as_lines(show: Callable[[str], None]) -> Iterator[None]:
    """Give `show` the library's warnings as plain lines, without Python's file and line."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda text, *_, **__: show(f"Warning: {in_option_names(str(text))}")
        yield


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
