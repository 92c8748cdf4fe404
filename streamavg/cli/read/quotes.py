"""Quoted cells in CSV. pyarrow lets a stray quote swallow rows, so quotes are checked first."""

import re
from collections.abc import Iterator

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
        self._separator, self._width, self._warned = separator.encode(), width, False
        quoted = _QUOTED if quoted_cells else b"(?!)"  # which matches nothing
        mark = re.escape(separator.encode())
        start = rb"(?<![^%b\n])" % mark  # of a cell
        self._padded_starts = (b'%b "' % separator.encode(), b'\n "', b'  "')
        self._cell = re.compile(start + quoted)
        self._padded = re.compile(rb"%b *+(%b?)" % (start, _QUOTED))  # closed or not
        nothing = rb'[ \t%b]|\xc2\xa0|\xef\xbb\xbf|""(?!")' % mark  # a no-break space, a BOM
        self._empty_row = re.compile(rb"(?m)^(?:%b)++$|%b(%b)" % (nothing, start, quoted))
        self._strict = rf'\A(?:(?:"(?:[^"\n]|"")*"|[^"{separator}\n]*)[{separator}\n])*\z'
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
            if not self.mark or b'"' not in block.data or self._is_strict(block.data):
                yield block
                continue
            data = self._unpadded(block.data)
            end = self._well_quoted.match(data).end()  # type: ignore[union-attr]
            self._warn_of_swallowed_rows(Block(data[:end], block.line), path)
            if end == len(data):
                yield Block(data, block.line)
                continue
            open_line = Block(data, block.line).line_at(end)
            if self._cell.match(data, end) or len(data) - end > LONGEST_LINE:
                raise _unclosed(path, open_line)
            cut = self._row_start(data, end)
            yield Block(data[:cut], block.line)
            held = Block(data[cut:], block.line + data.count(b"\n", 0, cut))
        if held.data:
            raise _unclosed(path, open_line)

    def _warn_of_swallowed_rows(self, block: Block, path: str) -> None:
        """Two stray quotes make one valid cell of all the rows between them."""
        data = block.data
        for cell in () if self._warned else self._cell.finditer(data):
            if b"\n" not in cell[0]:
                continue
            start, end = data.rfind(b"\n", 0, cell.start()) + 1, data.find(b"\n", cell.end())
            lines = data[start : end if end >= 0 else None].split(b"\n")
            if all(line.count(self._separator) == self._width - 1 for line in lines if line):
                self._warned = True
                say(
                    f"Warning: {path}, line {block.line_at(start)}: a quoted cell makes one row of "
                    f"{len(lines):,} lines that each look like a row. {NO_QUOTES}"
                )
                return

    def _is_strict(self, data: bytes) -> bool:
        """Whether all quotes follow RFC 4180, each pair on one line. Arrow's matcher is quick."""
        return bool(pc.match_substring_regex(pa.scalar(data), self._strict).as_py())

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


def _unclosed(path: str, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: a quote opens a cell here and is never closed at a cell's end. "
        f'Close it, and write a quote inside a quoted cell as "". {NO_QUOTES}'
    )
