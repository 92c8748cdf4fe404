"""A comparison's settings, which are two of an accumulator's."""

from dataclasses import dataclass
from typing import Any

from streamavg._families.paired.triples import MAX_CLASSES
from streamavg._inputs.settings import Settings, read_settings
from streamavg._storage import document
from streamavg._storage.document import Document, Style, field, optional

_ARGUMENTS = ("classes", "ignore")


@dataclass(frozen=True)
class PairedSettings(Settings):
    max_classes: int = MAX_CLASSES

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in super().arguments().items() if name in _ARGUMENTS}

    def check_can_have_window(self, call: str) -> None:
        raise ValueError(
            f"{call} needs a time window, which a Comparison cannot have: leave it out, or count "
            "in Grouped(Comparison()) with the period as the key"
        )


def paired_settings(classes: Any, ignore: Any) -> Settings:
    checked = read_settings(classes, ignore, False, True, None, MAX_CLASSES)
    return PairedSettings(checked.classes, checked.ignore)


def write_settings(settings: Settings, style: Style) -> Document:
    written = document.write_settings(settings, style)
    return {name: written[name] for name in _ARGUMENTS}


def load_settings(parent: Document, style: Style) -> Settings:
    written = field(parent, "settings", dict)
    is_open = optional(written, "classes", list) is None
    classes = None if is_open else style.labels(written, "classes")
    return paired_settings(classes, style.labels(written, "ignore"))
