"""CSV and TSV files. pyarrow parses several blocks at once, while earlier ones are counted."""

import itertools
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from streamavg._inputs.labels import quoted
from streamavg.cli._messages import InputError
from streamavg.cli.read.blocks import Block
from streamavg.cli.read.chunk import Chunk, decoded
from streamavg.cli.read.header import Header, find_header
from streamavg.cli.read.names import LABEL_OPTIONS, PADDING, Wanted, without_case
from streamavg.cli.read.quotes import NO_QUOTES, Quotes

_THREADS = min(os.cpu_count() or 1, 4)


def read_delimited(
    blocks: Iterator[Block], path: str, wanted: Sequence[Wanted], quoted_cells: bool
) -> Iterator[Chunk]:
    header, rest = find_header(next(blocks), path, wanted, quoted_cells)
    quotes = Quotes(header.separator, len(header.names), quoted_cells)
    parse = _Parser(header, quotes, path, rest.line).parse
    waiting: deque[Future[list[Chunk]]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for block in quotes.whole_rows(itertools.chain([rest], blocks), path):
            waiting.append(pool.submit(parse, block))
            if len(waiting) > _THREADS:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()


class _Parser:
    """Parses blocks of whole rows. Empty rows and faults are looked for only on a sign of them."""

    def __init__(self, header: Header, quotes: Quotes, path: str, first_line: int) -> None:
        self._first_line = first_line
        self._header, self._quotes, self._path = header, quotes, path
        self._names = {column: str(place) for column, place in header.places.items()}
        labels = {name for column, name in self._names.items() if column.option in LABEL_OPTIONS}
        coded = pa.dictionary(pa.int32(), pa.string())
        types = {name: coded if name in labels else pa.string() for name in self._names.values()}
        self._convert = csv.ConvertOptions(
            check_utf8=False, column_types=types, include_columns=list(types)
        )
        # A truth and the model's output, whose names tell a repeated header.
        self._pair = [
            next(column for column in header.places if column.option in options)
            for options in (["true"], ["pred", "score"])
        ]
        self._titles = [without_case(header.names[header.places[one]]) for one in self._pair]

    def parse(self, block: Block) -> list[Chunk]:
        """The block's rows as one chunk, or as none if it has no rows."""
        try:
            columns = self._columns(block)
            plain = not _among(columns[self._pair[0]].dictionary, ["", *self._titles]).true_count
        except pa.ArrowInvalid:
            plain = False
        if not plain:
            block = self._quotes.without_empty_rows(block)
            if not block.data.strip():
                return []
            columns = self._checked(block)
        if not len(columns[self._pair[0]]):
            return []
        decimal_comma = self._header.separator == ";"
        return [Chunk(columns, lambda row: self._place(block, row), decimal_comma)]

    def _place(self, block: Block, row: int) -> str:
        return f"line {self._quotes.line_of(block, row)}"

    def _columns(self, block: Block, on_ragged: Any = None) -> dict[Wanted, Any]:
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
        return {one: table[name].combine_chunks() for one, name in self._names.items()}

    def _checked(self, block: Block) -> dict[Wanted, Any]:
        ragged = []

        def note(row: Any) -> str:
            ragged.append(row)
            return "error"

        try:
            columns = self._columns(block, note)
        except pa.ArrowInvalid as error:
            if not ragged:
                raise InputError(f"{self._path}: {error}") from None
            row = ragged[0]
            raise InputError(
                f"{self._path}, {self._place(block, row.number - 1)}: the header has "
                f"{row.expected_columns} cells, but this row has {row.actual_columns}: "
                f"{quoted(row.text)}. {self._way_out(block, row)}"
            ) from None
        self._refuse_second_header(block, *(columns[one] for one in self._pair))
        return columns

    def _way_out(self, block: Block, ragged: Any) -> str:
        is_first = (block.line, ragged.number) == (self._first_line, 1)
        if is_first and ragged.actual_columns == ragged.expected_columns + 1:
            return (
                "If each row starts with its name, as from R's write.table, write the file with "
                "row.names=FALSE, or add a name to the header. Else quote a cell that holds the "
                "separator, such as a number with a decimal comma"
            )
        if not self._quotes.mark:
            return "Complete the row, or leave out --no-quotes if a quoted cell holds the separator"
        way = "Complete the row, or quote a cell that holds the separator"
        return f"{way}. {NO_QUOTES}" if '"' in ragged.text else way

    def _refuse_second_header(self, block: Block, true: Any, pred: Any) -> None:
        again = np.zeros(len(true), bool)
        for first, second in (self._titles, self._titles[::-1]):
            again |= _holds(true, first) & _holds(pred, second)
        if again.any():
            raise InputError(
                f"{self._path}, {self._place(block, int(again.argmax()))}: the header is repeated, "
                "as when files are joined with cat. Give the files themselves, all in one command"
            )


def _among(texts: Any, names: list[str]) -> Any:
    return pc.is_in(pc.utf8_lower(pc.utf8_trim(texts, PADDING)), pa.array(names))


def _holds(column: Any, name: str) -> Any:
    return _among(decoded(column), [name]).to_numpy(zero_copy_only=False)
