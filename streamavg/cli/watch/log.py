"""One file of a log, under whatever name it has now, and the place up to which it was counted."""

import hashlib
import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from streamavg.cli.sources.blocks import LONGEST_LINE
from streamavg.cli.watch.lines import BLOCK, Piece

PACKED = (".gz", ".bz2", ".zst", ".lz4")
_SAMPLE = 4096  # bytes of a file's start, and of what was counted last, by which it is known


@dataclass
class Place:
    """What a checkpoint keeps of a file. An inode is soon used again, so the digests decide."""

    inode: int
    modified: int = 0  # in nanoseconds
    size: int = 0
    offset: int = 0
    line: int = 1  # the number of the line at `offset`
    head_size: int = 0
    head: str = ""
    tail: str = ""
    is_done: bool = False  # whether it has been rotated, and counted to its end


class Found(NamedTuple):
    """A file as its folder lists it."""

    path: str
    inode: int
    modified: int
    size: int


class MovedError(Exception):
    """A file was renamed since it was listed."""


def open_found(found: Found) -> BinaryIO:
    """A compressed file is unpacked into a temporary one, in which one can seek."""
    try:
        file = open(found.path, "rb", buffering=0)  # noqa: SIM115
    except FileNotFoundError:
        raise MovedError from None
    if os.fstat(file.fileno()).st_ino != found.inode:
        file.close()
        raise MovedError
    if not found.path.endswith(PACKED):
        return file
    unpacked = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    try:
        with file, pa.input_stream(file, compression=pa.Codec.detect(found.path).name) as packed:
            shutil.copyfileobj(packed, unpacked, BLOCK)
    except OSError:
        unpacked.close()
        raise
    return unpacked


def _read(file: BinaryIO, start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest() if data else ""


class Log:
    """`peek` gives the lines at the place, and `consume` moves the place past them."""

    def __init__(self, place: Place) -> None:
        self.place, self.path = place, ""
        self.file: BinaryIO | None = None
        self.rest = 0  # the size of a last line that is not whole
        self.active_at = time.monotonic()
        self._tail = b""

    def attach(self, found: Found, file: BinaryIO) -> None:
        """Go on in this file. A copy may end before the place, if the log grew as it was made."""
        self.close()
        place, self.file, self.path, self.rest = self.place, file, found.path, 0
        place.inode, place.modified, place.size = found.inode, found.modified, found.size
        place.is_done = False
        place.offset = min(place.offset, os.fstat(file.fileno()).st_size)
        self._note_head(_read(file, 0, _SAMPLE))
        self._note_tail(self._read_tail(file))

    def close(self) -> None:
        if self.file is not None:
            self.file.close()
            self.file = None

    def is_unlinked(self) -> bool:
        return self.file is not None and not os.fstat(self.file.fileno()).st_nlink

    # Knowing the file

    def is_in(self, file: BinaryIO) -> bool:
        """Whether `file` holds what was counted here."""
        return self._has_head(_read(file, 0, _SAMPLE)) and (
            _digest(self._read_tail(file)) == self.place.tail
        )

    def is_cut_copy(self, file: BinaryIO) -> bool:
        """Whether `file` starts like this log, and ends before its place."""
        is_short = os.fstat(file.fileno()).st_size < self.place.offset
        return is_short and self._has_head(_read(file, 0, _SAMPLE))

    def starts_like(self, file: BinaryIO) -> bool:
        """Whether `file` may be a copy of this open log, made now or earlier."""
        assert self.file is not None
        return _read(self.file, 0, _SAMPLE).startswith(_read(file, 0, _SAMPLE))

    def check(self) -> bool:
        """Whether the open file is still this log. One that was truncated is closed."""
        if self.file is not None:
            head = _read(self.file, 0, _SAMPLE)
            if self._has_head(head) and self._read_tail(self.file) == self._tail:
                self._note_head(head)
                return True
            self.close()
        return False

    def _has_head(self, head: bytes) -> bool:
        return _digest(head[: self.place.head_size]) == self.place.head

    def _read_tail(self, file: BinaryIO) -> bytes:
        size = min(self.place.offset, _SAMPLE)
        return _read(file, self.place.offset - size, size)

    def _note_head(self, head: bytes) -> None:
        self.place.head_size, self.place.head = len(head), _digest(head)

    def _note_tail(self, data: bytes) -> None:
        self._tail = data[-_SAMPLE:]
        self.place.tail = _digest(self._tail)

    # Reading

    def peek(self) -> Piece | None:
        """The next whole lines. None at the end, and if the file was truncated, which closes it."""
        if self.file is None:
            return None
        unread = os.fstat(self.file.fileno()).st_size - self.place.offset
        piece = None if unread == self.rest else self._next_lines(self.file)
        if not self.check() or piece is None:  # after the read, which a truncation may overtake
            return None
        self.active_at, self.rest, self.place.is_done = time.monotonic(), 0, False
        return piece

    def _next_lines(self, file: BinaryIO) -> Piece | None:
        data, skipped, is_long = _read(file, self.place.offset, BLOCK), 0, False
        while True:
            size, data = len(data), data.lstrip(b"\0")  # as a writer leaves after a truncation
            skipped += size - len(data)
            first = data.find(b"\n")
            is_long |= (len(data) if first < 0 else first) > LONGEST_LINE
            if first >= 0 or not (more := file.read(BLOCK)):
                break
            data, skipped = (more, skipped + len(data)) if is_long else (data + more, skipped)
        if is_long and first >= 0:
            return Piece(b"\n", self.path, self.place.line, skipped + first, is_long)
        if end := data.rfind(b"\n") + 1 or len(data) * (not is_long and _is_whole(data)):
            return Piece(data[:end], self.path, self.place.line, skipped)
        self.rest = skipped + len(data)
        return None

    def consume(self, piece: Piece) -> None:
        """Move past what `peek` gave, or past the first lines of that."""
        self.place.offset += piece.skipped + len(piece.data)
        self.place.line += piece.data.count(b"\n")
        if piece.skipped and self.file is not None:
            self._note_tail(self._read_tail(self.file))
        else:
            self._note_tail(self._tail + piece.data[-_SAMPLE:])


def _is_whole(line: bytes) -> bool:
    """Whether a last line lacks only its line break. No object is the start of another."""
    with suppress(ValueError, RecursionError):
        return line.rstrip().endswith(b"}") and bool(json.loads(line))
    return False
