"""Parquet files."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from streamavg.cli._messages import InputError
from streamavg.cli.read.chunk import Chunk, numbered
from streamavg.cli.read.names import LABEL_OPTIONS, Wanted, find_columns

_ROWS, _VALUES = 2**17, 2**20  # the most in a chunk


def read_parquet(
    file: IO[bytes], path: str, wanted: Sequence[Wanted], advance: Any
) -> Iterator[Chunk]:
    if not file.seekable():
        raise InputError(f"{path}: Parquet cannot be read from a pipe: give the file's name")
    try:
        head = pq.ParquetFile(file)
        try:
            chosen = _choose(head.schema_arrow, wanted)
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
        labels = {
            steps[0]
            for column, steps in chosen.items()
            if column.option in LABEL_OPTIONS
            and not pa.types.is_nested(head.schema_arrow.field(steps[0]).type)
        }
        reader = pq.ParquetFile(
            file,
            metadata=head.metadata,
            read_dictionary=list(labels),
            buffer_size=2**20,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        done, names = 0, list(dict.fromkeys(map(".".join, chosen.values())))
        for batch in reader.iter_batches(_batch_rows(head, names), None, names, use_threads=False):
            batch.validate(full=True)
            if len(batch):
                found = {
                    column: _trimmed(pc.struct_field(batch[name], inner) if inner else batch[name])
                    for column, (name, *inner) in chosen.items()
                }
                yield Chunk(found, partial(numbered, "row", done))
                done += len(batch)
                advance(done / head.metadata.num_rows)
    except MemoryError:  # Arrow's is an ArrowException too
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: this Parquet file is cut short or corrupt: {error}") from None


def _choose(schema: Any, wanted: Sequence[Wanted]) -> dict[Wanted, tuple[str, ...]]:
    """Each wanted column's name, followed by those of the fields that lead to it in a struct."""
    paths = [p for p in _paths(schema) if len(p) == 1 or ".".join(p) not in schema.names]
    places = find_columns(list(map(".".join, paths)), wanted)
    return {column: paths[i] for column, i in places.items()}


def _paths(fields: Any) -> Iterator[tuple[str, ...]]:
    for field in fields:
        yield (field.name,)
        if pa.types.is_struct(field.type):
            yield from ((field.name, *inner) for inner in _paths(field.type))


def _batch_rows(file: Any, names: list[str]) -> int:
    """Fewer rows where they are wide, as those with a score for each class are."""
    if not file.metadata.num_row_groups:
        return _ROWS
    group, chosen = file.metadata.row_group(0), tuple(f"{name}." for name in names)
    leaves = map(group.column, range(group.num_columns))
    values = sum(leaf.num_values for leaf in leaves if f"{leaf.path_in_schema}.".startswith(chosen))
    return max(min(_ROWS, _VALUES * int(group.num_rows) // max(int(values), 1)), 1)


def _trimmed(column: Any) -> Any:
    """A stored dictionary serves many batches: keep the part that this one uses, nulls too."""
    if not pa.types.is_dictionary(column.type):
        return column
    used = column.indices.dictionary_encode("encode")
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))
