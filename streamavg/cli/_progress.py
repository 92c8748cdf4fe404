"""A progress bar on standard error, for a terminal and a long job only."""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from streamavg._display.text import name

DELAY = 0.5  # seconds


class Progress:
    def __init__(self, sizes: dict[str, int]) -> None:
        self._path, self._done = "", 0.0  # the file being read, and the bytes of all files
        self._sizes, self._total, self._started = sizes, sum(sizes.values()), 0
        self._due = time.monotonic() + DELAY if sys.stderr and sys.stderr.isatty() else None
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def start(self, path: str) -> Callable[[float], None]:
        """Go on to the next file. The result takes the part of it that has been read."""
        before = self._started
        self._started += self._sizes[path]
        return partial(self._advance, path, before)

    def _advance(self, path: str, before: int, part: float) -> None:
        self._path, self._done = path, before + part * self._sizes[path]

    def show(self, rows: int) -> None:
        if self._due is None or time.monotonic() < self._due:
            return
        fields = {
            "description": name(os.path.basename(self._path), 24),
            "completed": self._done,
            "rows": rows,
        }
        if self._bar is None:
            self._bar = _bar()
            self._bar.add_task(total=self._total or None, **fields)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], **fields)


def _bar() -> Any:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[rows]:,} rows"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, emoji=False),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
