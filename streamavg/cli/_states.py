"""Saved states: reading, adding and writing them."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamavg import loads, save
from streamavg._errors import reason_of
from streamavg._state.mergeable import Mergeable
from streamavg.cli._messages import InputError, file_errors
from streamavg.cli._paths import check_inputs, starts_like_state


def load_state(path: str) -> Any:
    with file_errors(path):
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    try:
        return loads(content)
    except ValueError as error:
        way = "" if starts_like_state(content) else ". Predictions go to streamavg score"
        raise InputError(f"{path}: {error}{way}") from None


def _load_counts(path: str) -> Any:
    """The state in a file, or the only one with counts in a checkpoint."""
    loaded = load_state(path)
    entries = loaded.values() if isinstance(loaded, dict) else [loaded]
    states = [entry for entry in entries if isinstance(entry, Mergeable)]
    if len(states) != 1:
        what = (
            f"checkpoint of {len(states)} states"
            if isinstance(loaded, dict)
            else type(loaded).__name__
        )
        raise InputError(f"{path} holds a {what}: save the counts alone, with streamavg.save")
    return states[0]


def load_sum(paths: Sequence[str]) -> Any:
    check_inputs(paths)
    total = _load_counts(paths[0])
    for path in paths[1:]:
        state = _load_counts(path)
        if type(state) is not type(total):
            raise InputError(
                f"cannot add {path} ({type(state).__name__}) to {paths[0]} "
                f"({type(total).__name__}): make every state with the same options"
            )
        try:
            total += state
        except ValueError as error:
            reason = reason_of(error)  # without the advice that the library gives to Python
            way = "" if reason == str(error) else " Report each alone, or count with watch --within"
            raise InputError(f"{path}: {reason}{way}") from None
    return total


def save_state(state: Any, path: str) -> None:
    with file_errors(path):
        save(state, path)
