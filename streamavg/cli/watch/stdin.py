"""Standard input as whole lines, without ever waiting long for them."""

import os
import queue
import threading
from collections.abc import Iterator

from streamavg.cli._messages import InputError
from streamavg.cli.sources.blocks import LONGEST_LINE
from streamavg.cli.watch.lines import Piece
from streamavg.cli.watch.signals import Signals

PAUSE = 0.1  # seconds
_READ, _BACKLOG = 2**18, 8  # bytes; reads


def read_pieces(signals: Signals) -> Iterator[Piece | None]:
    """Whole lines, or None after a wait. Ends on a signal too."""
    line, begun, size = 1, list[bytes](), 0  # of the line that is not yet whole
    for data in _reads(signals):
        head, end, rest = (b"\n" if data == b"" else data or b"").partition(b"\n")
        size += len(head)
        begun = [*begun, head] if size <= LONGEST_LINE else []
        if not end:
            yield None
            continue
        lines, end, rest = rest.rpartition(b"\n")
        piece = Piece(b"".join([*begun, b"\n", lines, end]), "", line, 0, size > LONGEST_LINE)
        yield piece
        line, begun, size = line + piece.data.count(b"\n"), [rest], len(rest)


def _reads(signals: Signals) -> Iterator[bytes | None]:
    """All that has come, None after a wait, and b"" at the end of the input."""
    reads: queue.Queue[bytes | OSError] = queue.Queue(_BACKLOG)

    def pump() -> None:
        try:
            while data := os.read(0, _READ):
                reads.put(data)
            reads.put(b"")
        except OSError as error:
            reads.put(error)

    threading.Thread(target=pump, daemon=True).start()
    left = 2  # after a signal, what was already taken from the pipe still counts
    while left:
        left -= signals.came
        try:
            taken = [reads.get(timeout=PAUSE)]
        except queue.Empty:
            yield None
            continue
        taken += [reads.get() for _ in range(reads.qsize())]
        if data := b"".join(part for part in taken if isinstance(part, bytes)):
            yield data
        if isinstance(last := taken[-1], OSError):
            raise InputError(f"cannot read standard input: {last.strerror}")
        if not last:
            if not signals.came:  # or the writer was stopped too, perhaps in mid-line
                yield b""
            return
