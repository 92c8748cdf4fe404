"""One writer at a time for the file that `--save` names."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from streamavg.cli._messages import InputError, file_errors

# Two bytes of the lock file. A command waits for the first. A watch, which has no end to wait for,
# keeps only the second, so whoever comes next finds that one taken and is refused.
_TURN, _WRITING = 0, 1


@contextmanager
def sole_writer(path: str | None, endless: bool = False) -> Iterator[None]:
    """Wait for other commands that save to `path`, and keep them out. Refuses if a watch does.

    A save replaces the file, so the lock is on another one beside it.
    """
    if path is None or sys.platform == "win32":
        yield
        return
    folder, name = os.path.split(os.path.realpath(path))
    lock_path = os.path.join(folder, f".{name[:60]}.lock")
    while True:
        with file_errors(path):
            file = os.open(lock_path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            _lock(file, path, endless)
            if _is_at(file, lock_path):  # or the last holder has removed it
                try:
                    yield
                    return
                finally:
                    with suppress(OSError):
                        os.remove(lock_path)
        finally:
            os.close(file)


def _is_at(file: int, path: str) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(file), os.stat(path))
    return False


def _lock(file: int, path: str, endless: bool) -> None:
    import fcntl

    try:
        fcntl.lockf(file, fcntl.LOCK_EX, 1, _TURN)
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _WRITING)
        if endless:
            fcntl.lockf(file, fcntl.LOCK_UN, 1, _TURN)
    except OSError as error:  # any other error comes from a file system that has no locks
        if error.errno in (errno.EACCES, errno.EAGAIN):
            raise InputError(
                f"--save {path}: a running watch saves to this file, and one of the two would "
                "lose its counts. Stop it, or choose another file"
            ) from None
