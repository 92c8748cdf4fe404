"""Standard input as whole lines, without ever waiting long for them."""

import codecs
import io
import os
import queue
import threading
from collections.abc import Iterator

from streamavg.cli._messages import InputError
from streamavg.cli._signals import Signals
from streamavg.cli.read.records import LONGEST_LINE

_WAIT = 0.1  # seconds
_BACKLOG = 2  # reads


def read_lines(signals: Signals) -> Iterator[str | None]:
    """Whole lines, "" after a wait, or None for one that is too long. Ends on a signal too."""
    bytes_to_text = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    decoder = io.IncrementalNewlineDecoder(bytes_to_text, translate=True)
    partial, size = list[str](), 0  # of the line that has begun
    for data in _reads(signals):
        text = "" if data is None else decoder.decode(data, final=not data)
        if data == b"":
            text += "\n"
        head, end, rest = text.partition("\n")
        if head and size <= LONGEST_LINE:
            partial.append(head)
            size += len(head.encode(errors="replace"))
            if size > LONGEST_LINE:
                yield None
                partial = []
        if not end:
            yield ""
            continue
        lines, end, begun = rest.rpartition("\n")
        yield ("".join(partial) + "\n" if size <= LONGEST_LINE else "") + lines + end
        partial, size = [begun], len(begun.encode(errors="replace"))


def _reads(signals: Signals) -> Iterator[bytes | None]:
    """What has come, None after a wait, and b"" at the end of the input."""
    reads: queue.Queue[bytes | OSError] = queue.Queue(_BACKLOG)

    def pump() -> None:
        try:
            while data := os.read(0, 2**18):
                reads.put(data)
            reads.put(b"")
        except OSError as error:
            reads.put(error)

    threading.Thread(target=pump, daemon=True).start()
    left = _BACKLOG + 1  # after a signal, what was already taken from the pipe still counts
    while left:
        try:
            data = reads.get(timeout=_WAIT)
        except queue.Empty:
            if signals.came:
                return
            yield None
            continue
        if isinstance(data, OSError):
            raise InputError(f"cannot read standard input: {data.strerror}")
        if signals.came and not data:  # the writer was stopped too, perhaps in mid-line
            return
        yield data
        left = left - signals.came if data else 0
