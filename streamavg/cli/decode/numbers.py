"""Columns of weights or scores, written with decimal points or decimal commas."""

from contextlib import suppress
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import quoted
from streamavg.cli.sources.cells import Cells, coded, decoded, is_text
from streamavg.cli.sources.chunk import Origin
from streamavg.cli.sources.names import Wanted

_GROUPED = r"^[+-]?[1-9][0-9]{0,2},[0-9]{3}$"  # 1,250 is a thousand in some countries


class Numbers:
    """Reads the weights, or the scores. The library checks their range."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._marks: dict[str, str] = {}  # each file's decimal mark, once a number has shown it

    def read(self, cells: Cells, wanted: Wanted, origin: Origin) -> Array:
        """Floats keep their width, as a threshold is decided in it."""
        with suppress(pa.ArrowException, UnicodeError):
            column = decoded(cells)
            if not column.null_count:
                if is_text(column):
                    column = self._parsed(column, origin)
                elif pa.types.is_decimal(column.type):  # a direct cast is not to the nearest float
                    column = column.cast(pa.string())
                is_plain = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
                return np.asarray((column if is_plain else column.cast(pa.float64())).to_numpy())
        return coded(cells).used().map(partial(self._one, wanted)).rows(float)

    def _parsed(self, texts: pa.Array, origin: Origin) -> pa.Array:
        import pyarrow.compute as pc

        known = self._marks.get(origin.path)
        if known == ".":  # the usual file, once its first chunk has shown that
            with suppress(pa.ArrowInvalid):
                return texts.cast(pa.float64())
        texts = pc.utf8_trim_whitespace(texts)
        found = {mark: pc.match_substring(texts, mark) for mark in ".,"}
        first = {mark: pc.index(x, True).as_py() for mark, x in found.items() if x.true_count}
        mark = known or min(first, key=first.__getitem__, default="")
        for row in (row for other, row in first.items() if other != mark):
            reason = (
                f"the {self._noun}s have both points and commas, as in "
                f"{quoted(texts[row].as_py())}: use one decimal mark, and none between thousands"
            )
            raise in_row(row, ValueError(reason))
        is_unsure = mark == "," and not (known or origin.decimal_comma)
        if is_unsure and pc.match_substring_regex(texts, _GROUPED).equals(found[","]):
            reason = (
                f"the {self._noun} {quoted(texts[first[mark]].as_py())} is ambiguous, as its "
                "comma may mark decimals or thousands: write it with a point, or with no mark"
            )
            raise in_row(first[mark], ValueError(reason))
        values = (pc.replace_substring(texts, ",", ".") if "," in first else texts).cast("float64")
        self._marks[origin.path] = mark
        return values

    def _one(self, wanted: Wanted, cell: object) -> float:
        """Slowly, so that a refusal can name the row."""
        if isinstance(cell, str | int | float):
            with suppress(ValueError):
                return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
        elif isinstance(cell, Decimal):
            return float(cell)
        what = "is empty" if cell in (None, "") else f"is {quoted(cell)}, not a number"
        if wanted.part is not None:
            what += ". If this column is no class's score, name the classes with --classes"
        raise ValueError(f"the {self._noun} ({wanted.title}) {what}")
