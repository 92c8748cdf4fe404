"""Saved states: reading, adding and writing them."""

import sys
from collections.abc import Sequence
from pathlib import Path

import streamavg
from streamavg import Grouped, Ledger, loads, save
from streamavg._inputs.labels import brief
from streamavg._state.mergeable import Mergeable, Stored
from streamavg.cli._messages import InputError, file_errors, in_own_words
from streamavg.cli._paths import check_inputs, is_same_file, starts_like_state


def load_state(path: str) -> object:
    with file_errors(path):
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    try:
        return loads(content)
    except ValueError as error:
        way = "" if starts_like_state(content) else ". Predictions go to streamavg score"
        raise InputError(f"{path}: {error}{way}") from None


def _load_counts(path: str, replacing: str | None) -> Mergeable:
    """The state in a file. Of a checkpoint: its "state", or else its only one with counts.

    A joiner stands for its first state.
    """
    loaded = load_state(path)
    entries = {
        name: _first_state(entry)
        for name, entry in (loaded if isinstance(loaded, dict) else {"state": loaded}).items()
    }
    named = {name: entry for name, entry in entries.items() if isinstance(entry, Mergeable)}
    states = [named["state"]] if "state" in named else list(named.values())
    if len(states) != 1:
        what = (
            f"checkpoint of {len(states)} states"
            if isinstance(loaded, dict)
            else type(loaded).__name__
        )
        raise InputError(f"{path} holds a {what}: save the counts alone, with streamavg.save")
    if states[0] is not loaded and replacing and is_same_file(path, replacing):
        raise InputError(
            f"--save {replacing} would keep only the counts of this checkpoint, and lose the rest: "
            "save the sum under another name"
        )
    return states[0]


def _first_state(entry: object) -> object:
    if isinstance(entry, Mergeable) or not isinstance(entry, streamavg.LabelJoiner):
        return entry
    return entry.state[0] if isinstance(entry.state, list | tuple) else entry.state


def load_sum(paths: Sequence[str], replacing: str | None = None) -> Mergeable:
    """The sum of the files' counts. `replacing` is the file in which it will be saved."""
    check_inputs(paths)
    total = _load_counts(paths[0], replacing)
    for path in paths[1:]:
        state = _load_counts(path, replacing)
        if type(state) is not type(total):
            raise InputError(
                f"cannot add {path} ({type(state).__name__}) to {paths[0]} "
                f"({type(total).__name__}): make every state with the same options"
            )
        try:
            total += state
        except ValueError as error:
            raise InputError(f"{path}: {in_own_words(error)}") from None
    return total


def regrouped(state: Mergeable, by: Sequence[str]) -> Mergeable:
    """For `report --by`."""
    if not by:
        return state
    state = state.total() if isinstance(state, Ledger) else state
    if not (isinstance(state, Grouped) and (names := state.settings["by"])):
        raise InputError("--by needs groups whose keys have names: count them with score --by")
    spelled = {name.lower(): name for name in names} | {name: name for name in names}
    chosen = [spelled.get(name) or spelled.get(name.lower()) for name in by]
    if None in chosen:
        raise InputError(f"--by {by[chosen.index(None)]}: the groups are by {brief(names)}")
    return state.regroup(list(dict.fromkeys(filter(None, chosen))))


def save_state(state: Stored, path: str) -> None:
    with file_errors(path):
        save(state, path)
