"""A checkpoint: a dict of states and plain JSON values, stored as one document."""

import json
from collections.abc import Mapping

import numpy as np

from streamavg._state.mergeable import Stored, load_part, write_part
from streamavg._storage.document import Document, Style, field, require


def write_checkpoint(entries: Mapping[str, object], style: Style) -> Document:
    for name in entries:
        if not isinstance(name, str):
            raise TypeError(f"a checkpoint's keys must be text, not {name!r}")
    return {
        "entries": {
            name: {"state": write_part(value, style)}
            if isinstance(value, Stored)
            else {"value": _as_json(name, value)}
            for name, value in entries.items()
        }
    }


def load_checkpoint(document: Document, style: Style) -> dict[str, object]:
    result = {}
    for name, entry in field(document, "entries", dict).items():
        require(type(entry) is dict and list(entry) in (["state"], ["value"]), "a bad entry")
        result[name] = load_part(entry["state"], style) if "state" in entry else entry["value"]
    return result


def _as_json(name: str, value: object) -> object:
    """The value as it will load. Refuses one that would come back changed."""
    try:
        loaded = json.loads(json.dumps(value, allow_nan=False, default=np.generic.item))
        if loaded == value:
            return loaded
    except (TypeError, ValueError):
        pass
    raise TypeError(
        f"the checkpoint's {name!r}, a {type(value).__name__}, would not load as it is. Give each "
        "state a key of its own, and keep other values to text, finite numbers, booleans, None, "
        "lists, and dicts with text keys"
    )
