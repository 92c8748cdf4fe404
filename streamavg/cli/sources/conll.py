"""CoNLL files: a token on each line, with its tags last, and an empty line after a sentence."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from streamavg._inputs.labels import quoted
from streamavg.cli._messages import InputError
from streamavg.cli.sources.blocks import Block
from streamavg.cli.sources.chunk import Chunk
from streamavg.cli.sources.names import Wanted

_NO_TOKEN = (b"-DOCSTART-", b"-X-")  # they mark a document's or a sentence's start
_LONGEST_SENTENCE = 2**20  # tokens


def read_conll(blocks: Iterator[Block], path: str, wanted: Sequence[Wanted]) -> Iterator[Chunk]:
    """A row for each sentence. Its columns are the last fields, in the order wanted."""
    columns = [one for one in wanted if not one.optional]
    width, tags = len(columns), list[bytes]()  # token by token
    starts, lines = list[int](), list[int]()  # each sentence's first token, and its line
    is_open = False

    def chunk(count: int) -> Chunk:
        """Take the first `count` sentences out."""
        ends = [*starts, len(tags) // width][: count + 1]
        items = (pa.array(tags[i : ends[-1] * width : width], pa.string()) for i in range(width))
        lists = [pa.ListArray.from_arrays(ends, each) for each in items]
        result = Chunk.of_file(
            dict(zip(columns, lists, strict=True)), path, "sentence at line", lines[:count]
        )
        starts[:] = [start - ends[-1] for start in starts[count:]]
        del tags[: ends[-1] * width], lines[:count]
        return result

    for block in blocks:
        for number, line in enumerate(block.data.split(b"\n")[:-1], block.line):
            fields = line.split()
            if not fields or fields[0] in _NO_TOKEN:
                is_open = False
            elif len(fields) < width:
                raise InputError(
                    f"{path}, line {number}: {quoted(line.decode())} should end in a true tag and "
                    "a predicted one. If the truths are in another file, give it with --truth"
                )
            elif is_open or not _is_comment(fields):
                if not is_open:
                    starts.append(len(tags) // width)
                    lines.append(number)
                    is_open = True
                tags += fields[-width:]
        if len(starts) > is_open:
            yield chunk(len(starts) - is_open)
        if len(tags) > width * _LONGEST_SENTENCE:
            raise InputError(
                f"{path}, line {lines[0]}: this sentence has over {_LONGEST_SENTENCE:,} tokens, "
                "which is the limit. Put an empty line after each sentence"
            )
    if starts:
        yield chunk(len(starts))


def _is_comment(fields: list[bytes]) -> bool:
    """Such as "# sent_id = 7". A token may be # too, but then a tag ends its line."""
    is_tag = fields[-1] == b"O" or fields[-1][:2] in (b"B-", b"I-", b"E-", b"S-", b"L-", b"U-")
    return fields[0] == b"#" and not is_tag and (b"=" in fields or fields[1:2] == [b"id"])
