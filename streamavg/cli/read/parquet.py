"""Parquet files."""

from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from streamavg.cli._messages import InputError
from streamavg.cli.read.chunk import Chunk
from streamavg.cli.read.names import find_columns

_ROWS = 2**17


def read_parquet(
    file: IO[bytes], path: str, wanted: dict[str, str], advance: Any
) -> Iterator[Chunk]:
    if not file.seekable():
        raise InputError(f"{path}: Parquet cannot be read from a pipe: give the file's name")
    try:
        head = pq.ParquetFile(file)
        names = head.schema_arrow.names
        try:
            chosen = {role: names[i] for role, i in find_columns(names, wanted).items()}
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
        coded = {chosen[role] for role in ("true", "pred", "by") if role in chosen}
        reader = pq.ParquetFile(
            file,
            metadata=head.metadata,
            read_dictionary=[
                n for n in coded if not pa.types.is_nested(head.schema_arrow.field(n).type)
            ],
            buffer_size=2**20,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        done, columns = 0, list(dict.fromkeys(chosen.values()))
        for batch in reader.iter_batches(_ROWS, columns=columns, use_threads=False):
            batch.validate(full=True)
            if len(batch):
                found = {role: _trimmed(batch[name]) for role, name in chosen.items()}
                yield Chunk(found, partial(_place, done))
                done += len(batch)
                advance(done / head.metadata.num_rows)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{path}: this Parquet file is cut short or corrupt: {error}") from None


def _trimmed(column: Any) -> Any:
    """A stored dictionary serves many batches: keep the part that this one uses, nulls too."""
    if not pa.types.is_dictionary(column.type):
        return column
    used = column.indices.dictionary_encode("encode")
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))


def _place(before: int, row: int) -> str:
    return f"row {before + row + 1}"
