"""How `watch` shows its counts: a live table in a terminal, a line for each refresh elsewhere."""

import json
import os
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from streamavg import Accumulator
from streamavg._display.text import amount, counted, name, printable
from streamavg.cli._messages import say, write

_AVERAGES = ("macro", "micro", "weighted")
_METRICS = ("precision", "recall", "f1")


class Status(NamedTuple):
    """The lines read so far, apart from empty ones."""

    good: int
    bad: int


class Screen:
    """Prints one line for each refresh."""

    interval = 1.0  # seconds
    gone = False  # whether the output's reader has gone

    def show(self, acc: Accumulator, status: Status) -> None:
        self.gone = not write(self._line(acc, status), sys.stdout)

    def _line(self, acc: Accumulator, status: Status) -> str:
        scores = " ".join(f"{average}_f1={acc.f1(average):.4f}" for average in _AVERAGES)
        return f"n={acc.n} {scores} accuracy={acc.accuracy():.4f} bad={status.bad} late={acc.late}"

    def complain(self, message: str) -> None:
        say(message)

    def close(self) -> None:
        pass


class _JsonLines(Screen):
    def _line(self, acc: Accumulator, status: Status) -> str:
        return json.dumps(acc.report().to_dict())


class _LiveTable(Screen):
    interval = 0.25

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self._console = Console(markup=False, emoji=False, highlight=False)
        self._live = Live(
            "waiting for JSON Lines on standard input",
            console=self._console,
            auto_refresh=False,
            redirect_stderr=False,
        )
        self._same_screen = sys.stderr.isatty()
        self._complaints: list[str] = []
        self._live.start(refresh=True)

    def complain(self, message: str) -> None:
        if self._same_screen:  # above the table, many at a time, since each print redraws it
            self._complaints.append(printable(message))
        else:
            say(message)

    def show(self, acc: Accumulator, status: Status) -> None:
        try:
            if self._complaints:
                self._console.print("\n".join(self._complaints), soft_wrap=True)
                self._complaints.clear()
            self._live.update(self._table(acc, status), refresh=True)
        except OSError:  # the terminal was closed
            self.gone = True

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()

    def _table(self, acc: Accumulator, status: Status) -> Any:
        from rich import box
        from rich.console import Group
        from rich.table import Table

        counts = acc.counts()
        table = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False)
        table.add_column(no_wrap=True)
        for title in ("precision", "recall", "F1", "support"):
            table.add_column(title, justify="right", no_wrap=True)
        for average in _AVERAGES:
            values = (f"{getattr(counts, metric)(average):.4f}" for metric in _METRICS)
            table.add_row(f"{average} avg", *values, amount(counts.support.sum()), style="bold")
        table.add_section()
        each = {metric: getattr(counts, metric)(None) for metric in _METRICS}
        support = dict(zip(counts.classes, counts.support.tolist(), strict=True))
        labels, room = list(support), max(self._console.height - 10, 1)
        facts = [counted(acc.n, "sample"), counted(len(labels), "class")]
        if len(labels) > room:
            labels = sorted(labels, key=each["f1"].__getitem__)[:room]
            facts[1] += f" (the {room} of lowest F1 shown)"
        for label in labels:
            values = (f"{each[metric][label]:.4f}" for metric in _METRICS)
            shown = name(label, min(32, max(self._console.width - 48, 8)))
            table.add_row(shown, *values, amount(support[label]))
        others = {"abstained": acc.abstained, "late": acc.late, "bad": status.bad}
        facts += [f"{count:,} {what}" for what, count in others.items() if count]
        return Group(table, "", ", ".join(facts))


def open_screen(as_json: bool) -> Screen:
    if as_json:
        return _JsonLines()
    live = sys.stdout and sys.stdout.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    return _LiveTable() if live else Screen()
