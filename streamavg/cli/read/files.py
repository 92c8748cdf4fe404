"""Opening a prediction file, whatever its format."""

import gzip
import io
import itertools
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from streamavg.cli._messages import InputError, file_errors
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import starts_like_state
from streamavg.cli.read.blocks import ARRAY_OF_OBJECTS, BLOCK, read_blocks
from streamavg.cli.read.chunk import Chunk
from streamavg.cli.read.delimited import read_delimited
from streamavg.cli.read.json_files import read_json_array, read_json_lines

_GZIP_CHECKED = 64 * BLOCK
_UNREADABLE = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"\x93NUMPY": "a numpy array",
    b"ARROW1": "an Arrow file",
}


@contextmanager
def open_chunks(
    path: str, reading: ReadOptions, advance: Callable[[float], None]
) -> Iterator[Iterator[Chunk]]:
    """The file's rows. `advance` hears what part of the file has been read."""
    standard: Any = nullcontext(sys.stdin and sys.stdin.buffer)
    with file_errors(path), standard if path == "-" else open(path, "rb") as file:
        start = file.peek(8)
        for magic, kind in _UNREADABLE.items():
            if start.startswith(magic):
                raise InputError(
                    f"{path}: this is {kind}. Give CSV, TSV or JSON Lines (plain or gzipped), "
                    "or Parquet"
                )
        if start.startswith(b"PAR1"):
            from streamavg.cli.read.parquet import read_parquet

            yield read_parquet(file, path, reading.columns, advance)
            return
        size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        with _unzipped(file, path) if start.startswith(b"\x1f\x8b") else nullcontext(file) as text:
            yield _text_chunks(text, path, reading, lambda: advance(size and file.tell() / size))


@contextmanager
def _unzipped(file: io.BufferedReader, path: str) -> Iterator[Any]:
    try:
        with gzip.GzipFile(fileobj=file) as unzipped:
            try:
                yield unzipped
            except InputError:
                # Damage shows as a bad row before it shows in the checksum at the end.
                unzipped.seek(_GZIP_CHECKED, os.SEEK_CUR)
                raise
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: this gzip file is cut short or corrupt: {error}") from None


def _text_chunks(
    file: Any, path: str, reading: ReadOptions, advance: Callable[[], None]
) -> Iterator[Chunk]:
    blocks = read_blocks(file, path, reading.encoding)
    first = next((block for block in blocks if block.data.strip()), None)
    if first is None:
        raise InputError(f"{path}: the file is empty: leave it out")
    if starts_like_state(first.data):
        raise InputError(f"{path}: this is a saved state: give it to streamavg report or merge")
    if first.line == 1 and ARRAY_OF_OBJECTS.match(first.data):
        read = read_json_array
    elif _is_json(path, first.data.lstrip()):
        read = read_json_lines
    else:
        read = partial(read_delimited, quoted_cells=not reading.no_quotes)
    for chunk in read(itertools.chain([first], blocks), path, reading.columns):
        yield chunk
        advance()


def _is_json(path: str, start: bytes) -> bool:
    suffix = os.path.splitext(path.lower().removesuffix(".gz"))[1]
    named = suffix in (".json", ".jsonl", ".ndjson")
    return named or start.startswith(b'{"' if suffix in (".csv", ".tsv") else b"{")
