"""Containers whose columns have names: frames, structs and record arrays."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamavg._inputs.arrays import arrow_backed, library


def named_columns(values: Any) -> list[tuple[Hashable, object]] | None:
    """The names and columns of a frame or a column of structs. None for any other container."""
    if isinstance(values, np.ndarray):
        return [(name, values[name]) for name in values.dtype.names or ()] or None
    source = library(values := arrow_backed(values))
    if source == "pandas":
        if values.ndim == 2:
            return [(name, values.iloc[:, i]) for i, name in enumerate(values.columns)]
        if getattr(values, "nlevels", 1) > 1:
            return [(name, values.get_level_values(i)) for i, name in enumerate(values.names)]
    elif source == "polars":
        if hasattr(getattr(values, "dtype", None), "fields"):
            values = values.struct.unnest()
        if hasattr(values, "get_columns"):
            return [(column.name, column) for column in values.get_columns()]
    elif source == "pyarrow":
        if hasattr(values, "column_names"):
            return list(zip(values.column_names, values.columns, strict=True))
        if hasattr(values, "flatten") and str(values.type).startswith("struct<"):
            return list(zip([field.name for field in values.type], values.flatten(), strict=True))
    return None
