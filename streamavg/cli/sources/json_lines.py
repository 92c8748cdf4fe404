"""JSON Lines. pyarrow reads a block whose keys keep their types, and Python any other."""

import codecs
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.json

from streamavg.cli._messages import InputError
from streamavg.cli.sources.blocks import FROM_PANDAS, Block
from streamavg.cli.sources.cells import Cells, encoded, is_text, whole
from streamavg.cli.sources.chunk import Chunk, in_threads
from streamavg.cli.sources.names import Wanted, find_columns
from streamavg.cli.sources.records import Records

OnBad = Callable[[int, str], None]  # hears a line's number and what is wrong with it
_FEW_LINES = 1000
_NUMBERS = ("score", "weight", "time")


class _Field(NamedTuple):
    """A column as pyarrow is told to read it."""

    path: tuple[str, ...]  # the keys that lead to it
    kind: pa.DataType


class JsonLines:
    """Reads the blocks of one stream, and learns from Python's reads how pyarrow can do them."""

    def __init__(self, wanted: Sequence[Wanted], halves: bool = False) -> None:
        self._wanted, self._halves, self._records = wanted, halves, Records(wanted, halves)
        self._fields: dict[Wanted, _Field | None] = {}  # None for one that only Python can read

    def parse(self, data: bytes, path: str, line: int, on_bad: OnBad) -> Iterator[Chunk]:
        """The good rows of whole lines as they came. `line` numbers the first."""
        if not self._fields and (end := data.find(b"\n") + 1) > 0:
            self.learn(Block.of(data[:end], line))
        # Only \n ends a line here, so that the caller's count of lines holds.
        block = Block.of(data.removeprefix(codecs.BOM_UTF8).replace(b"\r", b" "), line)
        return self.checked(block, self.quickly(block, path), path, on_bad)

    def learn(self, block: Block) -> None:
        """Take the types from the first line, if it is good."""
        first = block.data.lstrip().partition(b"\n")[0]
        self._slowly(Block.of(first, block.line), "", lambda line, reason: None)

    def quickly(self, block: Block, path: str) -> Chunk | None:
        """The block as pyarrow reads it, or None if it cannot. Any thread may call this."""
        columns, known = self._records.columns, self._fields
        fields = {one: field for one in columns if (field := known.get(one))}
        if not (fields and block.data.lstrip().startswith(b"{")):
            return None
        for one in self._wanted:  # a key that has had no value yet must still have none
            if any(column._replace(part=None) == one for column in fields):
                continue
            name = max(one.name.lower().replace("*", ".").split("."), key=len)
            if (self._halves or not one.optional or one in columns) and _has_value(block, name):
                return None
        patterns = any(one.is_pattern for one in self._wanted)  # which a new key may fit
        try:
            table = pyarrow.json.read_json(
                pa.py_buffer(block.data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
                pyarrow.json.ParseOptions(
                    explicit_schema=pa.schema(_nested(list(fields.values()))),
                    unexpected_field_behavior="infer" if patterns else "ignore",
                ),
            )
            while any(pa.types.is_struct(kind) for kind in table.schema.types):
                table = table.flatten()
            table.validate(full=True)  # pyarrow lets bad UTF-8 through
            if patterns and self._pattern_finds_more(table.column_names, fields):
                return None
            found = {one: whole(table[".".join(fields[one].path)]) for one in fields}
        except MemoryError:  # Arrow's is an ArrowException too
            raise
        except (pa.ArrowException, ValueError, KeyError):
            return None
        ends = np.flatnonzero(np.frombuffer(block.data, np.uint8) == ord("\n"))
        lines = np.flatnonzero(np.diff(ends, prepend=-1) > 2) + block.line  # those not empty
        if len(table) != len(lines):
            return None
        cells = {one: _cells(one, found.get(one, pa.nulls(len(table)))) for one in columns}
        return Chunk.of_file(cells, path, "line", lines)

    def checked(
        self, block: Block, chunk: Chunk | None, path: str, on_bad: OnBad
    ) -> Iterator[Chunk]:
        """What `quickly` gave, if Python agrees with its nulls.

        Else the block is cut, so that one odd line does not leave all of it to Python.
        """
        if chunk is not None and self._nulls_are_written(block, chunk):
            yield chunk
        elif block.lines <= _FEW_LINES or None in self._fields.values():
            yield from filter(None, [self._slowly(block, path, on_bad)])
        else:
            for part in block.cut(8):
                yield from self.checked(part, self.quickly(part, path), path, on_bad)

    def _pattern_finds_more(self, names: list[str], fields: dict[Wanted, _Field]) -> bool:
        wanted = [one._replace(optional=True) for one in self._wanted]
        found = {one[:4] for one in find_columns(names, wanted)}
        return not found <= {one[:4] for one in fields}

    def _nulls_are_written(self, block: Block, chunk: Chunk) -> bool:
        """pyarrow also gives null for a key that is absent, or spelled in another case."""
        nulls = {
            one: cells.is_null().to_numpy(zero_copy_only=False)
            for one, cells in chunk.columns.items()
            if not isinstance(cells, list) and cells.null_count
        }
        if not nulls:
            return True
        doubts = [rows for one, rows in nulls.items() if one.option in ("id", "time")]
        if self._halves:  # most lines lack a key, so only a few are read again
            lower, keys = block.data.lower(), self._records.keys
            for key in (keys.get(one, one.name).rpartition(".")[2].encode() for one in nulls):
                if lower.count(b'"%b"' % key.lower()) != block.data.count(b'"%b"' % key):
                    return False
            doubts.append(~(chunk.filled("true") | chunk.filled("pred") | chunk.filled("score")))
        rows = np.flatnonzero(np.any(doubts if self._halves else list(nulls.values()), axis=0))
        lines = block.data.split(b"\n") if len(rows) else []
        try:
            for row in rows.tolist():
                values = self._records.read(lines[chunk.line(row) - block.line]) or {}
                if any(values.get(one) is not None for one in nulls if nulls[one][row]):
                    return False
        except ValueError:
            return False
        return True

    def _slowly(self, block: Block, path: str, on_bad: OnBad) -> Chunk | None:
        lines, rows = block.data.split(b"\n"), {}
        for number, line in enumerate(lines, block.line):
            try:
                if (values := self._records.read(line)) is not None:
                    rows[number] = values
            except ValueError as error:
                on_bad(number, str(error))
        if not rows:
            return None
        columns = {one: [row.get(one) for row in rows.values()] for one in self._records.columns}
        fields, typed = {}, cache(lambda line: json.loads(line.decode().lstrip("\ufeff")))
        for one, cells in columns.items():
            filled = (n for n, cell in zip(rows, cells, strict=True) if cell or cell is False)
            if (first := next(filled, None)) is not None:
                record = typed(lines[first - block.line])
                fields[one] = _field(one, record, self._records.keys[one])
        self._fields = self._fields | fields  # a new dict, as other threads read the old one
        return Chunk.of_file(dict(columns), path, "line", list(rows))


def _has_value(block: Block, name: str) -> bool:
    """Whether a key that holds `name`, in any letter case, may be other than null."""
    text, key = block.data.lower(), name.encode()
    nulls = text.count(key + b'": null') + text.count(key + b'":null')
    return not name.isascii() or text.count(key) > nulls


def _field(column: Wanted, record: object, key: str) -> _Field | None:
    """How pyarrow can read a key like this one, where that gives the cells that Python does."""
    if not isinstance(record, dict):
        return None
    if key not in record:
        outer = next((name for name in record if key.startswith(f"{name}.")), None)
        inner = outer and _field(column, record[outer], key[len(outer) + 1 :])
        return inner._replace(path=(outer, *inner.path)) if outer and inner else None
    kind = _kind(record[key], column.option in _NUMBERS)
    return None if kind is None else _Field((key,), kind)


def _kind(value: object, is_number: bool) -> pa.DataType | None:
    if isinstance(value, list):
        inner = _kind(value[0], is_number) if value else None
        return None if inner is None else pa.list_(inner)
    if is_number and type(value) in (int, float):
        return pa.float64()
    # A label such as 250.10 must keep its spelling, and one past 2**53 its digits.
    return {str: pa.string(), int: pa.int64(), bool: pa.bool_()}.get(type(value))


def _nested(fields: list[_Field]) -> dict[str, pa.DataType]:
    kinds = {path[0]: kind for path, kind in fields}
    for outer in {path[0] for path, _ in fields if path[1:]}:
        inner = [_Field(path[1:], kind) for path, kind in fields if path[0] == outer and path[1:]]
        kinds[outer] = pa.struct(_nested(inner))
    return kinds


def _cells(column: Wanted, values: pa.Array) -> Cells:
    return encoded(values) if is_text(values) and column.option not in ("id", "time") else values


def read_json_lines(
    blocks: Iterator[Block], path: str, wanted: Sequence[Wanted]
) -> Iterator[Chunk]:
    reader, first = JsonLines(wanted), next(blocks)
    one_document = first.lines == 1 or first.data[:2] in (b"{\n", b"[\n")

    def refuse(line: int, reason: str) -> None:
        way = FROM_PANDAS if line == 1 and one_document else ""
        raise InputError(f"{path}, line {line}: {reason}{way}")

    reader.learn(first)
    blocks = itertools.chain([first], blocks)
    for block, quick in in_threads(lambda block: (block, reader.quickly(block, path)), blocks):
        yield from reader.checked(block, quick, path, refuse)
