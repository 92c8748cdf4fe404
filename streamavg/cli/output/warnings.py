"""Warnings about counts that are valid, and often meant, but may not be."""

import re
from collections.abc import Iterable, Iterator

from streamavg._inputs.labels import Label, brief, in_order
from streamavg.cli._messages import say
from streamavg.cli.decode.gaps import MISSING, PERHAPS_MISSING
from streamavg.cli.decode.values import loosely
from streamavg.cli.output.results import Results, Summary

_MOST_NAMED = 5


def warn_about(counts: Summary, keys: Iterable[Label] = ()) -> None:
    for warning in (*about_classes(counts.classes, False), *_about_keys(keys)):
        say(f"Warning: {warning}")


def doubts(labels: Results) -> Iterator[str]:
    """The warnings about all the samples' classes, and about the keys of their groups."""
    yield from about_classes(labels.total.classes, bool(labels.settings.get("classes")))
    yield from _about_keys(labels.keys)


def _about_keys(keys: Iterable[Label]) -> Iterator[str]:
    parts = {part for key in keys for part in (key if isinstance(key, tuple) else [key])}
    return _lookalikes(parts, "groups")


def about_classes(classes: list[Label], are_declared: bool) -> Iterator[str]:
    yield from _lookalikes(classes, "labels")
    texts = [label for label in classes if isinstance(label, str)]
    missing = list(filter(MISSING.fullmatch, texts))
    if len(texts) < len(classes):
        missing += filter(PERHAPS_MISSING.fullmatch, set(texts).difference(missing))
    elif "?" in texts and any(re.match("[0-9]+:", text) for text in texts):  # Weka's labels
        missing.append("?")
    if missing and not are_declared:
        yield (
            "these labels look like missing values, but are counted as classes: "
            f"{brief(missing, 10)}. Leave such a prediction empty, to abstain, and leave out such "
            "a truth with --ignore"
        )


def _lookalikes(labels: Iterable[Label], noun: str) -> Iterator[str]:
    alike: dict[str, list[Label]] = {}
    for label in labels:
        alike.setdefault(loosely(label), []).append(label)
    if sets := sorted((in_order(each) for each in alike.values() if each[1:]), key=str):
        by_case = all(len({str(label).casefold() for label in each}) == 1 for each in sets)
        how = "letter case" if by_case else "letter case, spacing, punctuation or Unicode form"
        more = f"; and {len(sets) - _MOST_NAMED:,} more" if len(sets) > _MOST_NAMED else ""
        named = "; ".join(map(brief, sets[:_MOST_NAMED]))
        yield f"these {noun} differ only in {how}, and are counted apart: {named}{more}"
