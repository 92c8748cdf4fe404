"""A progress bar on standard error, for a terminal and a long job only."""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Self

from streamavg._display.text import name

if TYPE_CHECKING:
    import rich.progress

DELAY = 0.5  # seconds


class Progress:
    def __init__(self, sizes: dict[str, int]) -> None:
        self._sizes, self._total = sizes, sum(sizes.values())
        self._path, self._done = "", dict[str, float]()  # the file being read, and each one's bytes
        self._due = time.monotonic() + DELAY if sys.stderr and sys.stderr.isatty() else None
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def start(self, path: str) -> Callable[[float], None]:
        """Go on to the next file. The result takes the part of it that has been read."""
        return partial(self._advance, path)

    def _advance(self, path: str, part: float) -> None:
        self._path, self._done[path] = path, part * self._sizes[path]

    def show(self, rows: int) -> None:
        if self._due is None or time.monotonic() < self._due:
            return
        title, done = name(os.path.basename(self._path), 24), sum(self._done.values())
        if self._bar is None:
            self._bar = _bar()
            self._bar.add_task(title, total=self._total or None, rows=rows)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=title, completed=done, rows=rows)


def _bar() -> "rich.progress.Progress":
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
