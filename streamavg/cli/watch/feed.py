"""The lines to count: from standard input, or from files, which are merged in order of time."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict

from streamavg._storage.document import Document, field
from streamavg.cli._messages import InputError, file_errors
from streamavg.cli._paths import check_inputs
from streamavg.cli.watch.lines import Lines
from streamavg.cli.watch.log import Log, Place, open_found
from streamavg.cli.watch.merge import Merge
from streamavg.cli.watch.rotation import Followed, find, rotation_mark
from streamavg.cli.watch.signals import Signals
from streamavg.cli.watch.stdin import PAUSE, read_pieces


def read_standard_input(signals: Signals) -> Iterator[Lines | None]:
    """Lines, or None after a wait."""
    return (piece and Lines.of(piece) for piece in read_pieces(signals))


class Files:
    """Follows the files. Their places move past lines as they are handed over.

    A checkpoint names a file by its path from the checkpoint's folder, so the two can move
    together. It keeps the places of files that this run is not given.
    """

    def __init__(
        self,
        paths: Sequence[str],
        save: str | None,
        saved: Document,
        complain: Callable[[str], None],
    ) -> None:
        self._folder = os.path.dirname(os.path.abspath(save or os.curdir))
        self._others, self._followed = dict(saved), dict[str, Followed]()
        names = {path: os.path.relpath(path, self._folder) for path in paths}
        # In the midst of a rotation, a file that has a place may be absent.
        check_inputs([path for path in paths if names[path] not in saved or os.path.exists(path)])
        older = {path: [x for x in paths if _is_rotated(x, path)] for path in paths}
        for path in paths:
            if os.path.exists(path) and not os.path.isfile(path):
                raise InputError(f"{path} is a pipe or a device: give it as standard input")
            if not any(path in each for each in older.values()):
                self._followed[names[path]] = followed = Followed(path, complain)
                with file_errors(path):
                    self._start(followed, names[path], {*names.values()}, older[path])

    def _start(self, followed: Followed, name: str, given: set[str], older: list[str]) -> None:
        if name not in self._others:
            renamed = (x for x in self._others.keys() - given if self._was(x, followed.path))
            name = next(renamed, name)
        if name in self._others:
            entry = self._others.pop(name)
            followed.resume(_places(entry), field(entry, "since", int))
        else:
            followed.begin(older)

    def _was(self, name: str, path: str) -> bool:
        """Whether the file at `path` was counted under another name."""
        if (found := find(path)) is None:
            return False
        is_gone = not os.path.exists(os.path.join(self._folder, name))
        with closing(open_found(found)) as file:
            return any(
                place.offset and (is_gone or place.inode == found.inode) and Log(place).is_in(file)
                for place in _places(self._others[name])
            )

    def places(self) -> Document:
        return self._others | {
            name: {"since": followed.since, "logs": [asdict(log.place) for log in followed.logs]}
            for name, followed in self._followed.items()
        }

    def close(self) -> None:
        for followed in self._followed.values():
            followed.close()

    def read(
        self, signals: Signals, merge: Merge | None, until_end: bool
    ) -> Iterator[Lines | None]:
        """Lines, or None after a wait."""
        files = list(self._followed.values())
        merge = merge if files[1:] else None
        while not signals.came:
            is_idle = True
            for followed in files:
                with file_errors(followed.path):
                    piece = None if merge and merge.holds(followed) else followed.peek()
                    if piece and merge and not piece.is_long:
                        merge.add(followed, piece)
                        continue
                    if piece:
                        followed.consume(piece)
                if piece:
                    is_idle = False
                    yield Lines.of(piece)
            if merge and is_idle and (lines := merge.take(files)):
                yield lines
            elif is_idle and until_end:
                break
            elif is_idle:
                time.sleep(PAUSE)
                yield None
        for followed in files if until_end else ():
            for log in followed.logs:
                followed.report_rest(log)


def _is_rotated(path: str, of: str) -> bool:
    (folder, name), (own_folder, own_name) = (os.path.split(os.path.abspath(x)) for x in (path, of))
    return folder == own_folder and rotation_mark(name, own_name) is not None


def _places(entry: Document) -> list[Place]:
    kinds = Place.__annotations__
    return [
        Place(**{name: field(place, name, kind) for name, kind in kinds.items()})
        for place in field(entry, "logs", list)
    ]
