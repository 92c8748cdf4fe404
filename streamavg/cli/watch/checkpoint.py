"""The file of `--save`: the states as `streamavg.save` writes them, and what only `watch` reads."""

import json
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar, cast

from streamavg import LabelJoiner, Monitor, Within, dumps, loads
from streamavg._inputs.labels import quoted
from streamavg._state.grouped import template_of
from streamavg._state.mergeable import Stored
from streamavg._state.stream import LiveState, Stream
from streamavg._storage import document
from streamavg._storage.document import Document
from streamavg._storage.files import write_atomically
from streamavg.cli._messages import InputError, file_errors
from streamavg.cli._states import load_state

_Stored = TypeVar("_Stored", bound=Stored)
_OF_ALARM, _OF_ID = {"state", "history", "monitor"}, {"state", "joiner", "event_time"}


@dataclass
class Checkpoint:
    """What was saved. All is None or empty where there is no file yet."""

    path: str | None
    state: LiveState | None = None
    history: LiveState | None = None
    monitor: Monitor | None = None
    joiner: LabelJoiner | None = None
    event_time: bool | None = None  # whether the joiner's times came from the lines
    options: Document = field(default_factory=dict)  # those that say what was counted
    files: Document = field(default_factory=dict)  # their places
    counts: dict[str, int] = field(default_factory=dict)  # of the files' lines, and of alarms

    @classmethod
    def read(cls, path: str | None) -> "Checkpoint":
        if path is None or not os.path.exists(path):
            return cls(path)
        parts = loaded if isinstance(loaded := load_state(path), dict) else {"state": loaded}
        if isinstance(joiner := parts.get("joiner"), LabelJoiner) and type(joiner.state) is list:
            parts.update(zip(("state", "history"), joiner.state, strict=False))
        kinds = {"monitor": Monitor, "joiner": LabelJoiner, "event_time": bool}
        if parts.keys() not in ({"state"}, _OF_ALARM, _OF_ID, _OF_ALARM | _OF_ID) or not all(
            isinstance(part, kinds.get(name, LiveState)) for name, part in parts.items()
        ):
            raise InputError(f"{path} is a checkpoint, but not of watch: choose another file")
        with file_errors(path):
            own = json.loads(Path(path).read_bytes()).get("watch", {})
        for name in ("options", "files", "counts"):
            parts[name] = document.field(own, name, dict) if name in own else {}
        return cls(path, **parts)

    def write(self) -> None:
        """The one state, or a dict where there is more. A joiner is saved with its states."""
        assert self.path is not None
        assert self.state is not None
        parts: dict[str, object] = {} if self.monitor is None else {"monitor": self.monitor}
        if self.joiner is not None:
            parts = {"joiner": self.joiner, "event_time": self.event_time} | parts
        elif parts:
            parts = {"state": self.state, "history": self.history} | parts
        own = {"options": self.options, "files": self.files, "counts": self.counts}
        added = json.dumps({name: x for name, x in own.items() if x}, separators=(",", ":"))
        with file_errors(self.path):
            text = dumps(parts or self.state).removesuffix("}")
            write_atomically(self.path, f'{text},"watch":{added}}}'.encode())

    def check_options(self, options: Document) -> None:
        """Refuse to pool what other keys hold, such as another model's predictions."""
        for name, was in self.options.items():
            if _folded(was) != _folded(options.get(name)):
                given = was if isinstance(was, list) else [was]
                words = " ".join(f"--{name}" + f" {quoted(x)}" * (x is not True) for x in given)
                raise self.refusal(
                    f"was made with {words}" if was else f"was made without --{name}"
                )

    def resumed(self, saved: LiveState | None, new: LiveState) -> LiveState:
        """The saved counts under the new state's `max_ahead` and `by`, if all else is the same."""
        if saved is None:
            return new
        if type(saved) is not type(new) or _settings(saved) != _settings(new):
            raise self.refusal(f"holds {saved!r}, but these options ask for {new!r}")
        if isinstance(saved, Stream) and saved.settings == template_of(new).settings:
            return saved
        ours = json.loads(dumps(new))
        return changed(saved, {name: ours[name] for name in ("settings", "by") if name in ours})

    def refusal(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} {reason}: "
            "resume with the options that it was made with, or choose another file"
        )


def changed(state: _Stored, fields: Document) -> _Stored:
    """The same counts, with other values in these fields of their document."""
    return cast(_Stored, loads(json.dumps(json.loads(dumps(state)) | fields))) if fields else state


def _settings(state: LiveState) -> tuple[type, dict[str, object]]:
    settings = (template := template_of(state)).settings
    if isinstance(window := settings.get("window"), Within):
        settings["window"] = replace(window, max_ahead=None)
    return type(template), settings


def _folded(value: object) -> str:
    """Keys are matched whatever their letter case."""
    return json.dumps(value).lower()
