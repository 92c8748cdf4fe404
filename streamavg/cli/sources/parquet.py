"""Parquet files."""

import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from streamavg.cli._messages import InputError
from streamavg.cli.sources.cells import Cells, listed, text_buffers
from streamavg.cli.sources.chunk import Chunk
from streamavg.cli.sources.names import Wanted, find_columns, matches, only_column
from streamavg.cli.sources.records import DECODER

_ROWS, _VALUES, _BYTES = 2**18, 2**20, 2**24  # the most in a chunk
_LONGEST_MEAN, _MOST_TEXT = 2**12, 2**28  # bytes; a column of a chunk may pass only one of them


def read_parquet(
    file: IO[bytes], path: str, wanted: Sequence[Wanted], advance: Callable[[float], None]
) -> Iterator[Chunk]:
    if not file.seekable():
        raise InputError(f"{path}: Parquet cannot be read from a pipe: give the file's name")
    try:
        head = pq.ParquetFile(file)
        try:
            chosen = _choose(head.schema_arrow, wanted)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
        done = 0
        for batch in _ahead(_batches(file, head.metadata, list(map(".".join, chosen.values())))):
            if not (numbers := range(done + 1, done + len(batch) + 1)):
                continue
            columns = {one: _inside(batch[name], inner) for one, (name, *inner) in chosen.items()}
            for one, cells in columns.items():
                if (size := _text_size(cells)) > max(_MOST_TEXT, _LONGEST_MEAN * len(batch)):
                    raise InputError(
                        f"{path}, row {done + 1}: the cells of {one.title} average "
                        f"{size // len(batch):,} bytes from here on, and the limit for text that "
                        f"repeats is {_LONGEST_MEAN:,}. Is it the right column?"
                    )
            plain = {one: _without_extension(cells) for one, cells in columns.items()}
            yield Chunk.of_file(plain, path, "row", numbers)
            done = numbers[-1]
            advance(done / head.metadata.num_rows)
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: this Parquet file is cut short or corrupt: {error}") from None


def _choose(schema: pa.Schema, wanted: Sequence[Wanted]) -> dict[Wanted, tuple[str, ...]]:
    """Each wanted column's name, followed by those of the fields that lead to it in a struct."""
    if len(schema) == 1 and (only := only_column(wanted)):
        return {only: (schema.names[0],)}
    paths = [p for p in _paths(schema) if len(p) == 1 or ".".join(p) not in schema.names]
    maps = [field.name for field in schema if pa.types.is_map(field.type)]
    wholes = {one: one._replace(name=one.name.removesuffix(".*")) for one in wanted}
    wanted = [whole if matches(maps, whole) else one for one, whole in wholes.items()]
    places = find_columns(list(map(".".join, paths)), wanted)
    return {column: paths[i] for column, i in places.items()}


def _paths(fields: pa.Schema | pa.StructType) -> Iterator[tuple[str, ...]]:
    for field in fields:
        yield (field.name,)
        if pa.types.is_struct(field.type):
            yield from ((field.name, *inner) for inner in _paths(field.type))


def _batches(
    file: IO[bytes], metadata: pq.FileMetaData, names: list[str]
) -> Iterator[pa.RecordBatch]:
    """Text that is stored once for many rows stays so, and wide rows come fewer at a time."""
    chosen = tuple(f"{name}." for name in names)
    places = [i for i, leaf in enumerate(metadata.schema) if f"{leaf.path}.".startswith(chosen)]
    for i in range(metadata.num_row_groups):
        group = metadata.row_group(i)
        leaves = list(map(group.column, places))
        share = max(
            sum(leaf.num_values for leaf in leaves) / _VALUES,
            sum(leaf.total_uncompressed_size for leaf in leaves) / _BYTES,
            group.num_rows / _ROWS,
            1,
        )
        repeated = [
            leaf.path_in_schema
            for leaf in leaves
            if leaf.physical_type == "BYTE_ARRAY"
            and "DICTIONARY" in str(leaf.encodings)
            and "DELTA" not in str(leaf.encodings)
        ]
        reader = pq.ParquetFile(
            file,
            metadata=metadata,
            read_dictionary=repeated,
            buffer_size=2**20,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        rows = int(group.num_rows / share) + 1
        for batch in reader.iter_batches(rows, [i], list(dict.fromkeys(names)), use_threads=False):
            batch.validate(full=True)
            yield batch


def _ahead(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Read the next batch while this one is counted."""
    with ThreadPoolExecutor(1) as pool:
        reads = (pool.submit(next, batches, None) for _ in itertools.count())
        for read, _ in itertools.pairwise(reads):
            if (batch := read.result()) is None:
                return
            yield batch


def _inside(column: pa.Array, names: list[str]) -> pa.Array:
    for name in names:
        column = column.flatten()[column.type.get_field_index(name)]
    return column


def _text_size(column: pa.Array) -> int:
    """A bound on the bytes that the column's stored dictionary stands for."""
    if pa.types.is_dictionary(column.type):
        texts = column.dictionary
        if pa.types.is_binary(texts.type):
            texts = texts.view(pa.string())
        if not (len(texts) and pa.types.is_string(texts.type)):
            return 0
        sizes = np.diff(text_buffers(texts)[0])
        if (bound := int(sizes.max()) * len(column)) <= _MOST_TEXT:
            return bound
        return int(sizes.take(column.indices.drop_null().to_numpy()).sum(dtype=np.int64))
    if pa.types.is_struct(column.type):
        return sum(map(_text_size, column.flatten()))
    return _text_size(column.values) if pa.types.is_nested(column.type) else 0


def _without_extension(column: pa.Array) -> Cells:
    """The cells that a column of one of Arrow's extension types stands for."""
    if not isinstance(column, pa.ExtensionArray):
        return column
    name, cells = column.type.extension_name, column.storage
    if name == "arrow.uuid":
        texts = [(isinstance(x, bytes) and str(uuid.UUID(bytes=x))) or None for x in listed(cells)]
        return pa.array(texts, pa.string())
    if name == "arrow.bool8":
        return cells.cast(pa.bool_())
    if name == "arrow.json":
        return [x if x is None else DECODER.decode(str(x)) for x in listed(cells)]
    if name == "arrow.fixed_shape_tensor" and not column.null_count:
        tensors = column.to_numpy_ndarray()
        cells = pa.array(tensors.ravel())
        for size in reversed(tensors.shape[1:]):
            cells = pa.FixedSizeListArray.from_arrays(cells, size)
    return cells
