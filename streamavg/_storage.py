"""States as JSON text and as files."""

import json
import os
from typing import Any, TypeAlias

from streamavg._accumulator import Accumulator
from streamavg._document import JSON, checking, kind_of, require
from streamavg._grouped import Grouped
from streamavg._ledger import Ledger

Storable: TypeAlias = Accumulator | Grouped | Ledger
_KINDS: dict[str, type[Storable]] = {kind._kind: kind for kind in (Accumulator, Grouped, Ledger)}


def dumps(x: Storable) -> str:
    """The state as strict JSON. Equal streams give equal text, however they were cut."""
    if not isinstance(x, Storable):
        raise TypeError(
            f"cannot store a {type(x).__name__}: store the Accumulator, Grouped or Ledger (of a "
            "river metric, its .accumulator), as in save(state, path), or use pickle"
        )
    return json.dumps(x._document(JSON), allow_nan=False, separators=(",", ":"))


def loads(text: str | bytes) -> Any:
    """The state that `dumps` wrote. It runs no code, and raises ValueError for a damaged text."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"this state is cut short or is not JSON: {error}") from None
    name = kind_of(document)
    with checking():
        require(name in _KINDS, f"its kind, {name!r}, is unknown")
        state = _KINDS[name].__new__(_KINDS[name])
        state._load(document, JSON)
    return state


def save(x: Storable, path: str | os.PathLike[str]) -> None:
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
    """The state that `save` wrote."""
    with open(path, "rb") as file:
        content = file.read()
    try:
        return loads(content)
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None
