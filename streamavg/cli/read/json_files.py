"""JSON Lines files. Python reads them, as a key's type may change from line to line."""

from collections.abc import Iterator
from functools import partial

from streamavg.cli._messages import InputError
from streamavg.cli.read.blocks import Block
from streamavg.cli.read.chunk import Chunk
from streamavg.cli.read.records import FROM_PANDAS, Records


def read_json_lines(blocks: Iterator[Block], path: str, wanted: dict[str, str]) -> Iterator[Chunk]:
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
            columns = {role: [row[i] for row in samples] for i, role in enumerate(wanted)}
            yield Chunk(columns, partial(_place, block.line, rows))


def _place(first: int, rows: list[tuple[object, ...] | None], sample: int) -> str:
    return f"line {[line for line, row in enumerate(rows, first) if row][sample]}"
