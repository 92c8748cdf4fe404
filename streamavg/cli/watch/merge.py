"""Several files' lines in order of time, so that one file's backlog does not make another late."""

import time
from datetime import timedelta

import numpy as np

from streamavg._inputs.arrays import Ints
from streamavg._inputs.times import NEVER
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.sources.chunk import Chunk, sift
from streamavg.cli.sources.json_lines import JsonLines
from streamavg.cli.watch.lines import Lines, Piece
from streamavg.cli.watch.rotation import Followed


class Merge:
    """Holds a piece of each file that has one. A file's place moves only past what is taken."""

    def __init__(self, reading: ReadOptions, ahead: timedelta | None) -> None:
        self._columns = [one for one in reading.columns if one.option == "time"]
        self._decoder, self._ahead = Decoder(reading), ahead
        self._parsers: dict[Followed, JsonLines] = {}
        self._held: dict[Followed, tuple[Piece, Ints]] = {}

    def holds(self, file: Followed) -> bool:
        return file in self._held

    def add(self, file: Followed, piece: Piece) -> None:
        """A line with no good time, or with an earlier one, keeps its place after the last."""
        micros = np.full(piece.data.count(b"\n") + (not piece.data.endswith(b"\n")), NEVER)

        def note(chunk: Chunk) -> None:
            lines = slice(None) if chunk.size == len(micros) else _lines_of(chunk)
            micros[lines] = np.asarray(self._decoder.times(chunk)).view(np.int64)

        parser = self._parsers.setdefault(file, JsonLines(self._columns))
        for chunk in parser.parse(piece.data, piece.path, 1, _pass):
            sift(chunk, note, _pass)
        if self._ahead is not None:
            micros[micros > (time.time() + self._ahead.total_seconds()) * 1e6] = NEVER
        self._held[file] = piece, np.maximum.accumulate(micros)

    def take(self, files: list[Followed]) -> Lines | None:
        """The lines up to the time that every piece reaches. Ties go by the order of `files`."""
        if not self._held:
            return None
        horizon = min(micros[-1] for _, micros in self._held.values())
        lines, starts, times = list[bytes](), list[tuple[int, Piece]](), []
        for file in filter(self.holds, files):
            piece, micros = self._held.pop(file)
            count = int(micros.searchsorted(horizon, "right"))
            own = piece.data.split(b"\n", count)
            rest = own.pop() if len(own) > count else b""
            if rest:
                self._held[file] = Piece(rest, piece.path, piece.line + count), micros[count:]
            file.consume(piece._replace(data=piece.data[: len(piece.data) - len(rest)]))
            starts.append((len(lines), piece))
            lines += own
            times.append(micros[:count])
        order = np.concatenate(times).argsort(kind="stable").tolist()

        def place(number: int) -> str:
            at = order[number - 1]
            start, piece = next(pair for pair in reversed(starts) if pair[0] <= at)
            return piece.place(at - start + 1)

        return Lines(b"\n".join([*map(lines.__getitem__, order), b""]), place)


def _lines_of(chunk: Chunk) -> list[int]:
    return [chunk.line(row) - 1 for row in range(chunk.size)]


def _pass(line: int, reason: str) -> None:
    """A bad line is reported when its turn comes to be counted."""
