"""Quoted cells in CSV. pyarrow lets a stray quote swallow rows, so quotes are checked first."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from streamavg._inputs.arrays import Array
from streamavg.cli._messages import InputError
from streamavg.cli.sources.blocks import LONGEST_LINE, Block

NO_QUOTES = "If quotes are ordinary characters in this file, use --no-quotes"
_BACKSLASH = (
    'This file has the escape \\", which CSV lacks. From Spark, write it with '
    """option("escape", '"'), or as Parquet"""
)
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'


class Rows(NamedTuple):
    """A block that ends where a row does."""

    block: Block
    inside: Array  # for each line, whether it ends inside a quoted cell

    def lines(self) -> Array:
        """The line on which each row starts. Empty lines are no rows."""
        is_filled = np.diff(_places(self.block.data, "\n"), prepend=-1) > 1
        return np.flatnonzero(is_filled & ~np.append(False, self.inside[:-1])) + self.block.line


class Quotes:
    """Finds the quoted cells of a file whose rows have `width` cells."""

    def __init__(self, separator: str, width: int, quoted_cells: bool) -> None:
        self.mark = quoted_cells and '"'  # as pyarrow takes it
        self._separator, self._width = separator, width
        quoted = _QUOTED if quoted_cells else b"(?!)"  # which matches nothing
        mark = re.escape(separator.encode())
        start = rb"(?<![^%b\n])" % mark  # of a cell
        self._padded_starts = (b'%b "' % separator.encode(), b'\n "', b'  "')
        self._cell = re.compile(start + quoted)
        self._padded = re.compile(rb"%b *+(%b?)" % (start, _QUOTED))  # closed or not
        nothing = rb"[ \t%b]|\xc2\xa0|\xef\xbb\xbf" % mark  # a no-break space, a BOM
        if width > 1:  # "" is how the only column of a file says that a row has an empty cell
            nothing += rb'|""(?!")'
        self._empty_row = re.compile(rb"(?m)^(?:%b)++$|%b(%b)" % (nothing, start, quoted))
        # RFC 4180, with each cell on one line or not. Arrow's matcher is quick, but gives no place.
        self._simple, self._strict = (
            rf'\A(?:(?:"(?:[^"{banned}]|"")*"|[^"{separator}\n]*)[{separator}\n])*\z'
            for banned in ("\n", "")
        )
        # Matches up to the first quote that starts a cell and is not closed at a cell's end.
        self._well_quoted = re.compile(
            rb'(?:[^"]*+(?:%b%b(?= *[%b\n])|(?<=[^%b\n])"))*+[^"]*+' % (start, _QUOTED, mark, mark)
        )

    def whole_rows(self, blocks: Iterator[Block], path: str) -> Iterator[Rows]:
        """The blocks again, joined where a quoted cell runs over the cut."""
        held = Block(b"", 0, 0)
        for block in blocks:
            if held.data:
                block, held = Block.of(held.data + block.data, held.line), Block(b"", 0, 0)
            if not self.mark or b'"' not in block.data or _fits(block.data, self._simple):
                yield Rows(block, np.zeros(block.lines, bool))
                continue
            if _fits(block.data, self._strict):  # a line ends in a cell after an odd count
                quotes = _places(block.data, '"').searchsorted(_places(block.data, "\n"))
                yield Rows(block, quotes % 2 == 1)
                continue
            data = self._unpadded(block.data)
            end = self._well_quoted.match(data).end()  # type: ignore[union-attr]
            closed = data if end == len(data) else data[: self._row_start(data, end)]
            if end < len(data):
                block = block._replace(data=data)
                refusal = _unclosed(f"{path}, line {block.line_at(end)}", data[end:])
                if self._cell.match(data, end) or len(data) - end > LONGEST_LINE:
                    raise refusal
                held = Block.of(data[len(closed) :], block.line_at(len(closed)))
            ends = np.frombuffer(self._on_one_line(closed), np.uint8)[_places(closed, "\n")]
            yield Rows(Block.of(closed, block.line), ends == ord("\r"))
        if held.data:
            raise refusal

    def like_rows(self, rows: Rows) -> Iterator[tuple[int, list[bytes]]]:
        """Each row of several lines that all have as many cells as the header: its line, and them.

        Two stray quotes make one valid cell of all the rows between them.
        """
        block, inside = rows
        if not inside.any():
            return
        ends = _places(block.data, "\n")
        separators = np.diff(_places(block.data, self._separator).searchsorted(ends), prepend=0)
        unlike_row = (separators != self._width - 1) & (np.diff(ends, prepend=-1) > 1)
        row_of_line = np.cumsum(~inside) - ~inside
        sizes, lines = np.bincount(row_of_line), block.data.split(b"\n")
        for row in np.flatnonzero((sizes > 1) & (np.bincount(row_of_line, unlike_row) == 0)):
            first = int(row_of_line.searchsorted(row))
            yield block.line + first, list(filter(None, lines[first : first + sizes[row]]))

    def _unpadded(self, data: bytes) -> bytes:
        """Without spaces before opening quotes, which pyarrow would take for part of the cell."""
        if data.startswith(b' "') or any(start in data for start in self._padded_starts):
            return b"".join(self._padded.split(data))
        return data

    def without_empty_rows(self, block: Block) -> Block:
        """With an empty line for each row of empty cells, however many it has."""
        return block._replace(data=b"".join(filter(None, self._empty_row.split(block.data))))

    def _row_start(self, data: bytes, offset: int) -> int:
        return self._on_one_line(data[:offset]).rfind(b"\n") + 1

    def _on_one_line(self, data: bytes) -> bytes:
        r"""With \r for each line end inside a cell. A block holds no other \r."""
        return self._cell.sub(lambda cell: cell[0].replace(b"\n", b"\r"), data)


def _places(data: bytes, character: str) -> Array:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord(character))


def _fits(data: bytes, pattern: str) -> bool:
    import pyarrow.compute as pc

    return bool(pc.match_substring_regex(pa.scalar(data), pattern).as_py())


def about_quotes(text: str) -> str:
    """The way out for a row whose quotes were misread."""
    return _BACKSLASH if '\\"' in text else NO_QUOTES


def _unclosed(place: str, rest: bytes) -> InputError:
    return InputError(
        f"{place}: a quote opens a cell here and is never closed at a cell's end. Close it, and "
        f'write a quote inside a quoted cell as "". {about_quotes(rest[:4096].decode("latin-1"))}'
    )
