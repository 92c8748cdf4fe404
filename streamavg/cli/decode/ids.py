"""The ids that pair rows, or name their units."""

import re
import zlib
from contextlib import suppress

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row
from streamavg.cli.decode.column import check_floats
from streamavg.cli.decode.values import as_text
from streamavg.cli.sources.cells import Cells, decoded, is_text, listed, text_buffers
from streamavg.cli.sources.names import Wanted

_WHOLE = r"^(-?[0-9]+)\.0$"


def read_ids(column: Cells, wanted: Wanted, as_written: bool) -> pa.Array:
    """Ids are text, so 7 pairs with "7" and, unless `as_written`, with the 7.0 of pandas."""
    check_floats(column)
    texts = _texts(column)
    offsets, data = text_buffers(texts)
    first, last, mark = (
        data.take(at, mode="clip") for at in (offsets[:-1], offsets[1:] - 1, offsets[1:] - 2)
    )
    if min(first.min(), last.min()) <= ord(" ") or (mark == ord(".")).any():
        import pyarrow.compute as pc

        texts = pc.utf8_trim_whitespace(texts)
        texts = texts if as_written else pc.replace_substring_regex(texts, _WHOLE, r"\1")
        offsets, _ = text_buffers(texts)
    if not wanted.optional:
        for row in np.flatnonzero(offsets[1:] == offsets[:-1])[:1]:
            reason = (
                f"the {wanted.option} ({wanted.title}) is empty or is not one value: "
                "give every row one"
            )
            raise in_row(row, ValueError(reason))
    return texts


class Units:
    """Ids that are integers stay so, as in Python, whose states then merge with the command's."""

    def __init__(self) -> None:
        self._are_numbers: bool | None = None  # the first chunk settles it

    def read(self, ids: pa.Array) -> pa.Array:
        if self._are_numbers is not False:
            with suppress(pa.ArrowInvalid):
                numbers = ids.cast(pa.int64())
                if numbers.cast(ids.type).equals(ids):  # which 007 would not be
                    self._are_numbers = True
                    return numbers
        if not self._are_numbers:
            self._are_numbers = False
            return ids
        return pa.array(map(_as_number, ids.to_pylist()), pa.int64())


def _as_number(text: str) -> int:
    """A state takes one kind of id, so a late text among integers gets a number of its own."""
    return int(text) if re.fullmatch("-?[1-9][0-9]{0,17}|0", text) else zlib.crc32(text.encode())


def _texts(column: Cells) -> pa.Array:
    """With "" for a cell that is no id."""
    with suppress(pa.ArrowException, UnicodeError):
        texts = decoded(column)
        if pa.types.is_floating(texts.type):
            texts = texts.cast(pa.int64())
        if pa.types.is_integer(texts.type):
            texts = texts.cast(pa.string())
        if is_text(texts):
            return texts.fill_null("") if texts.null_count else texts
    cells = ("" if isinstance(cell, list | dict) else as_text(cell) for cell in listed(column))
    return pa.array([cell.encode(errors="backslashreplace") for cell in cells], pa.string())
