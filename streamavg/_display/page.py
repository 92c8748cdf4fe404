"""Sentences and a table, laid out for a terminal or as HTML."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from streamavg._display.text import width

_LINE = 80


class Page(NamedTuple):
    """Sentences, a table whose first column holds names, and notes.

    Users' text must have been through `text.printable` or `text.name` before it is put here.
    """

    intro: Sequence[str] = ()
    header: Sequence[str] = ()
    sections: Sequence[Sequence[Sequence[str]]] = ()  # groups of rows, with a gap between them
    notes: Sequence[str] = ()
    words_last: bool = False  # whether the last column holds words, not numbers

    def _is_left(self, column: int) -> bool:
        return column == 0 or (self.words_last and column == len(self.header) - 1)

    def text(self) -> str:
        blocks = [_wrapped(self.intro), self._table(), _wrapped(self.notes)]
        return "\n\n".join(filter(None, blocks))

    def _table(self) -> str:
        rows = [self.header, *(row for section in self.sections for row in section)]
        columns = list(zip(*rows, strict=True))
        padded = zip(
            *(_padded(cells, self._is_left(i)) for i, cells in enumerate(columns)), strict=True
        )
        lines = ("  ".join(row).rstrip() for row in padded)
        header = next(lines, "")
        body = "\n\n".join("\n".join(islice(lines, len(run))) for run in self.sections if run)
        return body and f"{header}\n{body}"

    def html(self) -> str:
        import html  # here, since it is slow to import

        def line(row: Sequence[str], tag: str) -> str:
            cells = (
                f'<{tag} style="text-align:{"left" if self._is_left(i) else "right"}">'
                f"{html.escape(cell)}</{tag}>"
                for i, cell in enumerate(row)
            )
            return f"<tr>{''.join(cells)}</tr>"

        parts = [f"<p>{html.escape(sentence)}</p>" for sentence in self.intro]
        if any(self.sections):
            parts.append(f"<table><thead>{line(self.header, 'th')}</thead>")
            for section in filter(None, self.sections):
                rows = "\n".join(line(row, "td") for row in section)
                parts.append(f'<tbody style="border-top:1px solid">{rows}</tbody>')
            parts.append("</table>")
        parts += [f"<p>{html.escape(sentence)}</p>" for sentence in self.notes]
        # These classes keep a notebook's MathJax from typesetting a label such as $x$.
        return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"


def _padded(cells: Sequence[str], left: bool) -> list[str]:
    """A column's cells, all as wide in a terminal."""
    widths = list(map(len if "".join(cells).isascii() else width, cells))
    pad = str.ljust if left else str.rjust
    most = max(widths)
    return [pad(cell, len(cell) + most - own) for cell, own in zip(cells, widths, strict=True)]


def _wrapped(sentences: Sequence[str]) -> str:
    """Start each sentence on a new line. `textwrap` would count a wide character as one cell."""
    lines = []
    for sentence in sentences:
        line, *words = sentence.split(" ")
        for word in words:
            if width(line) + 1 + width(word) > _LINE:
                lines.append(line)
                line = " "
            line += " " + word
        lines.append(line)
    return "\n".join(lines)


class Printed:
    """A result that shows itself as a page."""

    def _page(self) -> Page:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._page().text()

    def _repr_html_(self) -> str:
        return self._page().html()


def page_of(result: Printed) -> Page:
    return result._page()
