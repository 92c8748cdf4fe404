"""Saved states: reading, adding and writing them."""

import sys
from collections.abc import Sequence
from typing import Any

from streamavg import load, loads, save
from streamavg.cli._messages import InputError, about
from streamavg.cli._paths import check_inputs, named_like_predictions


def load_state(path: str) -> Any:
    try:
        with about(path):
            return loads(sys.stdin.buffer.read()) if path == "-" else load(path)
    except ValueError as error:
        reason = str(error).removeprefix(f"{path}: ")
        way = ". Predictions go to streamavg score" if named_like_predictions(path) else ""
        raise InputError(f"{path}: {reason}{way}") from None


def load_sum(paths: Sequence[str]) -> Any:
    check_inputs(paths)
    total = load_state(paths[0])
    for path in paths[1:]:
        state = load_state(path)
        if type(state) is not type(total):
            raise InputError(
                f"cannot add {path} ({type(state).__name__}) to {paths[0]} "
                f"({type(total).__name__}): make every state with the same options"
            )
        try:
            total += state
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
    return total


def store(state: Any, path: str) -> None:
    with about(path):
        save(state, path)
