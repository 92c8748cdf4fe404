"""A text file as blocks of whole lines."""

import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from streamavg.cli._messages import InputError
from streamavg.cli.read.records import FROM_PANDAS, LONGEST_LINE, TOO_LONG

BLOCK = 2**20  # characters
LARGEST_ARRAY = 2**28  # characters
ARRAY_OF_OBJECTS = re.compile(rb"\s*\[\s*\{")


class Block(NamedTuple):
    data: bytes  # UTF-8, with every line ending in \n
    line: int  # the number of its first line

    def line_at(self, offset: int) -> int:
        return self.line + self.data.count(b"\n", 0, offset)


def read_blocks(file: IO[bytes], path: str, encoding: str) -> Iterator[Block]:
    """Decode the file a block at a time. A JSON array, which need have no lines, is one block."""

    def undecodable(line: int, sign: str = "") -> InputError:
        return InputError(
            f"{path}, line {line}: this is not {encoding} text{sign}. Name the file's encoding "
            "with --encoding, such as cp1252 or utf-16. That applies to every file: if they "
            "differ, score each encoding's files apart with --save, then merge"
        )

    # An undecodable byte becomes a surrogate, which fails to encode at a known place.
    text, line = io.TextIOWrapper(file, encoding, "surrogateescape"), 1
    try:
        while content := text.read(BLOCK):
            content += text.readline(LONGEST_LINE + 1)
            content = content.removeprefix("\ufeff")
            whole = line == 1 and ARRAY_OF_OBJECTS.match(content[:BLOCK].encode())
            if whole:
                content += text.read(LARGEST_ARRAY + 1 - len(content))
                if len(content) > LARGEST_ARRAY:
                    raise InputError(
                        f"{path}: a JSON array is read whole, and this one is over 256 MiB. "
                        f"JSON Lines has no limit{FROM_PANDAS}"
                    )
            data = (content if content.endswith("\n") else content + "\n").encode()
            block = Block(data, line)
            if (nul := data.find(0)) >= 0:  # UTF-16 without a byte-order mark
                raise undecodable(block.line_at(nul), " (it holds a NUL)")
            last = data.rfind(b"\n", 0, -1) + 1
            if len(data) - last - 1 > LONGEST_LINE and not whole:
                way = FROM_PANDAS if block.line_at(last) == 1 and data[0] in b"{[" else ""
                raise InputError(f"{path}, line {block.line_at(last)}: {TOO_LONG}{way}")
            yield block
            line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    except UnicodeEncodeError as error:
        raise undecodable(line + error.object.count("\n", 0, error.start)) from None
    except UnicodeError:
        raise undecodable(line) from None
    finally:
        if not file.closed:
            text.detach()
