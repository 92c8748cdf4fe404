"""A flat column from any library that exports Arrow's C interface, read from its buffers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamavg._core.capsules import ArrowColumn, Chunk
from streamavg._core.distinct import Distinct
from streamavg._inputs.arrays import Array, Ints
from streamavg._inputs.labels import Label

# Arrow's format strings
_NUMBERS = dict(zip("cCsSiIlLefgb", "i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 ?".split(), strict=True))  # noqa: SIM905
_TEXT, _BYTES = ("u", "U", "vu"), ("z", "Z", "vz")
_FOUR_BYTE_TIMES = ("tdD", "tts", "ttm")

FEW_CATEGORIES = 256  # with more, and fewer rows than that, only those that are used are read


class Numbers(NamedTuple):
    values: Array
    missing: Array | None


class Coded(NamedTuple):
    codes: Array  # -1 where a value is missing
    labels: list[Label]


def read_arrow(
    source: object, listed: Callable[[Ints], list[Label]] | None = None
) -> Numbers | Coded | None:
    """The column, or None if its type is left to its own library.

    `listed` gives the values in some rows, for types such as dates that only the library can spell.
    """
    column = ArrowColumn(source)
    form = column.dictionary_format or column.format
    is_own = not column.is_extension and (form in _NUMBERS or form in _TEXT + _BYTES)
    if not (is_own or (listed and (form in _TEXT + _BYTES or _width(form)))):
        return None
    chunks = [chunk for chunk in column.chunks() if chunk.length]
    if not chunks:
        return Coded(np.empty(0, np.int32), [])
    if column.dictionary_format is not None:
        return _categories(chunks, column.format, form) if is_own else None
    if is_own and form in _NUMBERS:
        return _joined([_numbers(chunk, form) for chunk in chunks])
    distinct = Distinct(sum(chunk.length for chunk in chunks))
    for chunk in chunks:
        _add(distinct, chunk, form)
    if is_own or listed is None:
        return Coded(distinct.codes, distinct.values(form in _TEXT))
    return Coded(distinct.codes, listed(distinct.first_rows()))


def read_text_folds(source: object) -> Array | None:
    """The fold of each row's id, or -1 where it is missing. None unless the ids are plain text."""
    column = ArrowColumn(source)
    if column.format not in _TEXT or column.is_extension:
        return None
    chunks = [chunk for chunk in column.chunks() if chunk.length]
    distinct = Distinct(sum(chunk.length for chunk in chunks), folds=True)
    for chunk in chunks:
        _add(distinct, chunk, column.format)
    return distinct.codes


def _width(form: str) -> int:
    """The bytes in a value of fixed size, or 0 for any other."""
    if form.startswith("w:"):
        return int(form[2:])
    if form.startswith("d:"):  # a decimal's precision, its scale and, unless they are 128, its bits
        return int([*form.split(","), "128"][2]) // 8
    if form.startswith(("td", "tt", "ts", "tD")):
        return 4 if form in _FOUR_BYTE_TIMES else 8
    return np.dtype(_NUMBERS[form]).itemsize if form in _NUMBERS and form != "b" else 0


def _items(chunk: Chunk, dtype: str, extra: int = 0) -> Array:
    return chunk.buffer(1, dtype, chunk.offset + chunk.length + extra)[chunk.offset :]


def _bits(chunk: Chunk, number: int) -> Array:
    end, skipped = chunk.offset + chunk.length, chunk.offset % 8
    packed = chunk.buffer(number, np.uint8, (end + 7) // 8)[chunk.offset // 8 :]
    return np.unpackbits(packed, bitorder="little")[skipped : skipped + chunk.length].view(bool)


def _missing(chunk: Chunk) -> Array | None:
    return ~_bits(chunk, 0) if chunk.may_have_nulls else None


def _numbers(chunk: Chunk, form: str) -> Numbers:
    return Numbers(
        _bits(chunk, 1) if form == "b" else _items(chunk, _NUMBERS[form]), _missing(chunk)
    )


def _joined(parts: list[Numbers]) -> Numbers:
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([part.values for part in parts])
    if all(part.missing is None for part in parts):
        return Numbers(values, None)
    gaps = [np.zeros(len(each), bool) if missing is None else missing for each, missing in parts]
    return Numbers(values, np.concatenate(gaps))


def _add(distinct: Distinct, chunk: Chunk, form: str, rows: Ints | slice = slice(None)) -> None:
    missing = None if (gaps := _missing(chunk)) is None else gaps[rows]
    if form in ("vu", "vz"):
        sizes = chunk.buffer(chunk.n_buffers - 1, np.int64, chunk.n_buffers - 3).tolist()
        buffers = [chunk.buffer(2 + i, np.uint8, size) for i, size in enumerate(sizes)]
        views = chunk.buffer(1, np.uint32, 4 * (chunk.offset + chunk.length)).reshape(-1, 4)
        distinct.add_views(views[chunk.offset :][rows], buffers, missing)
    elif form in _TEXT + _BYTES:
        bounds = _items(chunk, "i8" if form.isupper() else "i4", extra=1)
        data = chunk.buffer(2, np.uint8, bounds[-1])
        distinct.add_slices(data, bounds[:-1][rows], bounds[1:][rows], missing)
    else:
        distinct.add_items(_items(chunk, f"V{_width(form)}")[rows], missing)


def _categories(chunks: list[Chunk], code_form: str, form: str) -> Numbers | Coded:
    """Each chunk may have a dictionary of its own, which may hold nulls and repeats."""
    parts = [_used_codes(chunk, code_form) for chunk in chunks]
    if form in _NUMBERS:
        taken = []
        for chunk, (codes, used) in zip(chunks, parts, strict=True):
            values, missing = _numbers(chunk.dictionary, form)
            missing = np.zeros(len(values), bool) if missing is None else missing
            padded = np.append(values[used], np.zeros(1, values.dtype))
            taken.append(Numbers(padded[codes], np.append(missing[used], True)[codes]))
        return _joined(taken)
    distinct, start, recoded = Distinct(sum(len(used) for _, used in parts)), 0, []
    for chunk, (codes, used) in zip(chunks, parts, strict=True):
        if len(used):
            _add(distinct, chunk.dictionary, form, used)
        places = distinct.codes[start : (start := start + len(used))]
        is_same = (places == np.arange(len(used))).all()
        recoded.append(Numbers(codes if is_same else np.append(places, np.int32(-1))[codes], None))
    return Coded(_joined(recoded).values, distinct.values(form in _TEXT))


def _used_codes(chunk: Chunk, form: str) -> tuple[Array, Ints]:
    """Each row's place in a list of rows of the dictionary, or -1, and that list."""
    (codes, missing), size = _numbers(chunk, form), chunk.dictionary.length
    if codes.dtype.kind == "u":
        fits = size <= 1 << 8 * codes.itemsize - 1
        codes = codes.view(f"i{codes.itemsize}") if fits else codes.astype(np.int64)
    if missing is not None:
        codes = codes | -missing.view(np.int8)
    if size <= max(len(codes), FEW_CATEGORIES):
        return codes, np.arange(size)
    used, places = np.unique(np.append(codes, -1), return_inverse=True)
    return places[:-1] - 1, used[1:]
