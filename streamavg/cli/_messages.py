"""What the command prints, and the errors that end it with exit status 2."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from streamavg._display.text import printable
from streamavg._errors import Explained

_NO_COLUMN = (
    "Name the columns of scores as the truths are, or give their classes in order with --classes. "
    "If that truth marks padding, use --ignore"
)
# The command's way out of each kind of fault whose advice in the library is for Python.
_ADVICE = {
    "merge_windows": "Report each alone, or count with watch --within",
    "names_and_ids": "If so, map one to the other. If all are classes, name them with --classes",
    "local_time": "Write the times with their zone, or as seconds since 1970",
    "entity_scheme": "Name the tags' own scheme with --scheme",
    "entity_tag": "If tokens with that truth are padding, name it with --ignore. Tags with no "
    "prefix mark where no entity ends: write them as I-PER, or count tokens with --flatten",
    "entity_ids": "Give the tag of each id, from 0, as in --classes O,B-PER,I-PER",
    "entity_id": "Add its tag to --classes or, if it marks padding, name it with --ignore",
    "needs_units": "Count the files again with score --intervals, or with --unit",
    "other_rows": "Give the files the same rows, truths and weights",
    "max_ahead": "If it is right, raise --max-ahead, or use --max-ahead none for a simulation",
    "max_ids": "",
    "max_groups": "Choose another column with --by",
    "max_classes": "Choose the column of labels with --true and --pred",
    "undeclared": "add it to --classes or --ignore. To count such a prediction as a miss, use "
    "--unknown abstain",
    "label_like_a_score": "give scores to --score, or name it in --classes",
    "entity_ignore": "Leave out --ignore O, and give padding a truth of its own, such as -100",
    "needs_positive": "Name the scores' class with --positive, or give a column for each class",
    "wrong_positive": "Check --positive",
    "third_truth": "Check --positive, leave a truth out with --ignore, or give a column for each "
    "class",
    "truth_without_column": _NO_COLUMN,
    "no_column": _NO_COLUMN,
    "threshold_in_bin": "Take one of those, or give this --threshold to score",
    "large_float": "Write the column as integers or as text",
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


def in_own_words(error: Exception | str) -> str:
    """A refusal or a warning of the library's, without its row and with the command's advice."""
    if not isinstance(error, Explained):
        return str(error)
    advice = _ADVICE.get(error.about or "")
    return error.text if advice is None else f"{error.reason} {advice}".rstrip()


@contextmanager
def warnings_as_lines(show: Callable[[str], None]) -> Iterator[None]:
    """Give `show` the library's warnings as plain lines, without Python's file and line."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda text, *_, **__: show(f"Warning: {in_own_words(text)}")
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
