"""Finding the wanted columns among a header's names or a JSON object's keys."""

from collections.abc import Sequence

from streamavg._inputs.labels import brief, quoted

PADDING = ' \t\xa0"\ufeff'


def without_case(name: str) -> str:
    return name.strip(PADDING).lower()


def matches(names: Sequence[str], wanted: str) -> list[int]:
    """Where `wanted` is, as spelled or else in another letter case."""
    exact = [i for i, name in enumerate(names) if name.strip() == wanted]
    return exact or [
        i for i, name in enumerate(names) if without_case(name) == without_case(wanted)
    ]


def find_columns(
    names: Sequence[str], wanted: dict[str, str], noun: str = "column"
) -> dict[str, int]:
    """Each option's position among `names`."""
    places = {}
    for role, name in wanted.items():
        found = matches(names, name)
        if not found:
            raise ValueError(
                f"there is no {noun} {quoted(name)}. Found: {brief(names, 30) or 'none'}. "
                f"Choose one with --{role}"
            )
        if len(found) > 1:
            raise ValueError(f"the {noun} name {quoted(name)} is repeated: keep one of that name")
        places[role] = found[0]
    if places["true"] == places["pred"]:
        raise ValueError(f"--true and --pred both name the {noun} {quoted(wanted['true'])}")
    return places
