"""One JSON array of objects, decoded an object at a time."""

import codecs
import json
import re
from collections.abc import Iterator, Sequence

from streamavg.cli._messages import InputError
from streamavg.cli.sources.blocks import LONGEST_LINE, undecodable
from streamavg.cli.sources.chunk import Chunk
from streamavg.cli.sources.names import Wanted
from streamavg.cli.sources.records import DECODER, Records

ARRAY_OF_OBJECTS = re.compile(rb"\s*\[\s*\{")
_NEXT = re.compile(r"\s*([,\]])\s*")  # after an item


def read_json_array(
    pieces: Iterator[bytes], path: str, wanted: Sequence[Wanted], encoding: str
) -> Iterator[Chunk]:
    records, done, rows = Records(wanted), 0, list[dict[Wanted, object]]()
    try:
        for items in _items(codecs.iterdecode(pieces, "utf-8")):
            rows.extend(map(records.values, items))
            if rows:
                columns = {one: [row.get(one) for row in rows] for one in records.columns}
                numbers = range(done + 1, done + len(rows) + 1)
                yield Chunk.of_file(dict(columns), path, "object", numbers)
                done, rows = numbers[-1], []
    except UnicodeError:
        raise undecodable(path, encoding) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}, object {done + len(rows) + 1}: {error}") from None


def _items(pieces: Iterator[str]) -> Iterator[list[object]]:
    """The items that each piece completes."""
    text, is_closed, fault = next(pieces).lstrip()[1:], False, "it has no end"
    while True:
        text, at, items = text.lstrip(), 0, []
        try:
            while not is_closed:
                item, end = DECODER.raw_decode(text, at)
                if (gap := _NEXT.match(text, end)) is None:
                    break
                items.append(item)
                at, is_closed = gap.end(), gap[1] == "]"
        except json.JSONDecodeError as error:
            fault = error.msg.removesuffix(" at")
        yield items
        if is_closed and text[at:]:
            raise ValueError("this comes after the end of the file's one array")
        if len(text) - at > LONGEST_LINE:
            raise ValueError(f"it is over 16 MiB long, or corrupt ({fault}). Keep it to one sample")
        if (piece := next(pieces, None)) is None:
            if is_closed:
                return
            raise ValueError(f"this JSON array is cut short or corrupt ({fault})")
        text = text[at:] + piece
