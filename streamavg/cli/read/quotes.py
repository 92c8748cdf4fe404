"""Quoted cells in CSV. pyarrow lets a stray quote swallow rows, so quotes are checked first."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from streamavg.cli._messages import InputError
from streamavg.cli.read.blocks import Block
from streamavg.cli.read.records import LONGEST_LINE

_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'


class Quotes:
    """Finds the quoted cells of a file with this separator."""

    def __init__(self, separator: str) -> None:
        mark = re.escape(separator.encode())
        start = rb"(?<![^%b\n])" % mark  # of a cell
        self._padded_starts = (b'%b "' % separator.encode(), b'\n "', b'  "')
        self._cell = re.compile(start + _QUOTED)
        self._padded = re.compile(rb"%b *+(%b?)" % (start, _QUOTED))  # closed or not
        nothing = rb'[ \t%b]|\xc2\xa0|\xef\xbb\xbf|""(?!")' % mark  # a no-break space, a BOM
        self._empty_row = re.compile(rb"(?m)^(?:%b)++$|%b(%b)" % (nothing, start, _QUOTED))
        self._strict = rf'\A(?:(?:"(?:[^"]|"")*"|[^"{separator}\n]*)[{separator}\n])*\z'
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
            if b'"' not in block.data or self._is_strict(block.data):
                yield block
                continue
            data = self._unpadded(block.data)
            end = self._well_quoted.match(data).end()  # type: ignore[union-attr]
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

    def _is_strict(self, data: bytes) -> bool:
        """Whether all quotes follow RFC 4180. Arrow's matcher is quick, but gives no place."""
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
        'Close it, and write a quote inside a quoted cell as ""'
    )
