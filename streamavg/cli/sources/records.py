"""The wanted values of one JSON object, read by Python, which lets a key's type change."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from streamavg._inputs.labels import brief
from streamavg.cli.sources.names import Wanted, find_columns, matches

_Pairs = list[tuple[str, object]]


def float_text(text: str) -> str:
    """In JSON 12E3 is a number. It gets the sign that tells it from a code."""
    if "." in text or not text.lower().partition("e")[2].isdigit():
        return text
    return text.lower().replace("e", "e+")


class _Object(dict[str, object]):
    """A JSON object that remembers a repeated key."""

    def __init__(self, pairs: _Pairs) -> None:
        super().__init__(pairs)
        self.pairs = pairs


# Numbers stay as they were written, so that the one rule for labels reads them as it reads CSV.
DECODER = json.JSONDecoder(object_pairs_hook=_Object, parse_int=str, parse_float=float_text)


class Records:
    """Takes the wanted keys' values from objects. A read raises ValueError for a bad one.

    With `halves`, an object has a truth or a prediction, and any key that it lacks is null, but
    for those of the id and the time.

    Attributes:
        columns: Those of the values. The first object that a pattern finds keys in settles them.
        keys: Each column's key, as an object last spelled it.
    """

    def __init__(self, wanted: Sequence[Wanted], halves: bool = False) -> None:
        self._wanted, self._halves = list(wanted), halves
        self.columns: list[Wanted] = []
        self.keys: dict[Wanted, str] = {}
        self._dotted = [one.name.lower() for one in wanted if "." in one.name]
        self._places = lru_cache(maxsize=64)(self._find)

    def read(self, line: bytes) -> dict[Wanted, object] | None:
        """The line's values, or None for an empty line."""
        try:
            text = line.decode().lstrip("\ufeff")
            return self.values(DECODER.decode(text)) if text.strip() else None
        except UnicodeDecodeError:
            raise ValueError("this is not UTF-8 text: convert the stream, as with iconv") from None
        except json.JSONDecodeError as error:
            raise ValueError(
                f"this is not JSON ({error.msg.removesuffix(' at')} at character {error.pos + 1}): "
                "JSON Lines has one whole object on each line"
            ) from None
        except RecursionError:
            raise ValueError("this JSON is nested too deeply") from None

    def values(self, record: object) -> dict[Wanted, object]:
        """The values of an object from `DECODER`."""
        if not isinstance(record, _Object):
            raise ValueError("this is not a JSON object: each sample needs one, with its keys")
        pairs = record.pairs
        if self._dotted:
            pairs = pairs + [pair for pair in self._nested(pairs) if pair[0] not in record]
        places = self._places(tuple([name for name, _ in pairs]))
        values = {column: pairs[i][1] for column, i in places}
        if self._halves and not any(map(_is_half, values.items())):
            truth, output = self._wanted[:2]
            raise ValueError(
                f"there is neither a truth ({truth.title}) nor a prediction ({output.title}). "
                f"Choose their keys with --true and --{output.option}"
            )
        return values

    def _nested(self, pairs: _Pairs) -> Iterator[tuple[str, object]]:
        """The keys inside these, as "outer.inner". All that is wanted inside a null is null."""
        for outer, value in pairs:
            if isinstance(value, _Object):
                inside = [(f"{outer}.{name}", inner) for name, inner in value.pairs]
                yield from inside
                yield from self._nested(inside)
            elif value is None:
                lost = (name for name in self._dotted if name.startswith(f"{outer.lower()}."))
                yield from ((name, None) for name in lost if "*" not in name)

    def _find(self, names: tuple[str, ...]) -> list[tuple[Wanted, int]]:
        """Each column's position in objects with these keys."""
        wanted = self._wanted
        if self._halves:
            given = {"id", "time", *(one.option for one in wanted if matches(names, one))}
            wanted = [one for one in wanted if one.option in given]
        elif self.columns:  # the first object has settled which optional keys there are
            wanted = [one for one in wanted if not one.optional or _found_by(one, self.columns)]
        places = find_columns(names, wanted, "key")
        for one in wanted:
            known, found = ({*_found_by(one, each)} for each in (self.keys, places))
            if known and (odd := known ^ found) and not one.optional:
                raise ValueError(
                    "only one of this object and the first has a key for "
                    f"{brief(sorted(str(column.part) for column in odd))}: "
                    "give every object the same keys"
                )
        self.keys |= {column: names[i] for column, i in places.items()}
        self.columns = [
            column
            for one in self._wanted
            for column in _found_by(one, self.keys) or [one] * (self._halves and not one.is_pattern)
        ]
        return list(places.items())


def _found_by(wanted: Wanted, columns: Iterable[Wanted]) -> list[Wanted]:
    return [column for column in columns if column._replace(part=None) == wanted]


def _is_half(item: tuple[Wanted, object]) -> bool:
    """Logs with one schema write null for the other half, but a null prediction may abstain."""
    column, value = item
    return column.option in ("pred", "score") or (column.option == "true" and value is not None)
