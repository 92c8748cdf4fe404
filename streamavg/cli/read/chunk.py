"""Some rows of a file, as every format hands them over."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from streamavg._errors import in_row
from streamavg._inputs.arrays import Array


class Chunk(NamedTuple):
    """The wanted columns of some rows, with their cells as the file has them."""

    columns: dict[str, Any]  # under each option's name, an Arrow array or a list
    place: Callable[[int], str]  # a row's place in the file, such as "line 7"
    decimal_comma: bool = False  # whether the file's form says that 1,250 is not a thousand


class Coded(NamedTuple):
    """A column as its distinct values, in order of appearance, and each row's place among them."""

    values: list[Any]
    codes: Array

    def map(self, read: Callable[[Any], Any]) -> "Coded":
        """Call `read` once for each distinct value. A refusal names the first row that has it."""
        values: list[Any] = []
        try:
            values.extend(map(read, self.values))
        except ValueError as error:
            raise in_row(int(np.argmax(self.codes == len(values))), ValueError(error)) from None
        return Coded(values, self.codes)

    def rows(self, dtype: Any = object) -> Array:
        """Each row's value."""
        return np.fromiter(self.values, dtype, len(self.values)).take(self.codes)


def coded(column: Any) -> Coded:
    """A list or an Arrow column in the form in which each distinct cell is read only once."""
    if isinstance(column, list):
        try:
            places = {value: i for i, value in enumerate(dict.fromkeys(column))}
        except TypeError:  # lists of labels
            return Coded(column, np.arange(len(column)))
        codes = np.fromiter(map(places.__getitem__, column), np.int32, len(column))
        return Coded(list(places), codes)
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return coded(column.to_pylist())
    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode("encode")
    return Coded(column.dictionary.to_pylist(), column.indices.to_numpy())


def decoded(column: Any) -> Any:
    """An Arrow column without its dictionary, or a list of text as an Arrow column."""
    if isinstance(column, list):
        return pa.array(column, pa.string())
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
