"""One value for each option from a JSON object, for streams whose objects differ."""

from collections.abc import Collection, Sequence
from typing import Any

from streamavg.cli.read.names import Wanted, find_columns, matches
from streamavg.cli.read.records import Records, unlike_the_first

ABSENT: Any = object()


class Fields(Records):
    """Gives one value for each of `wanted`: for a pattern, a dict by what the * stood for.

    The keys of several `--score` options share one such dict. An object may lack the keys of the
    `optional` options, which then read as `ABSENT`.
    """

    def __init__(self, wanted: Sequence[Wanted], optional: Collection[str] = ()) -> None:
        super().__init__(wanted)
        self._optional = optional
        self._parts: dict[Wanted, set[str]] = {}  # what each pattern first found

    def split(self, text: str) -> tuple[list[str], Any]:
        return text.split("\n")[:-1], self._read_carefully

    def _take(self, pairs: list[tuple[str, Any]], found: Any) -> tuple[Any, ...]:
        def value(place: Any) -> Any:
            if type(place) is dict:
                return {part: pairs[i][1] for part, i in place.items()}
            return ABSENT if place is None else pairs[place][1]

        return tuple(map(value, found))

    def _places(self, names: tuple[str, ...], wanted: Sequence[Wanted]) -> Any:
        """For objects with these keys: each value's position, a dict of positions, or None."""
        found = {one.option for one in wanted if matches(names, one)}
        needed = [one for one in wanted if one.option in found or one.option not in self._optional]
        places: dict[Wanted, Any] = {}
        scores = [one for one in wanted if one.option == "score"]
        for column, i in find_columns(names, needed, "key").items():
            if column.option == "score" and scores[1:]:
                places.setdefault(scores[0], {})[column.part or column.name] = i
            elif column.part is not None:
                places.setdefault(column._replace(part=None), {})[column.part] = i
            else:
                places[column] = i
        for one, place in places.items():
            parts = set(place) if type(place) is dict else set()
            if odd := self._parts.setdefault(one, parts) ^ parts:
                raise unlike_the_first(odd)
        return [places.get(one) for one in wanted if one not in scores[1:]]
