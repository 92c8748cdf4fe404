"""States as JSON text and as files."""

import json
import os
from typing import Any

from streamavg._state.document import JSON, checking, kind_of, require
from streamavg._state.mergeable import KINDS, Mergeable, load_kind


def dumps(x: Mergeable) -> str:
    """Return a state as strict JSON. Equal streams give equal text, however they were split.

    Args:
        x: An `Accumulator`, a `Grouped` or a `Ledger`.

    >>> from streamavg import Accumulator
    >>> acc = Accumulator()
    >>> acc.update("cat", "dog")
    >>> loads(dumps(acc)) == acc
    True
    """
    if not isinstance(x, Mergeable):
        raise TypeError(
            f"cannot store a {type(x).__name__}: store the Accumulator, Grouped or Ledger (of a "
            "river metric, its .accumulator), as in save(state, path), or use pickle"
        )
    return json.dumps(x._document(JSON), allow_nan=False, separators=(",", ":"))


def loads(text: str | bytes) -> Any:
    """Return the state that `dumps` wrote. It runs no code. Damaged text raises ValueError."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this state is cut short or is not JSON: {error}") from None
    name = kind_of(document)
    with checking():
        require(name in KINDS, f"its kind, {name!r}, is unknown")
        return load_kind(KINDS[name], document, JSON)


def save(x: Mergeable, path: str | os.PathLike[str]) -> None:
    """Write `dumps(x)` to a file. A crash at any moment leaves the old file or the new, whole."""
    text, target = dumps(x), os.path.realpath(path)
    folder = os.path.dirname(target)
    draft = os.path.join(folder, f".streamavg-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "x", encoding="ascii") as file:
            if os.path.exists(target):
                os.chmod(draft, os.stat(target).st_mode & 0o777)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the state that `save` wrote to `path`. A damaged file raises ValueError."""
    with open(path, "rb") as file:
        content = file.read()
    try:
        return loads(content)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
