"""Whole lines, as they are read and as they are counted."""

from collections.abc import Callable
from typing import NamedTuple

BLOCK = 2**21  # bytes that are read at a time


class Piece(NamedTuple):
    """Lines of one file, or of standard input, which has no path."""

    data: bytes
    path: str
    line: int  # the number of the first
    skipped: int = 0  # bytes before them that hold no sample
    is_long: bool = False  # whether the first was too long, and is left empty

    def place(self, number: int) -> str:
        """Of one of these lines, which count from 1."""
        line = f"line {self.line + number - 1}"
        return f"{self.path}, {line}" if self.path else line


class Lines(NamedTuple):
    """Lines that may come from several files."""

    data: bytes
    place: Callable[[int], str]  # of a line, by its number among these
    is_long: bool = False
    is_backlog: bool = False  # whether more are likely to be waiting

    @classmethod
    def of(cls, piece: Piece) -> "Lines":
        return cls(piece.data, piece.place, piece.is_long, len(piece.data) > BLOCK // 2)
