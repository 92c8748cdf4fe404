"""How `watch` shows its counts: a live table in a terminal, lines elsewhere."""

import json
import os
import re
import sys
from contextlib import suppress

from streamavg._display.text import printable
from streamavg.cli._messages import key_text, say, write
from streamavg.cli.output.formats import as_json
from streamavg.cli.output.results import Results
from streamavg.cli.watch.shown import Status, main_metrics


class Screen:
    """Prints a line for each refresh, after one for each group."""

    interval = 1.0  # seconds
    gone = False  # whether the output's reader has gone

    def __init__(self, with_labels: bool = True) -> None:
        self._with_labels = with_labels  # scores have them only at a threshold that was asked for

    def show(self, results: Results, status: Status) -> None:
        self.gone = not write(self._text(results, status), sys.stdout)

    def _text(self, results: Results, status: Status) -> str:
        *groups, total = (
            f"n={values.pop('n'):.0f} "
            + " ".join(f"{title}={x:.4f}" for title, x in values.items())
            for values in main_metrics(results, self._with_labels)
        )
        keys = (_word(key_text(key)) for key in results.keys)
        lines = [f"group={key} {line}" for key, line in zip(keys, groups, strict=True)]
        counts = (f"{what}={count}" for what, count in status.uncounted.items())
        return "\n".join([*lines, " ".join([total, *counts])])

    def complain(self, message: str) -> None:
        say(message)

    def close(self) -> None:
        pass


def _word(text: str) -> str:
    """A key as one value of a line: in JSON's quotes if it could be read as more."""
    if re.fullmatch(r"[\w.:/@+-]+", text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


class _JsonLines(Screen):
    def _text(self, results: Results, status: Status) -> str:
        return as_json(results, indent=None)


class _LiveTable(Screen):
    interval = 0.25

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self._console = Console(markup=False, emoji=False, highlight=False)
        self._live = Live(
            "waiting for JSON Lines",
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

    def show(self, results: Results, status: Status) -> None:
        from streamavg.cli.watch.table import table

        try:
            self._print_complaints()
            self._live.update(table(results, status, self._console), refresh=True)
        except OSError:  # the terminal was closed
            self.gone = True

    def _print_complaints(self) -> None:
        if self._complaints:
            self._console.print("\n".join(self._complaints), soft_wrap=True)
            self._complaints.clear()

    def close(self) -> None:
        with suppress(OSError):
            self._print_complaints()
            self._live.stop()


def open_screen(as_json: bool, with_labels: bool) -> Screen:
    if as_json:
        return _JsonLines()
    live = sys.stdout and sys.stdout.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    return _LiveTable() if live else Screen(with_labels)
