"""The columns of a CSV file: those of the first line that holds the wanted names, or 1, 2, 3."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streamavg._inputs.labels import quoted
from streamavg.cli._messages import InputError
from streamavg.cli.sources.blocks import Block
from streamavg.cli.sources.names import SIDES, Wanted, find_columns, matches, only_column

_SEPARATORS = ",\t;|"
_WHOLE_LINE = "\x1f"  # the separator of a file with one column
_SEARCHED_LINES = 200
_NUMBER = re.compile(r"[-+]?[0-9.][0-9.,]*(e[-+]?[0-9]+)?|true|false", re.I)
_NO_NAME = re.compile(rf"{_NUMBER.pattern}|n/?a|nan|null|none|\W*", re.I)
_USUAL_NAME = re.compile(
    r"(^|[\W_])(y|label|target|class|category|gold|truth|pred|predicted|prediction)s?$", re.I
)


class Header(NamedTuple):
    separator: str
    names: list[str]
    places: dict[Wanted, int]


class _Line(NamedTuple):
    """A row as one separator splits it. `start` and `end` count lines within the block."""

    start: int
    end: int
    separator: str
    cells: list[str]


class Start:
    """The first lines of a file."""

    def __init__(self, block: Block, path: str, quoted_cells: bool) -> None:
        self._block, self._path, self._quoted = block, path, quoted_cells
        lines = block.data.split(b"\n", _SEARCHED_LINES)[:-1]
        self._lines = [f"{line.decode()}\n" for line in lines]

    def header(self, wanted: Sequence[Wanted]) -> tuple[Header, Block]:
        """The header, and the rest of the block."""
        needed = [one for one in wanted if not one.optional]
        best, best_score = _Line(0, 1, ",", []), (0, False)
        for line in self._candidates():
            found = sum(bool(matches(line.cells, one)) for one in needed)
            score = found, sum(map(bool, line.cells)) > 1
            if score > best_score or not any(best.cells):
                best, best_score = line, score
            if found == len(needed):
                break
        if not any(best_score) and (only := only_column(wanted)) and self._is_name(best):
            places = {only: 0}
        else:
            places = self._find(best, wanted, self._way_to_names(wanted, best_score[0]))
        self._refuse_rows_above(best, places)
        separator = best.separator if best.cells[1:] else _WHOLE_LINE
        size = len("".join(self._lines[: best.end]).encode())
        rest = Block.of(self._block.data[size:], self._block.line + best.end)
        return Header(separator, best.cells, places), rest

    def numbered(self, wanted: Sequence[Wanted]) -> tuple[Header, Block]:
        """For `--no-header`. The separator is one that splits most lines alike."""
        rows = list(self._rows(_WHOLE_LINE))
        share = 0.95 if only_column(wanted) else 0.5  # a label on its own line may hold a comma
        for separator in "\t;,|":
            split = list(self._rows(separator))
            widths = [len(row.cells) for row in split] or [0]
            usual = max(widths, key=widths.count)
            if usual > 1 and widths.count(usual) > share * len(widths):
                rows = split
                if widths[0] != usual:
                    reason = f"most lines have {usual} cells, but this has {widths[0]}"
                    raise self._refusal(split[0], f"{reason}: if it is a title, remove it")
                break
        first = rows[0] if rows else _Line(0, 1, _WHOLE_LINE, [""])
        names = [str(i + 1) for i in range(len(first.cells))]
        only = None if names[1:] else only_column(wanted)
        way = ". Under --no-header the columns are called 1, 2 and so on"
        places = {only: 0} if only else self._find(first._replace(cells=names), wanted, way)
        for column, i in places.items():
            name, below = first.cells[i], [row.cells[i] for row in rows[1:] if row.cells[i:]]
            is_usual = column.option in SIDES and name.lower() in ("y_true", "y_pred", "label")
            if _heads_numbers(name, below) or (is_usual and name not in below):
                raise self._refusal(
                    first, f"{quoted(name)} looks like a column's name: leave out --no-header"
                )
        return Header(first.separator, names, places), self._block

    def _find(self, line: _Line, wanted: Sequence[Wanted], way: str) -> dict[Wanted, int]:
        try:
            return find_columns(line.cells, wanted)
        except ValueError as error:
            raise self._refusal(line, f"{error}{way}") from None

    def _way_to_names(self, wanted: Sequence[Wanted], found: int) -> str:
        words = self._lines[0].split()
        if all(matches(words, one) or one.optional for one in wanted):
            return ". Spaces do not separate cells: use commas or tabs, as R's write.csv does"
        if any("*" in one.name and not one.is_pattern for one in wanted):
            return (
                ". A name is a pattern only in --score, or in --true and --pred with --multilabel"
            )
        if found:
            return ""
        if any(re.search(r"\s[BIES]-\S+\s*$", line) for line in self._lines):
            return ". If each line is a token with its tags, use --entities --conll"
        return ". If the file has no header, use --no-header"

    def _is_name(self, line: _Line) -> bool:
        """Whether the first cell of a file's only column is plainly no label."""
        name = "".join(line.cells)
        below = [row.cells[0] for row in self._rows(_WHOLE_LINE, line.end)]
        return _heads_numbers(name, below) or bool(_USUAL_NAME.search(name) and name not in below)

    def _refuse_rows_above(self, header: _Line, places: dict[Wanted, int]) -> None:
        """A title may have as many cells as a row, but then a gap or a # usually sets it apart."""
        if not header.start:
            return
        rows = [row for row in self._rows(header.separator) if len(row.cells) == len(header.cells)]
        first = next(iter(places.values()))
        values = {row.cells[first] for row in rows if row.start >= header.end}
        touches = any(row.end == header.start for row in rows)
        for row in rows:
            cell = row.cells[first]
            is_full = all(row.cells[i] for i in places.values()) and row.cells[0][:1] != "#"
            is_like = cell in values or _NUMBER.fullmatch(cell) or (touches and header.cells[1:])
            if row.start < header.start and is_full and is_like:
                raise self._refusal(
                    row,
                    f"this looks like a row, but the header is on line "
                    f"{self._block.line + header.start}. Move the header to the top or, if this "
                    "is a title, start it with #",
                )

    def _refusal(self, line: _Line, reason: str) -> InputError:
        return InputError(f"{self._path}, line {self._block.line + line.start}: {reason}")

    def _candidates(self) -> Iterator[_Line]:
        """Each line as each separator would split it."""
        for start in range(len(self._lines)):
            for separator in _SEPARATORS:
                if line := self._split(start, separator):
                    first = [cell.removeprefix("# ") for cell in line.cells[:1]]  # numpy's savetxt
                    yield line._replace(cells=first + line.cells[1:])

    def _rows(self, separator: str, start: int = 0) -> Iterator[_Line]:
        """The rows that are not empty."""
        while start < len(self._lines):
            line = self._split(start, separator)
            start = line.end if line else start + 1
            if line and any(cell.strip(_SEPARATORS) for cell in line.cells):
                yield line

    def _split(self, start: int, separator: str) -> _Line | None:
        rows = csv.reader(
            self._lines[start:],
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if self._quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
        )
        try:
            cells = [cell.strip() for cell in next(rows)]
        except csv.Error:  # a cell longer than any name
            return None
        is_closed = start + rows.line_num < len(self._lines) or rows.line_num == 1
        return _Line(start, start + rows.line_num, separator, cells) if is_closed else None


def _heads_numbers(name: str, below: list[str]) -> bool:
    return bool(below) and not _NO_NAME.fullmatch(name) and all(map(_NUMBER.fullmatch, below))
