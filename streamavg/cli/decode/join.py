"""The rows of two files side by side, paired by position or by id."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from streamavg._display.text import counted
from streamavg._inputs.arrays import Array
from streamavg._inputs.labels import brief, quoted
from streamavg.cli._messages import InputError, say
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.ids import read_ids
from streamavg.cli.sources.cells import Cells, text_buffers, texts_of
from streamavg.cli.sources.chunk import Chunk, Origin, joined, placing_errors, reading_column
from streamavg.cli.sources.names import SIDES, Wanted
from streamavg.cli.sources.texts import TextTable

_EXAMPLES = 5
_ROWS = 2**17  # in a chunk of truths that have no prediction


def paired(
    left: Iterator[Chunk], right: Iterator[Chunk], names: tuple[str, str], reading: ReadOptions
) -> Iterator[Chunk]:
    """Chunks with the columns of both sides, which `names` name. The left one has the truths."""
    join = _by_position if reading.id is None else _by_id
    return join(left, right, names, reading)


def _ids(chunk: Chunk, reading: ReadOptions) -> pa.Array:
    wanted = chunk.of("id")[0]
    with placing_errors(chunk), reading_column(wanted):
        return read_ids(chunk.columns[wanted], wanted, reading.text)


def _by_position(
    lefts: Iterator[Chunk], rights: Iterator[Chunk], names: tuple[str, str], reading: ReadOptions
) -> Iterator[Chunk]:
    left, right, rows = next(lefts, None), next(rights, None), 0
    while left is not None and right is not None:
        size = min(left.size, right.size)
        one, other = left.take(slice(size)), right.take(slice(size))
        if one.of("id") and other.of("id"):
            _check_ids(one, other, reading)
        elif len(one.columns) == len(other.columns) == 1:
            _check_gaps(one, other)
        yield one.beside(other)
        rows += size
        left = left.take(slice(size, None)) if size < left.size else next(lefts, None)
        right = right.take(slice(size, None)) if size < right.size else next(rights, None)
    for rest, more, (own, short) in ((left, lefts, names), (right, rights, names[::-1])):
        if rest is not None:
            total = rows + rest.size + sum(chunk.size for chunk in more)
            raise InputError(
                f"{rest.origin.place(0)}: {short} has no more rows: it has {rows:,}, and {own} has "
                f'{total:,}. An empty line is no row, so write "" for no prediction. If the rows '
                "have ids, pair them with --id"
            )


def _check_ids(left: Chunk, right: Chunk, reading: ReadOptions) -> None:
    ours, theirs = (_ids(chunk, reading).cast(pa.large_string()) for chunk in (left, right))
    if not ours.equals(theirs):
        row = next(i for i, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0] != pair[1])
        raise InputError(
            f"the id is {quoted(ours[row].as_py())} in {left.origin.place(row)}, but "
            f"{quoted(theirs[row].as_py())} in {right.origin.place(row)}. To pair the rows by "
            "their ids, use --id id. If the two columns are not the same ids, rename one"
        )


def _check_gaps(left: Chunk, right: Chunk) -> None:
    """In a file of one column, an empty line may be a row with no label, or no row."""
    last = left.size - 1
    if all(x.origin.noun == "line" and x.line(last) - x.line(0) > last for x in (left, right)):
        gaps = [np.diff(list(map(x.line, range(x.size)))) for x in (left, right)]
        is_even = any(len(set(each.tolist())) == 1 for each in gaps)  # a file that is double-spaced
        for row in np.flatnonzero((gaps[0] != gaps[1]) & (not is_even))[:1] + 1:
            raise InputError(
                f"{left.origin.place(row)} and {right.origin.place(row)}: both files have empty "
                "lines, but in different places, so the rows may be out of line. Remove them, or "
                'write "" for no prediction'
            )


@dataclass
class _Odd:
    """Ids that cannot be paired: how many, and the first few."""

    count: int = 0
    place: str = ""
    examples: list[str] = field(default_factory=list)

    def note(self, rows: Array, ids: pa.Array, origin: Origin) -> None:
        self.count += len(rows)
        for row in rows[: _EXAMPLES - len(self.examples)].tolist():
            self.place = self.place or origin.place(row)
            self.examples.append(ids[row].as_py())

    def refuse(self, fault: str, way_out: str) -> None:
        if self.count:
            rows, shown = counted(self.count, "row"), brief(dict.fromkeys(self.examples))
            raise InputError(f"{self.place}: {fault}, in {rows}, such as {shown}. {way_out}")

    def refuse_repeats(self) -> None:
        self.refuse("an earlier id is repeated", "Keep one row for each id")


def _held(chunks: Iterator[Chunk], reading: ReadOptions) -> tuple[Chunk, TextTable]:
    """All the rows but for their ids, and the table in which an id's number is its row."""
    table, held, repeated = TextTable(), [], _Odd()
    for chunk in chunks:
        ids, before = _ids(chunk, reading), table.size
        codes = table.codes(*text_buffers(ids), True)
        if table.size - before < chunk.size:
            newest = np.maximum.accumulate(np.append(before - 1, codes))[:-1]
            repeated.note(np.flatnonzero(codes <= newest), ids, chunk.origin)
        held.append(chunk.only(one for one in chunk.columns if one.option != "id"))
    repeated.refuse_repeats()
    return joined(held), table


def _by_id(
    lefts: Iterator[Chunk], rights: Iterator[Chunk], names: tuple[str, str], reading: ReadOptions
) -> Iterator[Chunk]:
    left, table = _held(lefts, reading)
    is_paired, repeated, extra, lacking = np.zeros(left.size, bool), _Odd(), _Odd(), _Odd()
    for right in rights:
        ids, model = _ids(right, reading), right
        rows = table.codes(*text_buffers(ids), False)
        if rows.min() < 0:
            extra.note(np.flatnonzero(rows < 0), ids, right.origin)
            found = np.flatnonzero(rows >= 0)
            right, ids, rows = right.take(found), ids.take(found), rows[found]
        again = is_paired.take(rows)
        if again.any() or not np.diff(np.sort(rows)).all():
            is_first = np.zeros(len(rows), bool)
            is_first[np.unique(rows, return_index=True)[1]] = True
            repeated.note(np.flatnonzero(again | ~is_first), ids, right.origin)
        is_paired[rows] = True
        if len(rows) and not repeated.count:
            yield left.take(rows).beside(right)
    repeated.refuse_repeats()
    alone, ids = np.flatnonzero(~is_paired), texts_of(table)
    lacking.note(alone, ids, left.origin)
    if lacking.count == left.size:
        raise InputError(
            f"no id of {names[0]} ({brief(lacking.examples)}) is in {names[1]} "
            f"({brief(extra.examples)}): write the ids alike, or choose another column with --id"
        )
    if reading.missing == "skip":
        for odd, name in zip((lacking, extra), names, strict=True):
            if odd.count:
                say(f"Left out {counted(odd.count, 'row')} of {name} with no partner.")
        return
    extra.refuse(f"the id is not in {names[0]}", "To leave such rows out, use --missing skip")
    own = [one for one in model.columns if one not in left.columns and one.option != "id"]
    cannot = next((one for one in own if reading.score or one.option not in SIDES), None)
    if reading.missing is None or cannot is not None:
        way = "To count such a truth as a miss use --missing abstain, or to leave it out"
        if cannot is not None:
            way = f"Without {cannot.title} such a row cannot count. To leave it out use"
        lacking.refuse(f"the id is not in {names[1]}", f"{way} --missing skip")
    for start in range(0, len(alone), _ROWS):
        rest = left.take(rows := alone[start : start + _ROWS])
        columns = {one: _nothing(one, model.columns[one], len(rows)) for one in own}
        columns[model.of("id")[0]] = ids.take(rows)
        yield rest.beside(Chunk(columns, dict.fromkeys(columns, rest.origin)))


def _nothing(wanted: Wanted, like: Cells, size: int) -> Cells:
    """The cells of predictions that are not there. A column for one label says no."""
    if wanted.part is not None or isinstance(like, list):
        return [None if wanted.part is None else "0"] * size
    return pa.nulls(size, like.type)
