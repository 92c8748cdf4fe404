"""Which class each of several columns of scores belongs to."""

import os
import re
from collections.abc import Collection, Hashable, Sequence

from streamavg._inputs.labels import Label, brief, in_order, spelled_number


def classes_of(
    names: Sequence[Hashable], declared: Sequence[Label] | None, truths: Collection[Label]
) -> list[Label] | None:
    """The class that each column names, or None where the names say nothing and order decides.

    A name may have a start and an end that all the names share.

    >>> classes_of(["p_dog", "p_cat"], ["cat", "dog"], ())
    ['dog', 'cat']
    >>> classes_of(["p_0", "p_10", "p_2"], None, {0, 2})
    [0, 10, 2]
    """
    readings = _readings(names)
    known = set(truths if declared is None else declared)
    best = max(readings, key=lambda labels: len(known.intersection(labels)))
    numbers = next((each for each in readings if all(isinstance(x, int) for x in each)), None)
    if declared is None:
        if not known.isdisjoint(best):
            return best
        is_numbered = known and all(isinstance(label, int) for label in known)
        return numbers if is_numbered else numbers or best
    if known.issuperset(best):
        return best
    if numbers is not None and set(numbers) == set(range(len(declared))):
        return [declared[number] for number in numbers]
    if known.isdisjoint(best) and numbers in (None, in_order(numbers or ())):
        _refuse_other_spellings(names, declared)
        return None
    raise _unmatched(names, declared)


def _readings(names: Sequence[Hashable]) -> list[list[Label]]:
    """The names as they are, and without each shared start and end, as text and as values."""
    texts = [name for name in names if isinstance(name, str)]
    readings: list[list[Label]] = [list(names)]
    if len(texts) == len(names):
        for start in range(_shared(texts) + 1):
            for end in range(_shared([text[start:][::-1] for text in texts]) + 1):
                cut = [text[start : len(text) - end] for text in texts]
                readings += [[*cut], list(map(_value, cut))]
    return [each for each in readings if None not in each and len(set(each)) == len(names)]


def _shared(texts: list[str]) -> int:
    """The length of the start that all share, short of digits: `p_10` and `p_11` are 10 and 11."""
    start = os.path.commonprefix(texts)  # noqa: RUF071
    return len(start.rstrip("0123456789")) if len(texts) > 1 else 0


def _value(text: str) -> Label:
    if text.isdecimal():  # also with leading zeros, as in p_007
        return int(text)
    number = {"true": True, "false": False}.get(text.lower(), spelled_number(text))
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _refuse_other_spellings(names: Sequence[Hashable], declared: Sequence[Label]) -> None:
    """Order must not decide against a name that holds a class, as `Dog score` does."""

    def words(label: Label) -> str:
        return " {} ".format(" ".join(re.findall(r"[^\W_]+", str(label).casefold())))

    for name, own in zip(map(words, names), map(words, declared), strict=False):
        if own not in name and any(words(label) in name for label in declared):
            raise _unmatched(names, declared)


def _unmatched(names: Sequence[Hashable], declared: Sequence[Label]) -> ValueError:
    return ValueError(
        f"the columns {brief(names)} do not match the classes {brief(declared)}: rename each "
        "column as its class, or give one column of arrays, in the order of the classes"
    )
