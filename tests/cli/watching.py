"""The command as a process that keeps running, on pipes or in a terminal."""

import os
import pty
import subprocess
import time
from contextlib import contextmanager, suppress

from tests.cli.support import COMMAND

PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)


@contextmanager
def started(*arguments, **options):
    with subprocess.Popen([COMMAND, *arguments], bufsize=0, **PIPES | options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def in_a_terminal(
    *arguments, feed=None, stdin=subprocess.PIPE, streams=("stdout", "stderr"), **variables
):
    """All that the command writes to a terminal."""
    screen, terminal = pty.openpty()
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    env |= {"TERM": "xterm", "COLUMNS": "80", "LINES": "24", **variables}
    with started(*arguments, env=env, stdin=stdin, **dict.fromkeys(streams, terminal)) as process:
        os.close(terminal)
        if feed:
            feed(process.stdin)
            process.stdin.close()
        shown = b""
        with suppress(OSError):  # how Linux says that the other side has closed
            while data := os.read(screen, 2**16):
                shown += data
        os.close(screen)
        assert process.wait(60) == 0
    return shown.decode()
