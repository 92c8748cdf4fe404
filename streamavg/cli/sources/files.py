"""Opening a prediction file, whatever its format."""

import codecs
import itertools
import os
import re
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from io import BufferedReader
from typing import cast

import pyarrow as pa

from streamavg.cli._messages import InputError, file_errors
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import starts_like_state
from streamavg.cli.sources.blocks import read_blocks, read_pieces
from streamavg.cli.sources.chunk import Chunk
from streamavg.cli.sources.conll import read_conll
from streamavg.cli.sources.delimited import read_delimited
from streamavg.cli.sources.json_array import ARRAY_OF_OBJECTS, read_json_array
from streamavg.cli.sources.names import Wanted

_CODECS = ("gzip", "bz2", "zstd", "lz4", "brotli")
_FIRST_BYTES = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9](1AY&|\x17rE8))|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<lz4>\x04\x22\x4d\x18)|(?P<parquet>PAR1[\x00-\x08\x0e-\x1f])"
    rb"|(?P<workbook>PK\x03\x04|\xd0\xcf\x11\xe0)|(?P<xz>\xfd7zXZ)|(?P<numpy>\x93NUMPY)"
    rb"|(?P<Arrow>ARROW1\0)"
)


def read_chunks(
    path: str, wanted: Sequence[Wanted], reading: ReadOptions, advance: Callable[[float], None]
) -> Generator[Chunk, None, None]:
    """The file's rows. `advance` hears what part of the file has been read."""
    standard = nullcontext(cast(BufferedReader, sys.stdin and sys.stdin.buffer))
    with file_errors(path), standard if path == "-" else open(path, "rb") as file:
        start = _FIRST_BYTES.match(file.peek(8))
        kind = start.lastgroup if start else "brotli" if path.endswith(".br") else None
        size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        if kind == "parquet":
            from streamavg.cli.sources.parquet import read_parquet

            yield from read_parquet(file, path, wanted, advance)
            return
        if kind == "workbook":
            from streamavg.cli.sources.workbook import read_sheet

            pieces, reading = read_sheet(file, path), replace(reading, no_quotes=False)
        elif kind in _CODECS:
            pieces = _decompressed(file, path, str(kind), reading.encoding)
        elif kind is None:
            pieces = read_pieces(file, path, reading.encoding)
        else:
            raise InputError(
                f"{path}: {kind} files are not read. Give Parquet, .xlsx, or CSV, TSV or JSON "
                f"Lines, plain or in {', '.join(_CODECS)}"
            )
        for chunk in _text_chunks(pieces, path, wanted, reading):
            yield chunk
            advance(1 if file.closed else size and file.tell() / size)


def _decompressed(file: BufferedReader, path: str, codec: str, encoding: str) -> Iterator[bytes]:
    try:
        yield from read_pieces(pa.CompressedInputStream(file, codec), path, encoding)
    except OSError as error:
        raise InputError(f"{path}: this {codec} file is cut short or corrupt: {error}") from None


def _text_chunks(
    pieces: Iterator[bytes], path: str, wanted: Sequence[Wanted], reading: ReadOptions
) -> Iterator[Chunk]:
    start = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
    pieces = filter(None, itertools.chain([start], pieces))
    if starts_like_state(start):
        raise InputError(f"{path}: this is a saved state: give it to streamavg report or merge")
    if ARRAY_OF_OBJECTS.match(start):
        return read_json_array(pieces, path, wanted, reading.encoding)
    blocks = read_blocks(pieces, path, reading.encoding)
    first = next((block for block in blocks if not block.data.isspace()), None)
    if first is None:
        raise InputError(f"{path}: the file is empty: leave it out")
    blocks = itertools.chain([first], blocks)
    if reading.conll:
        return read_conll(blocks, path, wanted)
    if (not reading.no_header and _is_json(path, first.data.lstrip())) or start.startswith(b'{"'):
        from streamavg.cli.sources.json_lines import read_json_lines

        return read_json_lines(blocks, path, wanted)
    return read_delimited(blocks, path, wanted, reading)


def _is_json(path: str, start: bytes) -> bool:
    suffixes = os.path.basename(path).lower().split(".")[1:][-2:]
    if {"csv", "tsv"}.isdisjoint(suffixes):
        return start.startswith(b"{") or not {"json", "jsonl", "ndjson"}.isdisjoint(suffixes)
    return start.startswith(b'{"')
