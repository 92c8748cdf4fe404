"""The wanted values of one JSON object, for `score` and `watch` alike."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any

from streamavg._inputs.labels import brief
from streamavg.cli.read.names import Wanted, find_columns

LONGEST_LINE = 16 * 2**20
TOO_LONG = "the line is over 16 MiB long, and a line should hold one sample"
FROM_PANDAS = '. From pandas, write JSON Lines with to_json(orient="records", lines=True)'


def _float_text(text: str) -> str:
    """In JSON 12E3 is a number. It gets the sign that tells it from a code."""
    if "." in text or not text.lower().partition("e")[2].isdigit():
        return text
    return text.lower().replace("e", "e+")


# Numbers stay as they were written, so that the one rule for labels reads them as it reads CSV.
NUMBERS_AS_TEXT: dict[str, Any] = {"parse_int": str, "parse_float": _float_text}


class _Object(dict[str, Any]):
    """A JSON object that remembers a repeated key."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


DECODER = json.JSONDecoder(object_pairs_hook=_Object, **NUMBERS_AS_TEXT)


def unlike_the_first(parts: Iterable[str | None]) -> ValueError:
    """The error for an object in which a pattern finds other keys than it first did."""
    return ValueError(
        f"only one of this object and the first has a key for {brief(sorted(parts, key=str))}: "
        "give every object the same keys"
    )


class Records:
    """Takes the wanted keys' values from objects. A read raises ValueError for a bad one."""

    def __init__(self, wanted: Sequence[Wanted]) -> None:
        self.columns: list[Wanted] = []  # of the values. The first object settles the patterns.
        self._dotted = [one.name.lower() for one in wanted if "." in one.name]
        self._has_patterns = any(one.is_pattern for one in wanted)
        self._find = lru_cache(maxsize=64)(lambda names: self._places(names, wanted))
        self._keys = [one.name for one in wanted]
        self._pick: Any = itemgetter(object())  # finds nothing, until a line shows the spelling
        self._quick = json.JSONDecoder(**NUMBERS_AS_TEXT).raw_decode

    def split(self, text: str) -> tuple[list[str], Any]:
        """The whole lines in `text`, and the quickest read that is right for them."""
        lines = text.split("\n")[:-1]
        filled = len(lines) - lines.count("")
        repeats = any(text.count(f'"{key}"') > filled for key in self._keys)
        careful = repeats or self._dotted or self._has_patterns
        return lines, self._read_carefully if careful else self._read

    def _read(self, line: str) -> Any:
        try:
            record, end = self._quick(line)
            if end == len(line):
                return self._pick(record)
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        return self._read_carefully(line)

    def _read_carefully(self, line: str) -> tuple[Any, ...] | None:
        """The line's values, or None for an empty line."""
        line = line.lstrip("\ufeff")
        if not line.strip():
            return None
        try:
            return self.values(DECODER.decode(line))
        except json.JSONDecodeError as error:
            raise ValueError(
                f"this is not JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1}): "
                "JSON Lines has one whole object on each line"
            ) from None
        except RecursionError:
            raise ValueError("this JSON is nested too deeply") from None

    def values(self, record: Any) -> tuple[Any, ...]:
        """The values of an object from `DECODER`, in the order of `columns`."""
        if not isinstance(record, _Object):
            raise ValueError("this is not a JSON object: each sample needs one, with its keys")
        pairs = record.pairs
        if self._dotted:
            pairs = pairs + [pair for pair in self._nested(pairs) if pair[0] not in record]
        return self._take(pairs, self._find(tuple([name for name, _ in pairs])))

    def _take(self, pairs: list[tuple[str, Any]], found: Any) -> tuple[Any, ...]:
        places, self._keys, self._pick = found
        return tuple([pairs[i][1] for i in places])

    def _nested(self, pairs: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        """The keys inside these, as "outer.inner". All that is wanted inside a null is null."""
        for outer, value in pairs:
            if isinstance(value, _Object):
                inside = [(f"{outer}.{name}", inner) for name, inner in value.pairs]
                yield from inside
                yield from self._nested(inside)
            elif value is None:
                lost = (name for name in self._dotted if name.startswith(f"{outer.lower()}."))
                yield from ((name, None) for name in lost if "*" not in name)

    def _places(self, names: tuple[str, ...], wanted: Sequence[Wanted]) -> Any:
        """For objects with these keys: the columns' positions, their keys, and a getter of them."""
        places = find_columns(names, wanted, "key")
        self.columns = self.columns or list(places)
        if odd := [column.part for column in places.keys() ^ self.columns]:
            raise unlike_the_first(odd)
        keys = [names[places[column]] for column in self.columns]
        return [places[column] for column in self.columns], keys, itemgetter(*keys)
