"""One writer at a time for the file that `--save` names.

A save replaces the file, so the locks are on hidden files beside it. They stay there: removing one
would let a command that waits for it and a new one both go ahead.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from streamavg.cli._messages import InputError, file_errors


@contextmanager
def sole_writer(path: str | None, endless: bool = False) -> Iterator[None]:
    """Wait for other commands that save to `path`, and keep them out. Refuses if a watch does.

    A watch has no end to wait for, so it gives its turn back and holds a lock of another name.
    """
    with ExitStack() as locks:
        if path is not None:
            from filelock import FileLock

            with file_errors(path):
                turn = locks.enter_context(FileLock(_beside(path, "lock")))
                check_not_watched(path)
                if endless:
                    locks.enter_context(FileLock(_beside(path, "watch")))
                    turn.release()
        yield


def check_not_watched(path: str) -> None:
    if os.path.exists(lock := _beside(path, "watch")):
        from filelock import FileLock, Timeout

        try:
            with FileLock(lock, timeout=0.2):  # time for another command to end this same check
                pass
        except Timeout:
            raise InputError(
                f"--save {path}: a running watch saves to this file, and one of the two would "
                "lose its counts. Stop it, or choose another file"
            ) from None


def _beside(path: str, suffix: str) -> str:
    folder, name = os.path.split(os.path.realpath(path))
    return os.path.join(folder, f".{name[:60]}.{suffix}")
