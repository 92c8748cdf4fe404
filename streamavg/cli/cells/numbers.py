"""Columns of weights or scores, written with decimal points or decimal commas."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import quoted
from streamavg.cli._messages import InputError
from streamavg.cli.read.chunk import Chunk, coded, decoded
from streamavg.cli.read.names import Wanted

GROUPED = r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$"  # 1,250 is a thousand in some countries
_OBJECT_AS_TEXT = "this cell is the text of an object: give each number a column, or use JSON Lines"


class Numbers:
    """Reads the weights, or the scores, of one file. The library checks their range."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._marks: set[str] = set()
        self._comma_is_decimal = False
        self._doubt = ""

    def read(self, chunk: Chunk, wanted: Wanted) -> Array:
        try:
            column = decoded(chunk.columns[wanted])
            if not column.null_count:
                if pa.types.is_integer(column.type):
                    return np.asarray(column.to_numpy())
                if column.type in (pa.string(), pa.large_string()):
                    return np.asarray(self._parsed(column, chunk).to_numpy())
                if pa.types.is_decimal(column.type):  # a direct cast is not to the nearest float
                    column = column.cast(pa.string())
                return np.asarray(column.cast(pa.float64()).to_numpy())
        except (pa.ArrowException, UnicodeError):
            pass
        return coded(chunk.columns[wanted]).map(partial(self._one, wanted)).rows(float)

    def _parsed(self, texts: Any, chunk: Chunk) -> Any:
        if self._marks == {"."}:  # the usual file, once its first chunk has shown that
            with suppress(pa.ArrowInvalid):
                return texts.cast(pa.float64())
        return self._with_points(pc.utf8_trim_whitespace(texts), chunk).cast(pa.float64())

    def _with_points(self, texts: Any, chunk: Chunk) -> Any:
        for mark in ".,":
            found = pc.match_substring(texts, mark)
            if found.true_count:
                self._marks.add(mark)
            if found.true_count and len(self._marks) > 1:
                row = pc.index(found, True).as_py()
                if texts[row].as_py().startswith("{"):
                    raise in_row(row, ValueError(_OBJECT_AS_TEXT))
                error = ValueError(
                    f"the {self._noun}s have both points and commas, as in "
                    f"{quoted(texts[row].as_py())}: use one decimal mark, "
                    "and none between thousands"
                )
                raise in_row(row, error)
        if not found.true_count:
            return texts
        if not self._comma_is_decimal:
            unsure = pc.match_substring_regex(texts, GROUPED).true_count
            self._comma_is_decimal = chunk.decimal_comma or unsure < found.true_count
            if not (self._comma_is_decimal or self._doubt):
                row = pc.index(found, True).as_py()
                example = quoted(texts[row].as_py())
                self._doubt = f"{chunk.place(row)}: the {self._noun} {example}"
        return pc.replace_substring(texts, ",", ".")

    def _one(self, wanted: Wanted, cell: Any) -> float:
        """Slowly, so that a refusal can name the row."""
        try:
            return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
        except (TypeError, ValueError):
            what = "is empty" if cell in (None, "") else f"is {quoted(cell)}, not a number"
            if isinstance(cell, dict):
                what += f". For the numbers inside it, write '{wanted.name}.*'"
            raise ValueError(f"the {self._noun} ({wanted.title}) {what}") from None

    def finish(self, path: str) -> None:
        """Refuse a file in which no number settled what a comma means."""
        if self._doubt and not self._comma_is_decimal:
            raise InputError(
                f"{path}, {self._doubt} is ambiguous, as its comma may mark decimals or thousands: "
                "write it with a point, or with no mark"
            )
