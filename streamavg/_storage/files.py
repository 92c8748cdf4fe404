"""Replacing a file so that a crash at any moment leaves the old one or the new one, whole."""

import itertools
import os
import sys
import zlib
from contextlib import suppress
from functools import partial
from typing import BinaryIO


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a draft beside the target, flush it to disk, and rename it."""
    target = os.path.realpath(path)
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
        raise ValueError(
            f"{os.fspath(path)} is a pipe or a device, which saving would replace: "
            "name an ordinary file, or write dumps(state) to it yourself"
        )
    try:
        with _new_draft(target) as draft:
            try:
                if os.path.exists(target):
                    _keep_access(target, draft.name)
                draft.write(content)
                draft.flush()
                os.fsync(draft.fileno())
                if sys.platform == "win32":  # which cannot rename an open file
                    draft.close()
                os.replace(draft.name, target)
            except BaseException:
                if draft.closed or _is_in_place(draft):
                    os.remove(draft.name)
                raise
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    with suppress(OSError):  # not every file system can flush a folder
        folder = os.open(os.path.dirname(target), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _keep_access(target: str, draft: str) -> None:
    """Give the draft the target's owner, group and permissions or, failing that, no wider ones."""
    import shutil  # here, since it is slow to import

    old = os.stat(target)
    if sys.platform != "win32":
        for owner in (-1, old.st_uid):  # only root may give a file away
            with suppress(OSError):
                os.chown(draft, owner, old.st_gid)
    shutil.copystat(target, draft)  # with an access control list, if it has one
    mode = old.st_mode & 0o777
    if os.stat(draft).st_gid != old.st_gid:  # either group now gets what the other had
        both = mode >> 3 & mode & 0o7
        mode = mode & 0o700 | both << 3 | both
    os.chmod(draft, mode)


def _new_draft(target: str) -> BinaryIO:
    """A target's drafts take the same few names, so one that a killed writer left is replaced.

    A writer holds a lock on its draft, which ends with the process.
    """
    folder, name = os.path.split(target)
    mode = 0o600 if os.path.exists(target) else 0o666
    for slot in itertools.count():
        path = os.path.join(folder, f".streamavg-{zlib.crc32(os.fsencode(name)):08x}-{slot}.tmp")
        if os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as old:
                if _lock(old):
                    os.remove(path)
        with suppress(FileExistsError):
            draft = open(path, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
            if _lock(draft) is not False:
                break
            draft.close()  # another writer took it for abandoned
    return draft


def _lock(file: BinaryIO) -> bool | None:
    """Whether this writer now holds the file, or None where there are no locks."""
    try:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except (ImportError, OSError):
        return None
    return _is_in_place(file)


def _is_in_place(file: BinaryIO) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(file.name))
    except FileNotFoundError:
        return False
