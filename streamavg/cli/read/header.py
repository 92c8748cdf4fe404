"""The header of a CSV file: the first line that holds the wanted names."""

import csv
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from streamavg.cli._messages import InputError, say
from streamavg.cli.read.blocks import Block
from streamavg.cli.read.names import Wanted, find_columns, matches

_SEPARATORS = ",\t;|"
_SEARCHED_LINES = 200


class Header(NamedTuple):
    separator: str
    names: list[str]
    places: dict[Wanted, int]


class _Line(NamedTuple):
    """A row that may be the header. `start` and `end` count lines within the block."""

    start: int
    end: int
    separator: str
    cells: list[str]


def find_header(
    block: Block, path: str, wanted: Sequence[Wanted], quoted_cells: bool
) -> tuple[Header, Block]:
    """The header in a file's first block, and the rest of that block."""
    lines = [f"{line}\n" for line in block.data.decode().split("\n", _SEARCHED_LINES)[:-1]]
    seen, best, best_score = [], _Line(0, 1, ",", []), (0, False)
    for line in _candidates(lines, csv.QUOTE_MINIMAL if quoted_cells else csv.QUOTE_NONE):
        found = sum(bool(matches(line.cells, one)) for one in wanted)
        score = found, sum(map(bool, line.cells)) > 1
        if score > best_score or not any(best.cells):
            best, best_score = line, score
        if found == len(wanted):
            break
        seen.append(line)
    try:
        places = find_columns(best.cells, wanted)
    except ValueError as error:
        way = "" if best_score[0] else ". If the file has no header, add a line of column names"
        if any("*" in one.name and not one.is_pattern for one in wanted):
            way = ". A name is a pattern only in --score, or in --true and --pred with --multilabel"
        if all(matches(lines[0].split(), one) for one in wanted):
            way = ". Spaces do not separate cells: use commas or tabs, as R's write.csv does"
        raise InputError(f"{path}, line {block.line + best.start}: {error}{way}") from None
    like_rows = sum(
        (line.separator, len(line.cells)) == (best.separator, len(best.cells))
        and all(line.cells[place] for place in places.values())
        for line in seen
    )
    if like_rows:
        say(
            f"Warning: {path}: the header is on line {block.line + best.start}, and lines above it "
            f"that look like rows ({like_rows}) are not counted"
        )
    size = len("".join(lines[: best.end]).encode())
    rest = Block(block.data[size:], block.line + best.end)
    return Header(best.separator, best.cells, places), rest


def _candidates(lines: list[str], quoting: Any) -> Iterator[_Line]:
    """Each line as each separator would split it."""
    for start in range(len(lines)):
        first = lines[start].removeprefix("# ")  # as numpy.savetxt marks its header
        for separator in _SEPARATORS:
            rows = csv.reader(
                [first, *lines[start + 1 :]],
                delimiter=separator,
                quoting=quoting,
                skipinitialspace=True,
            )
            try:
                cells = [cell.strip() for cell in next(rows)]
            except csv.Error:  # a cell longer than any name
                continue
            if start + rows.line_num < len(lines) or rows.line_num == 1:  # or a quote is left open
                yield _Line(start, start + rows.line_num, separator, cells)
