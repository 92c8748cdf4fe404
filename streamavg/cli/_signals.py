"""Ending `watch` on a signal, between two checkpoints."""

import signal
from contextlib import ExitStack
from typing import Self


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
        self.came = True
