"""Which class each column of scores belongs to, where the columns have names of their own."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from streamavg._errors import RefusedValueError
from streamavg._inputs.labels import Label, brief, plain, quoted
from streamavg._inputs.twins import meaning

_GENERATED = ("column_{}", "field_{}", "f{}")  # what polars and numpy call unnamed columns
_LONGEST_AFFIX = 64
_NUMBERED = re.compile(r"(\D*?)([0-9]{1,18})(\D*)")
_SCORE_OF = re.compile(r"\.?(p|prob[a-z]*|score|pred)[_. ]", re.IGNORECASE)


def match_columns(
    own: Sequence[Label], classes: Sequence[Label] | None, truths: Collection[Label] = ()
) -> list[Label] | None:
    """The class of each column, or None for 0…K-1. Refuses names that leave that in doubt.

    A column that is named as a class, with or without a prefix and a suffix that all share, belongs
    to it. Columns with other names belong to `classes` in order. With no `classes`, the `truths`
    show how classes are spelled.

    >>> match_columns(["p_dog", "p_cat"], ["cat", "dog"])
    ['dog', 'cat']
    >>> match_columns(["p_0", "p_1"], ["cat", "dog"]), match_columns(["p_1", "p_0"], None)
    (['cat', 'dog'], [1, 0])
    """
    names = tuple(map(plain, own))
    if classes is None and any(isinstance(label, str) for label in truths):
        known = set(truths)
        return list(max(_stems(names), key=lambda stems: len(known.intersection(stems))))
    if classes is None:
        readings = (list(map(_loosely, stems)) for stems in _stems(names))
        return next((r for r in readings if all(isinstance(label, int) for label in r)), None)
    places = _places(names, tuple(classes))
    return list(classes) if places is None else [classes[place] for place in places]


def _numbers(names: tuple[Label, ...]) -> list[int] | None:
    """The numbers in names such as p_0 and p_1, which differ in nothing else."""
    matches = [match for name in names if (match := _NUMBERED.fullmatch(str(name)))]
    if len(matches) < len(names) or len({(match[1], match[3]) for match in matches}) != 1:
        return None
    return [int(match[2]) for match in matches]


@lru_cache(maxsize=16)  # a stream's batches have the same columns
def _places(names: tuple[Label, ...], classes: tuple[Label, ...]) -> tuple[int, ...] | None:
    """Each column's place among the classes, or None if the names do not tell."""
    positions = tuple(range(len(names)))
    if names == positions or any(names == tuple(map(f.format, positions)) for f in _GENERATED):
        return None
    exact = {label: place for place, label in enumerate(classes)}
    loose = {_loosely(label): place for label, place in exact.items()}
    numbers = _numbers(names)
    counts_up = numbers in (list(positions), [i + 1 for i in positions])
    for stems in _stems(names):
        places = tuple(exact.get(stem, loose.get(_loosely(stem), -1)) for stem in stems)
        if -1 not in places and len(set(places)) == len(places):
            if counts_up and stems is not names and places != tuple(sorted(places)):
                raise _in_doubt(names, classes, "Their numbers could be classes or positions.")
            return places
    if numbers is not None and numbers != sorted(numbers):
        raise _in_doubt(names, classes, "Their numbers are out of order.")
    for at, name in enumerate(() if counts_up else names):
        named = {loose[word] for word in _phrases(name) if word in loose}
        if named and at not in named:
            why = f"By position, {quoted(name)} would belong to another class."
            raise _in_doubt(names, classes, why)
    return None


def _loosely(label: Label) -> Label:
    """What is left of a name without its type, letter case, leading zeros and kind of spacing."""
    meant = meaning(label)
    if type(meant) is not str:
        return meant
    is_number = meant.isdecimal() and len(meant) < 19
    return int(meant) if is_number else re.sub(r"[\s._-]+", "_", meant.casefold())


def _phrases(name: Label) -> set[Label]:
    """Each run of words in a name."""
    words = re.findall(r"[^\W_]+", str(name))[:16]
    ends = range(1, len(words) + 1)
    return {_loosely("_".join(words[start:end])) for end in ends for start in range(end)}


def _stems(names: tuple[Label, ...]) -> Iterator[tuple[Label, ...]]:
    """The names, and then the names without each prefix and suffix that they share."""
    yield names
    if len(names) > 1 and all(type(name) is str for name in names):
        ends = _cuts([name[::-1] for name in names])
        for start in _cuts(names):
            for end in ends:
                yield tuple(name[start : len(name) - end] for name in names)


def _cuts(names: Sequence[str]) -> list[int]:
    """The places in the names' shared start where a class could begin: not within a number."""
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(min(names), max(names), strict=False))
    affix = "".join(letter for letter, _ in shared)[:_LONGEST_AFFIX].rstrip("0123456789")
    marks = (at + 1 for at, letter in enumerate(affix) if not letter.isalnum())
    return sorted({0, *marks, len(affix)})


def _in_doubt(names: Sequence[Label], classes: Sequence[Label], why: str) -> ValueError:
    return RefusedValueError(
        f"the columns of scores ({brief(names)}) do not clearly belong to the classes "
        f"({brief(classes)}). {why}",
        "Name each column as its class, or give an array with its columns in the classes' order",
        about="column_names",
    )


def check_positive_column(name: object, classes: Sequence[Label]) -> None:
    """Refuse the one column of scores if it is named as the first of (negative, positive)."""
    if type(name) is str and type(classes[0]) is str and name != classes[1]:
        prefix = _SCORE_OF.match(name)
        if _loosely(name[prefix.end() if prefix else 0 :]) == _loosely(classes[0]):
            raise ValueError(
                f"scores is named {quoted(name)}, but one column belongs to the positive class, "
                f"{quoted(classes[1])}: give that class's column, or swap the two classes"
            )
