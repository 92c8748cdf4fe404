"""Finding the wanted columns among a header's names or a JSON object's keys."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from streamavg._inputs.labels import brief, quoted

PADDING = ' \t\xa0"\ufeff'
MOST_CLASSES = 100_000  # of the scores or the flags in a row
SIDES = ("true", "baseline", "pred", "score")  # the truth, and what the models gave


class Wanted(NamedTuple):
    """A column that an option asks for."""

    option: str  # such as "true", for --true
    name: str  # as it was typed
    is_pattern: bool = False  # whether a * in the name stands for any text
    part: str | None = None  # in a column that a pattern found, the text that * stood for
    optional: bool = False  # whether the file may lack it, as another may have it
    model: int = 0  # in `compare`, the place of its file among those given

    @property
    def title(self) -> str:
        """The column's name, for a message."""
        return quoted(self.name if self.part is None else self.name.replace("*", self.part, 1))

    @property
    def is_unnamed(self) -> bool:
        """Whether the name is only the option's default."""
        return self.name == f"y_{self.option}"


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
    pattern = re.compile("(.+)".join(map(re.escape, wanted.name.split("*", 1))), re.I | re.S)
    parts = (pattern.fullmatch(name.strip(PADDING)) for name in names)
    return [(wanted._replace(part=part[1]), i) for i, part in enumerate(parts) if part]


def only_column(wanted: Sequence[Wanted]) -> Wanted | None:
    """What the only column of a file stands for, if that needs no name."""
    needed = [one for one in wanted if not one.optional]
    return needed[0] if len(needed) == 1 and needed[0].is_unnamed else None


def find_columns(
    names: Sequence[str], wanted: Sequence[Wanted], noun: str = "column"
) -> dict[Wanted, int]:
    """Each wanted column's position among `names`, in the order wanted."""
    found = [matches(names, one) for one in wanted]
    for one, columns in zip(wanted, found, strict=True):
        if len(columns) > MOST_CLASSES:
            raise ValueError(
                f"{one.title} fits {len(columns):,} {noun}s, and the limit is {MOST_CLASSES:,} "
                "classes. Is each a sample? Give each sample a row"
            )
    # A pattern leaves a column to a name, as 'y_*' does y_true, or to a pattern that says more.
    least: dict[int, int] = {}
    for column, i in (pair for columns in found for pair in columns):
        least[i] = min(len(column.part or ""), least.get(i, len(names[i])))
    places: dict[Wanted, int] = {}
    has_model = any(one.option in SIDES[1:] for one in wanted)
    for one, columns in zip(wanted, found, strict=True):
        columns = [(column, i) for column, i in columns if len(column.part or "") == least[i]]
        if not (columns or one.optional):
            raise ValueError(
                f"there is no {noun} {one.title}. Found: {brief(names, 30) or 'none'}. "
                f"Choose one with --{one.option}"
                + ", or give the file of truths with --truth"
                * (one.option == "true" and has_model)
            )
        for column, i in columns:
            if places.setdefault(column, i) != i:
                raise ValueError(
                    f"the {noun} name {column.title} is repeated: keep one of that name"
                )
    owners: dict[int, str] = {}  # the truth and each model need columns of their own
    for column, i in places.items():
        if column.option in SIDES and owners.setdefault(i, column.option) != column.option:
            raise ValueError(
                f"--{owners[i]} and --{column.option} both name the {noun} {column.title}"
            )
    return places
