"""Checks on the files that a command is given, before any is read or written."""

import json
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress

from streamavg.cli._messages import InputError, file_errors

_STATE = re.compile(rb'\s*\{\s*"format"\s*:\s*"streamavg"\s*,\s*"version"')


def starts_like_state(content: bytes) -> bool:
    return _STATE.match(content) is not None


def _status(path: str) -> os.stat_result:
    return os.fstat(0) if path == "-" else os.stat(path)


def is_same_file(path: str, other: str) -> bool:
    """Whether two names lead to one file, which need not exist yet."""
    return os.path.realpath(path) == os.path.realpath(other)


def check_inputs(paths: Sequence[str]) -> dict[str, int]:
    """Each file's size. Refuses one that is absent, a folder, or there twice under any name."""
    sizes, names = {}, dict[tuple[int, int], str]()
    for path in paths:
        with file_errors(path):
            status = _status(path)
        if stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path} is a folder: name its files, as in {os.path.join(path, '*')}")
        identity = status.st_dev, status.st_ino
        if identity in names:
            also = "" if names[identity] == path else f" (also as {names[identity]})"
            raise InputError(f"{path} is given twice{also}, and would count twice: give it once")
        sizes[path], names[identity] = status.st_size, path
    return sizes


def check_target(option: str, target: str, inputs: Sequence[str] = ()) -> None:
    """Refuse a file that `option` cannot write, or must not."""
    if target in ("", "-") or (os.path.exists(target) and not os.path.isfile(target)):
        raise InputError(f"{option} needs the name of a file, not {target!r}")
    if not os.path.isdir(os.path.dirname(os.path.realpath(target))):
        raise InputError(f"{option} {target}: there is no such folder")
    for path in inputs:
        with suppress(OSError):
            if os.path.samestat(_status(path), os.stat(target)):
                raise InputError(
                    f"{option} {target} would overwrite a file that is being read: "
                    "choose another name"
                )


def check_save(target: str, inputs: Sequence[str] = ()) -> None:
    """`--save` replaces only a state: in `--save *.json` the shell makes a shard its target."""
    check_target("--save", target, inputs)
    if (start := start_of(target)) and not starts_like_state(start):
        raise InputError(
            f"--save {target} would overwrite a file that is not a saved state: "
            "put a new name after --save"
        )


def check_not_following(target: str) -> None:
    """The checkpoint of `watch FILE` holds its place in each file, which other commands lack."""
    if start_of(target):
        with file_errors(target), open(target, "rb") as file:
            content = file.read()
        with suppress(ValueError, LookupError, TypeError):
            if b'"watch"' in content and json.loads(content)["watch"]["files"]:
                raise InputError(
                    f"--save {target} would lose the places that watch has reached in its files, "
                    "and they would be counted again: choose another name"
                )


def start_of(path: str) -> bytes:
    """The first bytes of a file, or none if it does not exist."""
    if not os.path.exists(path):
        return b""
    with file_errors(path), open(path, "rb") as file:
        return file.read(256)
