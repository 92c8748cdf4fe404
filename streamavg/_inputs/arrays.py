"""Users' numeric containers as numpy arrays. No library is imported to know its types."""

from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streamavg._core.capsules import bfloat_as_unsigned
from streamavg._core.loops import exact_weights, split_seconds, split_time
from streamavg._errors import in_row, needs_extra
from streamavg._inputs.labels import Label
from streamavg._inputs.times import (
    Exact,
    Times,
    check_not_local,
    check_precision,
    check_seconds,
    from_datetime64,
)

Array: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Words: TypeAlias = NDArray[np.uint64]  # counts, each as its two words on the last axis

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_BFLOAT16 = np.dtype(np.float32, metadata={"was": "bfloat16"})  # numpy has none, so it is widened
_CPU = (1, 0)  # as DLPack names a device


class Weights(NamedTuple):
    exact: Words
    given: Array | list[object]  # before they were rounded

    def take(self, rows: Ints) -> "Weights":
        return Weights(self.exact.take(rows, axis=0), np.array(self.given, float)[rows])


def library(value: object) -> str:
    """The package that defines the value's type or, for a subclass, the type it extends.

    It is "arrow" for anything else that only exports Arrow data, such as a DuckDB relation.
    """
    kind: type = type(value)
    return _package_of(kind)


@lru_cache(maxsize=64)
def _package_of(subclass: type) -> str:
    exports = hasattr(subclass, "__arrow_c_stream__") or hasattr(subclass, "__arrow_c_array__")
    if exports and hasattr(subclass, "read_next_batch"):  # a reader of batches
        return "arrow"
    for kind in subclass.__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("numpy", "pandas", "polars", "pyarrow", "torch", "scipy"):
            return package
    return "arrow" if exports and not hasattr(subclass, "__array__") else ""


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def shape_of(value: object) -> tuple[int, ...]:
    """Empty for what has no shape."""
    return tuple(getattr(value, "shape", ()))


def is_scalar(value: object) -> bool:
    if library(value) == "arrow":
        return False
    if hasattr(value, "shape"):
        return len(value.shape) == 0
    return not isinstance(value, Iterable) and not (is_array(value) and as_array(value).ndim)


def with_shape(values: Any) -> Any:
    """What only exports its data as an array or a pyarrow object, which can be looked at."""
    source = library(values)
    if source == "arrow":
        with needs_extra("cli"):
            import pyarrow as pa

        is_stream = hasattr(values, "__arrow_c_stream__")
        values = pa.chunked_array(values if is_stream else [pa.array(values)])
        if pa.types.is_struct(values.type):
            return pa.table(values.flatten(), names=[field.name for field in values.type])
    elif not source:
        return as_array(values) if not hasattr(values, "shape") and is_array(values) else values
    if source in ("arrow", "pyarrow") and hasattr(getattr(values, "type", None), "permutation"):
        tensors = values.combine_chunks() if hasattr(values, "chunks") else values
        if len(tensors) and not (tensors.null_count or tensors.storage.flatten().null_count):
            return tensors.to_numpy_ndarray()
    return values


def sole_column(values: Any) -> Any:
    """A frame of one column as that column, whose type numpy would lose. Others as they are."""
    if getattr(values, "shape", ())[1:] == (1,):
        source = library(values)
        if source == "pandas":
            return values.iloc[:, 0]
        if source in ("polars", "pyarrow"):
            return values.to_series() if source == "polars" else values.column(0)
    return values


def arrow_backed(values: Any) -> Any:
    """A pandas column that holds Arrow data as that data. Others as they are."""
    storage = getattr(getattr(values, "dtype", None), "storage", "")
    if library(values) == "pandas" and str(storage).startswith("pyarrow"):
        return getattr(values, "array", values).__arrow_array__()
    return values


def _fits_numpy(dtype: object) -> bool:
    """Whether polars can convert this type: numpy has no 128-bit integers."""
    return str(dtype) not in ("Int128", "UInt128")


def as_array(values: object) -> Array:
    array = values if type(values) is np.ndarray else np.asarray(_on_host(values))
    is_extension = array.dtype.isbuiltin == 2  # such as the bfloat16 of JAX and TensorFlow
    if is_extension and np.can_cast(array.dtype, "f4"):
        return array.astype(_BFLOAT16 if array.dtype.name == "bfloat16" else np.float32)
    return array


def exact_limit(floats: np.dtype[np.floating]) -> int:
    """From here up, a float of the user's type stands for more than one integer."""
    return 256 if floats.metadata == _BFLOAT16.metadata else 2 << int(np.finfo(floats).nmant)


def contiguous(array: Array, dtype: DTypeLike) -> Array:
    """The array as compiled loops read it. `np.require` does the same, more slowly."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


def _on_host(values: Any) -> Any:
    """The values in a form that `np.asarray` reads rightly."""
    source = library(values)
    if source == "torch":
        tensor = values.detach().cpu().to_dense()
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
        values = (tensor.float() if is_narrow else tensor).numpy()
        if is_narrow and "bfloat16" in str(tensor.dtype):
            values = values.view(_BFLOAT16)
    elif source == "arrow":
        values = sole_column(with_shape(values))
    elif source == "pandas" and getattr(getattr(values, "dtype", None), "tz", None):
        values = values.to_numpy(f"M8[{values.dtype.unit}]")  # in UTC, and not an object for each
    elif source == "polars" and hasattr(values, "dtype") and not _fits_numpy(values.dtype):
        values = np.array(values.to_list(), object)
    elif isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        missing = np.array("NaT", values.dtype) if values.dtype.kind in "Mm" else np.array(None)
        values = np.where(values.mask, missing, values.data)
    elif hasattr(values, "__cuda_array_interface__"):
        values = _Exported(values, on_cpu=False).array()
    elif hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
        device = values.__dlpack_device__() if hasattr(values, "__dlpack_device__") else _CPU
        values = _Exported(values, device[0] == _CPU[0]).array()
    return values


class _Exported:
    """What `from_dlpack` needs to read bfloat16 and, before numpy 2.1, an array on a GPU."""

    def __init__(self, values: Any, on_cpu: bool) -> None:
        self._values, self._is_bfloat = values, False
        self._options = {} if on_cpu else {"dl_device": _CPU}

    def __dlpack__(self, /, **options: object) -> Any:
        capsule = self._values.__dlpack__(**options | self._options)
        self._is_bfloat = bfloat_as_unsigned(capsule)
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU

    def array(self) -> Array:
        array = np.from_dlpack(self)
        return (
            np.asarray(array.astype(np.uint32) << 16).view(_BFLOAT16) if self._is_bfloat else array
        )


def list_column(values: Any) -> tuple[object, Ints] | None:
    """A typed column of lists as one column of all their elements, and each list's length.

    None for any other container, and for a column in which a list is missing.
    """
    source, dtype = library(values := arrow_backed(values)), getattr(values, "dtype", None)
    if source == "pyarrow" and hasattr(values, "null_count") and not values.null_count:
        if hasattr(values.type, "value_field") and not is_arrow_map(values):
            import pyarrow.compute as pc  # chunk by chunk, as their categories may differ

            lengths = np.asarray(pc.list_value_length(values), np.int64)
            return pc.list_flatten(values), lengths
    elif source == "polars" and hasattr(dtype, "inner") and not values.null_count():
        lists = values.arr.to_list() if hasattr(dtype, "size") else values
        lengths = lists.list.len().to_numpy().astype(np.int64)
        return lists.filter(lengths > 0).explode(), lengths  # an empty list would give a null
    return None


def is_arrow_map(values: object) -> bool:
    """Whether this is an Arrow column of maps, told without importing pyarrow."""
    return hasattr(getattr(values, "type", None), "key_field")


def as_dicts(values: Any) -> list[dict[Label, object] | None] | None:
    """An Arrow column of structs or maps as a dict for each row. None for any other container."""
    if library(values) != "pyarrow" or not (is_arrow_map(values) or field_names(values)):
        return None
    return [None if row is None else dict(row) for row in values.to_pylist()]


def field_names(values: Any) -> list[str] | None:
    """The names in a polars or Arrow column of structs. None for any other container."""
    source = library(values)
    if source == "polars" and hasattr(getattr(values, "dtype", None), "fields"):
        return [field.name for field in values.dtype.fields]
    if source == "pyarrow" and str(getattr(values, "type", "")).startswith("struct<"):
        return [field.name for field in values.type]
    return None


def as_unsigned(integers: Array) -> Array:
    """The same bits with no sign, so that one maximum tells whether all lie from 0 to a bound."""
    return integers.view(_UNSIGNED[integers.itemsize])


def as_sequence(values: Any, name: str) -> Sequence[Label]:
    if isinstance(values, list | tuple):
        return values
    if library(values) == "arrow":
        return as_sequence(sole_column(with_shape(values)).to_pylist(), name)
    if isinstance(values, str | bytes | Mapping | set | frozenset) or is_scalar(values):
        unordered = isinstance(values, Mapping | Set)
        way = "rows pair by position, so give a list" if unordered else "one sample goes to update"
        raise TypeError(f"{name} must be a list or an array, not a {type(values).__name__}: {way}")
    return list(values)


def check_length(name: str, length: int, n: int, first: str = "y_true") -> None:
    if length != n:
        raise ValueError(
            f"{first} has {n} rows but {name} has {length}: rows pair by position, "
            "so the lengths must be equal"
        )


def _one_per_row(values: object, name: str, n: int) -> Array | list[object]:
    values = with_shape(values)
    result = as_array(sole_column(values)) if is_array(values) else list(as_sequence(values, name))
    if isinstance(result, list) and result and type(result[0]) is list:
        result = np.array(result, object)
    if isinstance(result, np.ndarray):
        if result.shape[1:] not in ((), (1,)):
            raise ValueError(f"{name} has shape {result.shape}, but needs one value for each row")
        result = result.reshape(-1)
    check_length(name, len(result), n)
    return result


def _unboxed(value: object) -> object:
    """An Arrow scalar as its Python value."""
    return value.as_py() if hasattr(value, "as_py") else value


def _given_weights(w: object, n: int) -> Array | list[object]:
    """A weight for each row, not yet checked, in a form that `exact_weights` takes."""
    weights = _one_per_row(w, "w", n)
    if isinstance(weights, list):
        boxed = weights and hasattr(weights[0], "as_py")
        return list(map(_unboxed, weights)) if boxed else weights
    if weights.dtype.kind == "f":
        return contiguous(weights, np.float64)
    if np.can_cast(weights.dtype, np.int64):
        return contiguous(weights, np.int64)
    return list(weights.tolist())


def read_weights(w: object, n: int) -> Weights:
    """One weight, or one for each row."""
    if is_scalar(w):
        exact = exact_weights([w := _unboxed(w)]).repeat(n, axis=0)
        return Weights(exact, np.broadcast_to(np.array(w, float), n))
    given = _given_weights(w, n)
    return Weights(exact_weights(given), given)


def read_times(t: object, n: int) -> Times:
    """One time, or one for each row."""
    if isinstance(t, Exact):
        check_length("t", len(t.micros), n)
        return t
    times: Array | list[object]
    if type(t) is np.ndarray and t.shape == (n,) and t.dtype == np.float64:
        times = t
    elif type(t) is float or is_scalar(t) or isinstance(t, str):
        micros, rest = np.empty(n, np.int64), np.empty(n)
        micros[:], rest[:] = split_time(t)
        return micros, rest
    else:
        times = _one_per_row(t := with_shape(t), "t", n)
    if isinstance(times, np.ndarray) and times.dtype.kind == "M":
        result = from_datetime64(times)
        if n and np.datetime_data(times.dtype)[0] not in "YMWD" and not _has_zone(sole_column(t)):
            check_not_local(int(result[0].max()))
        return result
    if isinstance(times, np.ndarray) and times.dtype.kind in "iuf":
        seconds = contiguous(times, np.float64)
        if (split := split_seconds(seconds)) is not None:
            if times.itemsize < 8:
                check_precision(times.max(initial=0))
            return split
        check_seconds(seconds, times)  # which names the row
    return _each_time(times)


def _has_zone(times: object) -> bool:
    kind = getattr(times, "type" if library(times) == "pyarrow" else "dtype", None)
    kind = getattr(kind, "pyarrow_dtype", kind)
    return bool(getattr(kind, "tz", None) or getattr(kind, "time_zone", None))


def _each_time(times: Array | list[object]) -> Times:
    """Only the newest time can show that those with no zone are local: older ones pass any hour."""
    micros, rest = np.empty(len(times), np.int64), np.empty(len(times))
    zoneless = []
    for row, time in enumerate(times):
        try:
            if isinstance(time, np.datetime64) and not np.isnat(time):
                zoneless.append(row)
                (micros[row],), (rest[row],) = from_datetime64(np.array([time]), rows=False)
                continue
            if isinstance(time, datetime) and time.tzinfo is None:
                zoneless.append(row)
                time = time.replace(tzinfo=UTC)
            micros[row], rest[row] = split_time(time)
        except (TypeError, ValueError) as error:
            raise in_row(row, error) from None
    if zoneless:
        check_not_local(int(micros[zoneless].max()))
    return micros, rest
