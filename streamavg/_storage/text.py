"""States as JSON text and as files."""

import json
import os
from collections.abc import Mapping
from typing import Any

from streamavg._state.mergeable import Stored, load_part, write_framed
from streamavg._storage.checkpoint import load_checkpoint, write_checkpoint
from streamavg._storage.document import JSON, frame, kind_of, opened
from streamavg._storage.files import write_atomically


def dumps(x: Stored | Mapping[str, object]) -> str:
    """Return a state as strict JSON. Equal streams give equal text, however they were split.

    Args:
        x: A state, such as an `Accumulator`, a `Grouped` or a `Ledger`. Or a checkpoint: a dict
            of states and plain JSON values, such as a place in the stream.

    >>> from streamavg import Accumulator
    >>> acc = Accumulator()
    >>> acc.update("cat", "dog")
    >>> loads(dumps(acc)) == acc
    True
    >>> loads(dumps({"state": acc, "offset": 42}))["offset"]
    42
    """
    if isinstance(x, Mapping) and not isinstance(x, Stored):
        document = frame("checkpoint", write_checkpoint(x, JSON))
    elif isinstance(x, Stored):
        document = write_framed(x, JSON)
    else:
        raise TypeError(
            f"cannot store a {type(x).__name__}: store a state that counts, such as an Accumulator "
            "or a Grouped (of a river metric, its .accumulator), as in save(state, path), or use "
            "pickle"
        )
    return json.dumps(document, allow_nan=False, separators=(",", ":"))


def loads(text: str | bytes) -> Any:
    """Return what `dumps` was given. It runs no code, and damaged text raises ValueError."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this state is cut short or is not JSON: {error}") from None
    load_kind = load_checkpoint if kind_of(document) == "checkpoint" else load_part
    return opened(load_kind, document, JSON)


def save(x: Stored | Mapping[str, object], path: str | os.PathLike[str]) -> None:
    """Write `dumps(x)` to a file. A crash at any moment leaves the old file or the new, whole.

    Args:
        x: A state, or a checkpoint such as `{"state": acc, "offset": 42}`.
        path: The file to write or replace.
    """
    write_atomically(path, dumps(x).encode("ascii"))


def load(path: str | os.PathLike[str]) -> Any:
    """Return what `save` wrote to `path`. A damaged file raises ValueError."""
    with open(path, "rb") as file:
        content = file.read()
    try:
        return loads(content)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
