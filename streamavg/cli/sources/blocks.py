"""A text file as blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from streamavg.cli._messages import InputError

BLOCK = 2**21  # bytes
LONGEST_LINE = 16 * 2**20
TOO_LONG = "the line is over 16 MiB long, and a line should hold one sample"
FROM_PANDAS = '. From pandas, write JSON Lines with to_json(orient="records", lines=True)'


class Block(NamedTuple):
    data: bytes  # UTF-8, with every line ending in \n
    line: int  # the number of its first line
    lines: int

    @classmethod
    def of(cls, data: bytes, line: int) -> "Block":
        """From lines with any ends."""
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if data and not data.endswith(b"\n"):
            data += b"\n"
        return cls(data, line, int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))))

    def cut(self, count: int) -> Iterator["Block"]:
        """Into parts with about as many lines each."""
        ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")) + 1
        size, start = -(-self.lines // count), 0
        for first in range(0, self.lines, size):
            part = ends[first : first + size]
            yield Block(self.data[start : part[-1]], self.line + first, len(part))
            start = part[-1]

    def line_at(self, offset: int) -> int:
        return self.line + self.data.count(b"\n", 0, offset)


def read_pieces(file: IO[bytes], path: str, encoding: str) -> Iterator[bytes]:
    """The file in UTF-8, cut anywhere. What cannot be decoded stays invalid, for `read_blocks`."""
    if codecs.lookup(encoding).name == "utf-8":
        yield from iter(partial(file.read, BLOCK), b"")
        return
    with io.TextIOWrapper(file, encoding, "surrogateescape") as text:
        try:
            while piece := text.read(BLOCK):
                yield piece.encode(errors="surrogatepass")
        except UnicodeError:
            raise undecodable(path, encoding) from None


def read_blocks(pieces: Iterator[bytes], path: str, encoding: str) -> Iterator[Block]:
    line, rest = 1, b""
    while (piece := next(pieces, b"")) or rest:
        end = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1
        if len(rest) + (piece.find(b"\n") if end else len(piece)) > LONGEST_LINE:
            way = FROM_PANDAS if line == 1 and rest[0] in b"{[" else ""
            raise InputError(f"{path}, line {line}: {TOO_LONG}{way}")
        if piece and not end:
            rest += piece
            continue
        block, rest = Block.of(rest + memoryview(piece)[:end], line), piece[end:]
        if (at := first_undecodable(block.data)) >= 0:
            sign = "" if block.data[at] else " (it holds a NUL)"
            raise undecodable(f"{path}, line {block.line_at(at)}", encoding, sign)
        yield block
        line += block.lines


def first_undecodable(data: bytes) -> int:
    """The place of a byte that is no UTF-8 text, or -1. A NUL is a sign of UTF-16."""
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        return error.start
    return data.find(0)


def undecodable(place: str, encoding: str, sign: str = "") -> InputError:
    return InputError(
        f"{place}: this is not {encoding} text{sign}. Name the file's encoding with --encoding, "
        "such as cp1252 or utf-16. That applies to every file: if they differ, score each "
        "encoding's files apart with --save, then merge"
    )
