"""JSON Lines, and one JSON array of objects. Python reads them, as a key's type may change."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from streamavg.cli._messages import InputError
from streamavg.cli.read.blocks import Block
from streamavg.cli.read.chunk import Chunk, numbered
from streamavg.cli.read.names import Wanted
from streamavg.cli.read.records import DECODER, FROM_PANDAS, Records

_ITEMS = 2**14  # in a chunk
_GAP = re.compile(r"\s*([\[,\]]?)\s*")  # before, between and after an array's items


def read_json_lines(
    blocks: Iterator[Block], path: str, wanted: Sequence[Wanted]
) -> Iterator[Chunk]:
    records = Records(wanted)
    for block in blocks:
        lines, read = records.split(block.data.decode())
        rows: list[tuple[object, ...] | None] = []
        try:
            rows.extend(map(read, lines))
        except ValueError as error:
            line = block.line + len(rows)
            one_document = line == 1 and (len(lines) == 1 or lines[0] in ("{", "["))
            way = FROM_PANDAS if one_document else ""
            raise InputError(f"{path}, line {line}: {error}{way}") from None
        if samples := [row for row in rows if row]:
            yield _chunk(records, samples, partial(_line, block.line, list(map(bool, rows))))


def read_json_array(
    blocks: Iterator[Block], path: str, wanted: Sequence[Wanted]
) -> Iterator[Chunk]:
    """The first block holds the whole array. Its objects are decoded one at a time."""
    records, done, samples = Records(wanted), 0, []
    try:
        for item in _items(next(blocks).data.decode()):
            samples.append(records.values(item))
            if len(samples) == _ITEMS:
                yield _chunk(records, samples, partial(numbered, "object", done))
                done, samples = done + _ITEMS, []
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: this JSON array is cut short or corrupt: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}, {numbered('object', done, len(samples))}: {error}") from None
    if samples:
        yield _chunk(records, samples, partial(numbered, "object", done))


def _items(text: str) -> Iterator[Any]:
    gap: Any = _GAP.match(text)
    while gap[1] == "," or gap.start() == 0:
        item, end = DECODER.raw_decode(text, gap.end())
        yield item
        gap = _GAP.match(text, end)
    if gap[1] != "]" or gap.end() < len(text):
        raise json.JSONDecodeError("Expecting ',' or the end of the file's one array", text, end)


def _chunk(records: Records, samples: list[Any], place: Callable[[int], str]) -> Chunk:
    columns = {column: [row[i] for row in samples] for i, column in enumerate(records.columns)}
    return Chunk(columns, place)


def _line(first: int, filled: list[bool], sample: int) -> str:
    return f"line {[line for line, is_row in enumerate(filled, first) if is_row][sample]}"
