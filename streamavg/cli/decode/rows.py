"""The files of a command as one stream of rows, with the truths beside the predictions."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing

from streamavg._inputs.labels import brief
from streamavg.cli._messages import InputError, say
from streamavg.cli._options import ReadOptions
from streamavg.cli._paths import check_inputs
from streamavg.cli._progress import Progress
from streamavg.cli.decode.join import paired
from streamavg.cli.sources.chunk import Chunk
from streamavg.cli.sources.files import read_chunks
from streamavg.cli.sources.names import SIDES, Wanted

_LEFT_OUT = "left out"  # in place of an option
_USUAL_ID = Wanted("id", "id", optional=True)  # it pairs no rows, but shows if they are out of line


class Rows(ExitStack):
    """Reads the files while it is entered, and shows the progress."""

    def __init__(self, paths: Sequence[str], reading: ReadOptions) -> None:
        super().__init__()
        self._reading, self._rowless = reading, list[str]()
        truth = [] if reading.truth is None else [reading.truth]
        self.progress = self.enter_context(Progress(check_inputs([*truth, *paths])))

    def of_models(self, models: Sequence[Sequence[str]], wanted: list[Wanted]) -> Iterator[Chunk]:
        """The rows of each model's files, side by side. A column says which model it is of."""
        reading = self._reading
        if reading.truth is None and not models[1:]:
            return self._end_to_end(models[0], wanted)
        shared = [one for one in wanted if one.option not in (*SIDES, "id")]
        ids = [one for one in wanted if one.option == "id"] or [_USUAL_ID]
        own = [one for one in wanted if one.option in SIDES]
        sides = []
        if reading.truth is not None:
            true = own.pop(0)
            sides.append(([reading.truth], [true]))
            if any(one.is_pattern for one in own):  # which must not take a copy of the truths
                own.append(true._replace(option=_LEFT_OUT, optional=True))
        for i, paths in enumerate(models):
            sides.append((list(paths), [one._replace(model=i) for one in own]))
        rows: Iterator[Chunk] | None = None
        found: set[Wanted] = set()
        for i, (paths, columns) in enumerate(sides):  # the first file with a shared column gives it
            is_last = i == len(sides) - 1
            may = [one._replace(optional=one in found or not is_last) for one in shared]
            chunks = self._end_to_end(paths, columns + ids + may)
            first = next(chunks)
            found |= {one._replace(optional=False) for one in first.columns}
            chunks = map(_settled, itertools.chain([first], chunks))
            names = sides[0][0][0], ", ".join(paths)
            rows = chunks if rows is None else paired(rows, chunks, names, reading)
        assert rows is not None
        return rows

    def _end_to_end(self, paths: Sequence[str], wanted: list[Wanted]) -> Iterator[Chunk]:
        rowless = []
        for path in paths:
            chunks = read_chunks(path, wanted, self._reading, self.progress.start(path))
            with closing(self.enter_context(closing(chunks))):
                if (first := next(chunks, None)) is None:
                    rowless.append(path)
                else:
                    yield first
                    yield from chunks
        if len(rowless) == len(paths):
            raise InputError(f"there are no rows to score under the header of {brief(rowless)}")
        self._rowless += rowless

    def warn(self) -> None:
        """A shard may well be empty, but it may also have been cut short."""
        if self._rowless:
            say(f"Warning: there are no rows under the header of {brief(self._rowless)}")


def _settled(chunk: Chunk) -> Chunk:
    """A shared column has one name, whether or not its file had to have it."""
    kept = [one for one in chunk.columns if one.option != _LEFT_OUT]
    return chunk.renamed({x: x if x.option == "id" else x._replace(optional=False) for x in kept})
