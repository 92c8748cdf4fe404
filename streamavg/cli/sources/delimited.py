"""CSV and TSV files. pyarrow parses several blocks at once, while earlier ones are counted."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import quoted
from streamavg.cli._messages import InputError
from streamavg.cli._options import ReadOptions
from streamavg.cli.sources.blocks import Block
from streamavg.cli.sources.cells import coded, encoded, whole
from streamavg.cli.sources.chunk import Chunk, in_threads
from streamavg.cli.sources.header import Header, Start
from streamavg.cli.sources.names import PADDING, Wanted, without_case
from streamavg.cli.sources.quotes import NO_QUOTES, Quotes, Rows, about_quotes

_LABELS = ("true", "pred", "baseline")  # their cells repeat, so each thread codes its own


def read_delimited(
    blocks: Iterator[Block], path: str, wanted: Sequence[Wanted], reading: ReadOptions
) -> Iterator[Chunk]:
    start = Start(next(blocks), path, not reading.no_quotes)
    header, rest = start.numbered(wanted) if reading.no_header else start.header(wanted)
    quotes = Quotes(header.separator, len(header.names), not reading.no_quotes)
    parser = _Parser(header, quotes, path, rest.line, not reading.no_header)
    rows = quotes.whole_rows(itertools.chain([rest], blocks), path)
    yield from filter(None, in_threads(parser.parse, rows))


class _Parser:
    """Parses blocks of whole rows. Empty rows and faults are looked for only on a sign of them."""

    def __init__(
        self, header: Header, quotes: Quotes, path: str, first_line: int, has_header: bool
    ) -> None:
        self._header, self._quotes, self._path, self._first_line = header, quotes, path, first_line
        self._names = {column: str(place) for column, place in header.places.items()}
        types = dict.fromkeys(self._names.values(), pa.string())
        self._convert = csv.ConvertOptions(
            check_utf8=False, column_types=types, include_columns=list(types)
        )
        # A truth and the model's output, whose cells tell an empty row or a repeated header.
        self._pair = list(header.places)[:2]
        self._titles = [without_case(header.names[header.places[one]]) for one in self._pair]
        self._has_header = has_header

    def parse(self, rows: Rows) -> Chunk | None:
        """The rows as a chunk, if there are any."""
        try:
            columns = self._columns(rows.block)
            plain = self._row_among(columns, [""]) is None
        except pa.ArrowInvalid:
            plain = False
        if not plain:
            rows = rows._replace(block=self._quotes.without_empty_rows(rows.block))
            if not rows.block.data.strip():
                return None
            columns = self._checked(rows)
        if not (size := len(columns[self._pair[0]])):
            return None
        block, decimal_comma = rows.block, self._header.separator == ";"
        lines = range(block.line, block.line + size) if size == block.lines else rows.lines()
        chunk = Chunk.of_file(columns, self._path, "line", lines, decimal_comma)
        if self._has_header and (row := self._row_among(columns, self._titles)) is not None:
            raise InputError(
                f"{chunk.origin.place(row)}: the header is repeated, as when files are joined "
                "with cat. Give the files themselves, all in one command"
            )
        self._refuse_swallowed_rows(rows, chunk)
        return chunk

    def _columns(
        self, block: Block, on_ragged: Callable[[csv.InvalidRow], str] | None = None
    ) -> dict[Wanted, pa.Array]:
        table = csv.read_csv(
            pa.py_buffer(block.data),
            csv.ReadOptions(
                use_threads=False,
                block_size=len(block.data) + 1,
                column_names=[str(i) for i in range(len(self._header.names))],
            ),
            csv.ParseOptions(
                delimiter=self._header.separator,
                quote_char=self._quotes.mark,
                newlines_in_values=True,
                invalid_row_handler=on_ragged,
            ),
            self._convert,
        )
        columns = {one: whole(table[name]) for one, name in self._names.items()}
        return columns | {one: encoded(columns[one]) for one in columns if one.option in _LABELS}

    def _checked(self, rows: Rows) -> dict[Wanted, pa.Array]:
        ragged = []

        def note(row: csv.InvalidRow) -> str:
            ragged.append(row)
            return "error"

        try:
            return self._columns(rows.block, note)
        except pa.ArrowInvalid as error:
            if not ragged:
                raise InputError(f"{self._path}: {error}") from None
            row, line = ragged[0], int(rows.lines()[ragged[0].number - 1])
            raise InputError(
                f"{self._path}, line {line}: the {'header' if self._has_header else 'first row'} "
                f"has {row.expected_columns} cells, but this row has {row.actual_columns}: "
                f"{quoted(row.text)}. {self._way_out(line, row)}"
            ) from None

    def _way_out(self, line: int, ragged: csv.InvalidRow) -> str:
        is_first = line == self._first_line and '\\"' not in ragged.text
        if is_first and ragged.actual_columns == ragged.expected_columns + 1:
            return (
                "If each row starts with its name, as from R's write.table, write the file with "
                "row.names=FALSE, or add a name to the header. Else quote a cell that holds the "
                "separator, such as a number with a decimal comma"
            )
        if not self._quotes.mark:
            return "Complete the row, or leave out --no-quotes if a quoted cell holds the separator"
        way = "Complete the row, or quote a cell that holds the separator"
        return f"{way}. {about_quotes(ragged.text)}" if '"' in ragged.text else way

    def _row_among(self, columns: dict[Wanted, pa.Array], texts: Collection[str]) -> int | None:
        """The first row in which both cells of the pair are among `texts`."""
        found: Array = np.ones(1, bool)
        for one in self._pair:
            if not (found := _among(columns[one], texts) & found).any():
                return None
        return int(found.argmax())

    def _refuse_swallowed_rows(self, rows: Rows, chunk: Chunk) -> None:
        """Prose may have as many commas as a row by chance, but not labels between them too."""
        separator, column, labels = self._header.separator, self._pair[0], set[object]()
        for line, lines in self._quotes.like_rows(rows):
            labels = labels or set(coded(chunk.columns[column]).values)
            cells = [text.decode().split(separator)[self._header.places[column]] for text in lines]
            is_most = len(lines) > max(chunk.size, 3)
            has_labels = sum(cell in labels or cell.replace(".", "").isdigit() for cell in cells)
            if len(lines) > 1 and (separator == "\t" or is_most or has_labels > 1):
                raise InputError(
                    f"{self._path}, line {line}: a quoted cell makes one row of {len(lines):,} "
                    f"lines that each look like a row. {NO_QUOTES}. If they are one cell, leave "
                    "that column out, or write Parquet or JSON Lines"
                )


def _among(column: pa.Array, texts: Collection[str]) -> Array:
    """Which rows hold one of `texts`, whatever its case and padding. For none, one False."""
    if pa.types.is_dictionary(column.type):
        found = coded(column).map(lambda cell: without_case(str(cell)) in texts)
        return found.rows(bool) if any(found.values) else np.zeros(1, bool)
    import pyarrow.compute as pc

    bare = pc.utf8_lower(pc.utf8_trim(column, PADDING))
    return np.asarray(pc.is_in(bare, pa.array(texts)).to_numpy(zero_copy_only=False))
