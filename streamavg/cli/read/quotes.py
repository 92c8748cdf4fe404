"""Quoted cells in CSV. pyarrow lets a stray quote swallow rows, so quotes are checked first."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamavg.cli._messages import InputError, say
from streamavg.cli.read.blocks import Block
from streamavg.cli.read.records import LONGEST_LINE

NO_QUOTES = "If quotes are ordinary characters in this file, use --no-quotes"
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'


class Quotes:
    """Finds the quoted cells of a file whose rows have `width` cells."""

    def __init__(self, separator: str, width: int, quoted_cells: bool) -> None:
        self.mark = quoted_cells and '"'  # as pyarrow takes it
        self._separator, self._width, self._warned = ord(separator), width, False
        quoted = _QUOTED if quoted_cells else b"(?!)"  # which matches nothing
        mark = re.escape(separator.encode())
        start = rb"(?<![^%b\n])" % mark  # of a cell
        self._padded_starts = (b'%b "' % separator.encode(), b'\n "', b'  "')
        self._cell = re.compile(start + quoted)
        self._padded = re.compile(rb"%b *+(%b?)" % (start, _QUOTED))  # closed or not
        nothing = rb'[ \t%b]|\xc2\xa0|\xef\xbb\xbf|""(?!")' % mark  # a no-break space, a BOM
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

    def whole_rows(self, blocks: Iterator[Block], path: str) -> Iterator[Block]:
        """The blocks again, joined where a quoted cell runs over the cut."""
        held = Block(b"", 0)
        for block in blocks:
            if held.data:
                block, held = Block(held.data + block.data, held.line), Block(b"", 0)
            if not self.mark or b'"' not in block.data or _fits(block.data, self._simple):
                yield block
                continue
            if _fits(block.data, self._strict):
                self._warn_of_swallowed_rows(block, path, is_strict=True)
                yield block
                continue
            data = self._unpadded(block.data)
            end = self._well_quoted.match(data).end()  # type: ignore[union-attr]
            closed = data if end == len(data) else data[: self._row_start(data, end)]
            self._warn_of_swallowed_rows(Block(closed, block.line), path, is_strict=False)
            if end == len(data):
                yield Block(data, block.line)
                continue
            open_line = Block(data, block.line).line_at(end)
            if self._cell.match(data, end) or len(data) - end > LONGEST_LINE:
                raise _unclosed(path, open_line)
            yield Block(closed, block.line)
            held = Block(data[len(closed) :], block.line + closed.count(b"\n"))
        if held.data:
            raise _unclosed(path, open_line)

    def _warn_of_swallowed_rows(self, block: Block, path: str, is_strict: bool) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        if self._warned or not block.data:
            return
        data = np.frombuffer(block.data, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        if is_strict:  # then a line ends inside a cell after an odd number of quotes
            inside = np.flatnonzero(data == ord('"')).searchsorted(ends) % 2 == 1
        else:
            inside = np.frombuffer(self._on_one_line(block.data), np.uint8)[ends] == ord("\r")
        separators = np.diff(np.flatnonzero(data == self._separator).searchsorted(ends), prepend=0)
        unlike_row = (separators != self._width - 1) & (np.diff(ends, prepend=-1) > 1)
        row_of_line = np.cumsum(~inside) - ~inside
        lines = np.bincount(row_of_line)
        for row in np.flatnonzero((lines > 1) & (np.bincount(row_of_line, unlike_row) == 0))[:1]:
            self._warned = True
            say(
                f"Warning: {path}, line {block.line + lines[:row].sum()}: a quoted cell makes one "
                f"row of {lines[row]:,} lines that each look like a row. {NO_QUOTES}"
            )

    def _unpadded(self, data: bytes) -> bytes:
        """Without spaces before opening quotes, which pyarrow would take for part of the cell."""
        if data.startswith(b' "') or any(start in data for start in self._padded_starts):
            return b"".join(self._padded.split(data))
        return data

    def without_empty_rows(self, block: Block) -> Block:
        """With an empty line for each row of empty cells, however many it has."""
        return Block(b"".join(filter(None, self._empty_row.split(block.data))), block.line)

    def _row_start(self, data: bytes, offset: int) -> int:
        return self._on_one_line(data[:offset]).rfind(b"\n") + 1

    def _on_one_line(self, data: bytes) -> bytes:
        r"""With \r for each line end inside a cell. A block holds no other \r."""
        return self._cell.sub(lambda cell: cell[0].replace(b"\n", b"\r"), data)

    def line_of(self, block: Block, row: int) -> int:
        """The line on which a row of the block starts. Empty lines are no rows."""
        line = block.line
        for text in self._on_one_line(block.data).split(b"\n"):
            row -= bool(text)
            if row < 0:
                break
            line += 1 + text.count(b"\r")
        return line


def _fits(data: bytes, pattern: str) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(data), pattern).as_py())


def _unclosed(path: str, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: a quote opens a cell here and is never closed at a cell's end. "
        f'Close it, and write a quote inside a quoted cell as "". {NO_QUOTES}'
    )
