"""An entity accumulator's checked arguments."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias, cast

from streamavg._cached import cached_property
from streamavg._errors import RefusedValueError
from streamavg._families.entities.sentences import SentenceReader
from streamavg._families.entities.tags import SCHEMES, Scheme
from streamavg._inputs.labels import Label, brief, in_order, plain, quoted, spelled_number
from streamavg._inputs.settings import MAX_CLASSES, Settings, read_settings
from streamavg._storage import document as stored
from streamavg._storage.document import Document, Style, load_settings, write_settings

Tags: TypeAlias = Mapping[int, str] | Mapping[str, str] | Iterable[str]
_FIXED = {"classes": None, "multilabel": True, "confusion": True, "max_classes": MAX_CLASSES}


@dataclass(frozen=True)
class EntitySettings(Settings):
    """To the stores of labels, a sentence is a multilabel sample whose classes may repeat."""

    itemized: ClassVar[bool] = True
    multilabel: bool = True
    scheme: Scheme | None = field(default=None, kw_only=True)
    tags: tuple[tuple[int, str], ...] | None = field(default=None, kw_only=True)  # sorted by id
    # The argument `ignore`. The field of that name stays empty, as a store would drop such types.
    padding: frozenset[Label] = field(default=frozenset(), kw_only=True)

    @cached_property
    def tag_of(self) -> dict[int, str]:
        return dict(self.tags or ())

    @cached_property
    def reader(self) -> SentenceReader:
        return SentenceReader(self.scheme, self.tag_of, self.padding)

    def items_of(self, y_true: object, y_pred: object) -> tuple[list[Label], list[Label]]:
        """What a store counts for one sentence."""
        return self.reader.read_one(y_true, y_pred)

    def arguments(self) -> dict[str, object]:
        is_list = list(self.tag_of) == list(range(len(self.tag_of)))
        tags = list(self.tag_of.values()) if is_list else dict(self.tag_of)
        own = {
            "scheme": self.scheme,
            "tags": tags or None,
            "ignore": in_order(self.padding) or None,
        }
        return own | {"window": self.window, "units": self.units}

    def check_same(self, other: Settings, names: tuple[str, ...] | None = None) -> None:
        if names is None and isinstance(other, EntitySettings) and self.padding != other.padding:
            Settings(ignore=self.padding).check_same(Settings(ignore=other.padding))
        super().check_same(other, names)

    def _shown(self, name: str) -> str:
        if name == "tags" and self.tags:
            return f"tags=[{brief(self.tag_of.values())}]"
        return super()._shown(name).replace("padding=", "ignore=", 1)


def read_entity_settings(
    scheme: object, tags: Tags | None, ignore: object, window: object, units: object
) -> EntitySettings:
    if not isinstance(scheme, str | None) or scheme not in SCHEMES:
        raise ValueError(f"scheme must be one of {brief(SCHEMES)}, not {quoted(scheme)}")
    shared = read_settings(None, ignore, True, True, window, MAX_CLASSES, units=units)
    by_id = None if tags is None else _read_tags(tags)
    if "O" in {dict(by_id or ()).get(label, label) for label in shared.ignore}:
        raise RefusedValueError(
            "ignoring the tag O would hide every false entity, and O is in no average anyway.",
            "Take it out of ignore, and give padding a truth of its own, such as -100",
            about="entity_ignore",
        )
    return EntitySettings(
        window=shared.window,
        units=shared.units,
        scheme=cast(Scheme | None, scheme),
        tags=by_id,
        padding=shared.ignore,
    )


def _read_tags(tags: Tags) -> tuple[tuple[int, str], ...]:
    if isinstance(tags, str | bytes | Set) or not isinstance(tags, Iterable):
        raise TypeError(
            f"tags must be a list in the order of the ids, or a dict by id, not {quoted(tags)}"
        )
    by_id: dict[int, str] = {}
    for given, name in tags.items() if hasattr(tags, "items") else enumerate(tags):
        key, tag = plain(given), plain(name)
        number = spelled_number(key) if isinstance(key, str) else key  # JSON's keys are text
        if not (isinstance(number, int) and isinstance(tag, str)) or number in by_id:
            raise ValueError(
                f"tags maps {quoted(key)} to {quoted(tag)}, but needs one text for each whole "
                "number: give id2label, not label2id"
            )
        by_id[int(number)] = tag
    if not by_id:
        raise ValueError("tags is empty: leave it out, and give the tags themselves as text")
    return tuple(sorted(by_id.items()))


def write_entity_settings(settings: EntitySettings, style: Style) -> Document:
    shared = write_settings(settings, style)
    return {name: value for name, value in shared.items() if name not in _FIXED} | {
        "ignore": style.written(settings.padding),
        "scheme": settings.scheme,
        "ids": list(settings.tag_of),
        "tags": list(settings.tag_of.values()),
    }


def load_entity_settings(parent: Document, style: Style) -> EntitySettings:
    written = stored.field(parent, "settings", dict)
    shared = load_settings({"settings": written | _FIXED}, style)
    ids, tags = (stored.field(written, name, list) for name in ("ids", "tags"))
    stored.require(len(set(ids)) == len(ids) == len(tags), "the ids do not fit the tags")
    return read_entity_settings(
        stored.optional(written, "scheme", str),
        dict(zip(ids, tags, strict=True)) or None,
        shared.ignore,
        shared.window,
        shared.units,
    )
