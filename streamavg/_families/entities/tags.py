"""What a tag means under each scheme, as a code that `find_entities` reads."""

from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from streamavg._errors import RefusedValueError
from streamavg._families.entities.finding import ROLES
from streamavg._inputs.labels import Label, quoted

Scheme: TypeAlias = Literal["IOB2", "IOE2", "IOBES", "BILOU"]


class _Prefixes(NamedTuple):
    """The prefixes that a scheme knows, and then those with each of `ROLES`."""

    known: str
    may_start: str
    may_end: str
    lead_on: str
    continuing: str


SCHEMES = {
    None: _Prefixes("BIES", "BIES", "BIES", "BI", "IE"),
    "IOB2": _Prefixes("BI", "B", "BI", "BI", "I"),
    "IOE2": _Prefixes("IE", "IE", "E", "I", "IE"),
    "IOBES": _Prefixes("BIES", "BS", "ES", "BI", "IE"),
    "BILOU": _Prefixes("BILU", "BU", "LU", "BI", "IL"),
}


def _has_form(tag: Label, prefixes: str) -> bool:
    if not isinstance(tag, str) or tag != tag.strip():
        return False
    return tag[1:2] in ("", "-") and tag[:1] in set(prefixes)


@lru_cache(maxsize=4096)
def read_tag(tag: str, scheme: Scheme | None) -> tuple[str, int] | None:
    """The type and the roles of a tag other than O, or None if the scheme cannot read it.

    As in seqeval, a bare prefix has the type "_", and a strict scheme trims a type's hyphens.
    """
    known, *holders = SCHEMES[scheme]
    if not _has_form(tag, known):
        return None
    roles = sum(role for role, prefixes in zip(ROLES, holders, strict=True) if tag[0] in prefixes)
    return (tag[2:] if scheme is None else tag[2:].strip("-")) or "_", roles


def unreadable(tag: Label, scheme: Scheme | None, side: str) -> RefusedValueError:
    """The refusal of a tag for which `read_tag` gave None."""
    others = [name for name, each in SCHEMES.items() if name and _has_form(tag, each.known)]
    if others:
        reader = "the default scheme" if scheme is None else f"the scheme {scheme}"
        return RefusedValueError(
            f"the {side} tag {quoted(tag)} has a prefix that {reader} lacks.",
            "Name the tags' own scheme, with " + " or ".join(f'scheme="{x}"' for x in others),
            about="entity_scheme",
        )
    if isinstance(tag, str) and tag != tag.strip():
        return RefusedValueError(
            f"the {side} tag {quoted(tag)} has white space around it: strip it"
        )
    *first, last = (f"{prefix}-PER" for prefix in SCHEMES[scheme].known)
    return RefusedValueError(
        f"the {side} tag {quoted(tag)} is neither O nor a prefix and a type, as in "
        f"{', '.join(first)} or {last}.",
        "If it is the truth of padding, name it in ignore=. If it is a bare type, and neighbours "
        "of one type make one entity, put I- before it and give no scheme",
        about="entity_tag",
    )


def needs_tags(reason: str) -> ValueError:
    advice = "Give the tag of each id, as in EntityAccumulator(tags=model.config.id2label)"
    return RefusedValueError(reason, advice, about="entity_ids")
