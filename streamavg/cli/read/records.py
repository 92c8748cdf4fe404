"""One line of JSON Lines, for `score` and `watch` alike."""

import json
from operator import itemgetter
from typing import Any

from streamavg.cli.read.names import find_columns

LONGEST_LINE = 16 * 2**20
TOO_LONG = "the line is over 16 MiB long, and a line should hold one sample"
FROM_PANDAS = '. From pandas, write JSON Lines with to_json(orient="records", lines=True)'

# Numbers stay as they were written, so that the one rule for labels reads them as it reads CSV.
_AS_TEXT: dict[str, Any] = {"parse_int": str, "parse_float": str}


class _Object(dict[str, Any]):
    """A JSON object that remembers a repeated key."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.names = [name for name, _ in pairs]


class Records:
    """Takes the wanted keys' values from lines. A read raises ValueError for a bad one."""

    def __init__(self, wanted: dict[str, str]) -> None:
        self._wanted, self._keys = wanted, list(wanted.values())
        self._pick: Any = itemgetter(object())  # finds nothing, until a line shows the spelling
        self._quick = json.JSONDecoder(**_AS_TEXT).raw_decode
        self._careful = json.JSONDecoder(object_pairs_hook=_Object, **_AS_TEXT).decode

    def split(self, text: str) -> tuple[list[str], Any]:
        """The whole lines in `text`, and the quickest read that is right for them."""
        lines = text.split("\n")[:-1]
        filled = len(lines) - lines.count("")
        repeats = any(text.count(f'"{key}"') > filled for key in self._keys)
        return lines, self._read_carefully if repeats else self._read

    def _read(self, line: str) -> Any:
        try:
            record, end = self._quick(line)
            if end == len(line):
                return self._pick(record)
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
        return self._read_carefully(line)

    def _read_carefully(self, line: str) -> tuple[Any, ...] | None:
        """The values, in the order wanted, or None for an empty line."""
        line = line.lstrip("\ufeff")
        if not line.strip():
            return None
        try:
            record = self._careful(line)
        except json.JSONDecodeError as error:
            raise ValueError(
                f"this is not JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1}): "
                "JSON Lines has one whole object on each line"
            ) from None
        except RecursionError:
            raise ValueError("this JSON is nested too deeply") from None
        if not isinstance(record, _Object):
            raise ValueError("this is not a JSON object: each line needs one, as in JSON Lines")
        places = find_columns(record.names, self._wanted, "key")
        self._keys = [record.names[place] for place in places.values()]
        self._pick = itemgetter(*self._keys)
        return tuple(self._pick(record))
