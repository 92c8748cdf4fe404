"""A comparison's settings, which are three of an accumulator's."""

from dataclasses import dataclass

from streamavg._families.paired.table import MAX_CLASSES
from streamavg._inputs.settings import Settings, read_settings
from streamavg._storage import document
from streamavg._storage.document import Document, Style, field, optional

_ARGUMENTS = ("classes", "ignore", "background")


@dataclass(frozen=True)
class PairedSettings(Settings):
    max_classes: int = MAX_CLASSES

    def arguments(self) -> dict[str, object]:
        return {name: value for name, value in super().arguments().items() if name in _ARGUMENTS}

    def check_can_have_window(self, call: str) -> None:
        raise ValueError(
            f"{call} needs a time window, which a Comparison cannot have: leave it out, or count "
            "in Grouped(Comparison()) with the period as the key"
        )


def paired_settings(classes: object, ignore: object, background: object) -> Settings:
    checked = read_settings(classes, ignore, False, True, None, MAX_CLASSES, background=background)
    return PairedSettings(checked.classes, checked.ignore, background=checked.background)


def write_settings(settings: Settings, style: Style) -> Document:
    written = document.write_settings(settings, style)
    return {name: written[name] for name in _ARGUMENTS if name in written}


def load_settings(parent: Document, style: Style) -> Settings:
    written = field(parent, "settings", dict)
    is_open = optional(written, "classes", list) is None
    classes = None if is_open else style.labels(written, "classes")
    background = style.labels(written, "background") if "background" in written else None
    return paired_settings(classes, style.labels(written, "ignore"), background)
