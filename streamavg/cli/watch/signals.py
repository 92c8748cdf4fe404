"""Ending `watch` on a signal, between two checkpoints."""

import os
import select
import signal
from contextlib import ExitStack
from typing import Self

_PATIENCE = 1.0  # seconds that a full pipe may delay the end


class Signals(ExitStack):
    """While entered, Ctrl-C, SIGTERM and a hang-up only set `came`, so no checkpoint is cut."""

    came = False

    def __enter__(self) -> Self:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
            numbers.append(signal.SIGHUP)
        for number in numbers:
            self.callback(signal.signal, number, signal.signal(number, self._note))
        return self

    def _note(self, *details: object) -> None:
        if not self.came and hasattr(signal, "setitimer"):
            before = signal.signal(signal.SIGALRM, _drop_stuck_output)
            self.callback(signal.signal, signal.SIGALRM, before)
            self.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, _PATIENCE, _PATIENCE)
        self.came = True


def _drop_stuck_output(*details: object) -> None:
    """Python retries a write that a signal has interrupted, and this sends the retry nowhere."""
    for stream in {1, 2}.difference(select.select([], [1, 2], [], 0)[1]):
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream)
