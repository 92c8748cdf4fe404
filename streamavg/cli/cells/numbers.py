"""A column of weights, written with decimal points or decimal commas."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import quoted
from streamavg.cli._messages import InputError
from streamavg.cli.read.chunk import Chunk, coded, decoded

_GROUPED = r"^\+?[1-9][0-9]{0,2},[0-9]{3}$"  # 1,250 is a thousand in some countries


class Weights:
    """Reads the weights of one file. The library checks their range."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._marks: set[str] = set()
        self._comma_is_decimal = False
        self._doubt = ""

    def read(self, chunk: Chunk) -> Array:
        column = chunk.one("weight")
        try:
            column = decoded(column)
            if pa.types.is_integer(column.type) and not column.null_count:
                return np.asarray(column.to_numpy())
            if column.type in (pa.string(), pa.large_string()):
                column = self._with_points(pc.utf8_trim_whitespace(column), chunk)
            return np.asarray(column.cast(pa.float64()).to_numpy())
        except (pa.ArrowException, UnicodeError):  # one at a time, to name the row
            return coded(chunk.one("weight")).map(self._one).rows(float)

    def _with_points(self, texts: Any, chunk: Chunk) -> Any:
        for mark in ".,":
            found = pc.match_substring(texts, mark)
            if found.true_count:
                self._marks.add(mark)
            if found.true_count and len(self._marks) > 1:
                row = pc.index(found, True).as_py()
                error = ValueError(
                    f"the weights have both points and commas, as in {quoted(texts[row].as_py())}: "
                    "use one decimal mark, and none between thousands"
                )
                raise in_row(row, error)
        if not found.true_count:
            return texts
        if not self._comma_is_decimal:
            unsure = pc.match_substring_regex(texts, _GROUPED).true_count
            self._comma_is_decimal = chunk.decimal_comma or unsure < found.true_count
            if not (self._comma_is_decimal or self._doubt):
                row = pc.index(found, True).as_py()
                self._doubt = f"{chunk.place(row)}: the weight {quoted(texts[row].as_py())}"
        return pc.replace_substring(texts, ",", ".")

    def _one(self, cell: Any) -> float:
        try:
            return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
        except (TypeError, ValueError):
            what = "is empty" if cell in (None, "") else f"is {quoted(cell)}, not a number"
            raise ValueError(f"the weight ({quoted(self._name)}) {what}") from None

    def finish(self, path: str) -> None:
        """Refuse a file in which no weight settled what a comma means."""
        if self._doubt and not self._comma_is_decimal:
            raise InputError(
                f"{path}, {self._doubt} is ambiguous, as its comma may mark decimals or thousands: "
                "write it with a point, or with no mark"
            )
