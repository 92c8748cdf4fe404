"""Finding the wanted columns among a header's names or a JSON object's keys."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from streamavg._inputs.labels import brief, quoted

PADDING = ' \t\xa0"\ufeff'
LABEL_OPTIONS = ("true", "pred", "baseline", "by")  # their cells repeat, so they are read coded


class Wanted(NamedTuple):
    """A column that an option asks for."""

    option: str  # such as "true", for --true
    name: str  # as it was typed
    is_pattern: bool = False  # whether a * in the name stands for any text
    part: str | None = None  # in a column that a pattern found, the text that * stood for

    @property
    def title(self) -> str:
        """The column's name, for a message."""
        return quoted(self.name if self.part is None else self.name.replace("*", self.part, 1))


def without_case(name: str) -> str:
    return name.strip(PADDING).lower()


def matches(names: Sequence[str], wanted: Wanted) -> list[tuple[Wanted, int]]:
    """Each column that `wanted` stands for, and its position.

    A name matches as spelled or, failing that, in another letter case or as a pattern.
    """
    found = [i for i, name in enumerate(names) if name.strip() == wanted.name]
    lower = without_case(wanted.name)
    found = found or [i for i, name in enumerate(names) if without_case(name) == lower]
    if found or not wanted.is_pattern:
        return [(wanted, i) for i in found]
    pattern = re.compile("(.+)".join(map(re.escape, wanted.name.split("*", 1))), re.IGNORECASE)
    parts = (pattern.fullmatch(name.strip(PADDING)) for name in names)
    return [(wanted._replace(part=part[1]), i) for i, part in enumerate(parts) if part]


def find_columns(
    names: Sequence[str], wanted: Sequence[Wanted], noun: str = "column"
) -> dict[Wanted, int]:
    """Each wanted column's position among `names`, in the order wanted."""
    found = [matches(names, one) for one in wanted]
    named = {i for columns in found for column, i in columns if column.part is None}
    places: dict[Wanted, int] = {}
    for one, columns in zip(wanted, found, strict=True):
        # A pattern leaves alone a column that another option names, as 'y_*' does y_true.
        columns = [(column, i) for column, i in columns if column.part is None or i not in named]
        if not columns:
            raise ValueError(
                f"there is no {noun} {one.title}. Found: {brief(names, 30) or 'none'}. "
                f"Choose one with --{one.option}"
            )
        for column, i in columns:
            if places.setdefault(column, i) != i:
                raise ValueError(
                    f"the {noun} name {column.title} is repeated: keep one of that name"
                )
    owners: dict[int, str] = {}  # the truth and each model need columns of their own
    for column, i in places.items():
        is_side = column.option in ("true", "baseline", "pred", "score")
        if is_side and (owner := owners.setdefault(i, column.option)) != column.option:
            raise ValueError(f"--{owner} and --{column.option} both name the {noun} {column.title}")
    return places
