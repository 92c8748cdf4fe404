"""The first sheet of a workbook, as the CSV that a spreadsheet would save."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, CellError

from streamavg.cli._messages import InputError

_ROWS = 2**14  # in a piece


def read_sheet(file: IO[bytes], path: str) -> Iterator[bytes]:
    """A line for each row, from the sheet's first, so that a line's number is the row's."""
    try:
        sheet = CalamineWorkbook.from_filelike(file).get_sheet_by_index(0, load_merged_cells=False)
    except CalamineError as error:
        raise InputError(
            f"{path}: this is no workbook that can be read ({error}). If it is a zip archive, "
            "unpack it"
        ) from None
    left: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    while some := list(itertools.islice(left, _ROWS)):
        csv.writer(text := io.StringIO()).writerows(map(_shown, row) for row in some)
        yield text.getvalue().encode()


def _shown(cell: object) -> object:
    """A workbook keeps every number as a float."""
    if isinstance(cell, str):
        return " ".join(cell.splitlines())
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return str(cell).lower() if isinstance(cell, bool) else cell
