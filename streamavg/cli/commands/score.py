"""Counting prediction files into one state."""

from collections.abc import Iterator, Sequence

from streamavg import Counts, Grouped
from streamavg._inputs.labels import brief
from streamavg._state.stream import LiveState
from streamavg.cli._messages import InputError
from streamavg.cli._options import OutputOptions, ReadOptions
from streamavg.cli.decode import misread
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.decode.rows import Rows
from streamavg.cli.output.results import Summary, total_of
from streamavg.cli.sources.chunk import Chunk, joined, placing_errors

# Many users look like ids at first, if their rows are interleaved. So a column is judged at the
# end, and only in a long stream before it.
_FIRST_LOOK = 2_000_000  # rows
_MOST_JOINED, _ENOUGH_CELLS = 32, 2**22


def score_files(paths: Sequence[str], reading: ReadOptions, output: OutputOptions) -> LiveState:
    """Count the files as one stream, with what the output will need."""
    decoder, pairs = Decoder(reading), bool(output.explain or output.save or output.html)
    template = decoder.template(pairs, units=output.needs_units, threshold=output.threshold)
    state, rows, next_look = decoder.new_state(template), 0, _FIRST_LOOK
    with Rows(paths, reading) as files:
        chunks = files.of_models([paths], reading.columns)
        for chunk in _enlarged(chunks) if reading.grouped else chunks:
            with placing_errors(chunk):
                decoder.count(state, chunk)
            files.progress.show(rows := rows + chunk.size)
            if rows >= next_look:
                _refuse(paths, _like_ids(state, total_of(state), reading))
                next_look *= 4
    _refuse(paths, _faults(state, decoder, reading))
    files.warn()
    return state


def _enlarged(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """A batch has a cost for each group in it, so a few large ones are quicker than many small."""
    held: list[Chunk] = []
    for chunk in chunks:
        cells = sum(one.size * len(one.columns) for one in held)
        is_full = len(held) == _MOST_JOINED or cells >= _ENOUGH_CELLS
        if held and (is_full or _files(chunk) != _files(held[0])):
            yield joined(held)
            held = []
        held.append(chunk)
    if held:
        yield joined(held)


def _files(chunk: Chunk) -> list[str]:
    return [origin.path for origin in chunk.origins.values()]


def _refuse(paths: Sequence[str], faults: Iterator[str]) -> None:
    for fault in faults:
        raise InputError(f"{paths[0] if len(paths) == 1 else brief(paths, 3)}: {fault}")


def _faults(state: LiveState, decoder: Decoder, reading: ReadOptions) -> Iterator[str]:
    total = total_of(state)
    if not total.n:
        yield "no sample is counted, as every truth is one of --ignore or an empty list of tokens"
    yield from _like_ids(state, total, reading)
    if isinstance(total, Counts):
        yield from misread.about_labels(total, decoder, reading)
    yield from misread.about_times(decoder, reading)
    for part in _parts(state, reading):
        yield from misread.misdecoded(part, "groups")


def _parts(state: LiveState, reading: ReadOptions) -> list[set[object]]:
    """The values of each column of `--by`."""
    if not (reading.by and isinstance(state, Grouped)):
        return []
    if len(reading.by) == 1 and not reading.every:
        return [set(state)]
    return list(map(set, zip(*state, strict=True)))[: len(reading.by)]


def _like_ids(state: LiveState, total: Summary, reading: ReadOptions) -> Iterator[str]:
    if reading.many_classes:
        return
    if isinstance(total, Counts) and not reading.multilabel:
        true, pred = misread.sides(total)
        yield from misread.like_ids("true", reading.true, true, pred, total.n)
        yield from misread.like_ids("pred", reading.pred, pred, true, total.n)
    if isinstance(state, Grouped) and len(state) > 0.9 * total.n:
        for name, part in zip(reading.by, _parts(state, reading), strict=False):
            yield from misread.like_ids("by", name, part, set(), total.n)
