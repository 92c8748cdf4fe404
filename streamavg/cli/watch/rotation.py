"""A FILE of `watch`: the file of that name, and those that rotation has made of it."""

import os
import re
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO

from streamavg.cli.watch.lines import Piece
from streamavg.cli.watch.log import PACKED, Found, Log, MovedError, Place, open_found

_LOOK_EVERY = 1.0  # seconds, for files that were rotated without a change at the name
_LINGER = 30.0  # seconds for which a rotated file stays open, as its writer may not have let go
_REMEMBERED = 16  # rotated files that are known by their places, and not only by their age


def rotation_mark(name: str, of: str) -> str | None:
    """The number or the date, if rotation gives `of` such a name.

    >>> [rotation_mark(name, "a.log") for name in ("a.log.2.gz", "a-2026-01-31.log", "a-2.log")]
    ['2', '2026-01-31', None]
    """
    stem, extension = map(re.escape, os.path.splitext(of))
    mark, date = "[0-9][0-9T_.:-]*", "[0-9]{4}-?[0-9]{2}[0-9T_.:-]*"
    forms = rf"{extension}[._-]({mark})|\.([0-9]+){extension}|[._-]({date}){extension}"
    match = re.fullmatch(f"{stem}(?:{forms})(?:{'|'.join(map(re.escape, PACKED))})?", name)
    return match and next(filter(None, match.groups()))


def find(path: str) -> Found | None:
    with suppress(FileNotFoundError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            return Found(path, status.st_ino, status.st_mtime_ns, status.st_size)
    return None


class Followed:
    """Gives the lines of all these files once, oldest file first.

    Attributes:
        logs: The files that have been read, or are to be.
        since: A rotated file that is none of them is new if it was modified after this.
    """

    def __init__(self, path: str, complain: Callable[[str], None]) -> None:
        self.path, self._complain = path, complain
        self.logs: list[Log] = []
        self.since = 0
        self._current: Log | None = None  # the one at `path`
        self._reading: Log | None = None
        self._looked_at = -_LOOK_EVERY

    def begin(self, older: Collection[str]) -> None:
        """With no checkpoint. Of the files that were rotated before, only `older` are read."""
        rotated = self._rotated(self._beside())
        self.since = max((found.modified for found in rotated), default=0)
        wanted = {found.inode for found in map(find, older) if found}
        for found in rotated:
            if found.inode in wanted:
                self._adopt(found, open_found(found))

    def resume(self, places: list[Place], since: int) -> None:
        self.logs, self.since = list(map(Log, places)), since

    def close(self) -> None:
        for log in self.logs:
            log.close()

    def peek(self) -> Piece | None:
        """The next whole lines, or None if there are none now."""
        at_path, current = find(self.path), self._current
        has_moved = (at_path and at_path.inode) != (current and current.place.inode)
        if has_moved or time.monotonic() >= self._looked_at + _LOOK_EVERY:
            self._look()
        for log in [log for log in self.logs if log.file is not None]:
            if (piece := log.peek()) is not None:
                self._reading = log
                return piece
            if log.file is None:  # it was truncated
                self._look()
                return self.peek()
            log.place.is_done = log is not self._current
            if log.place.is_done and time.monotonic() > log.active_at + _LINGER:
                self.report_rest(log)
                log.close()
        return None

    def consume(self, piece: Piece) -> None:
        assert self._reading is not None
        self._reading.consume(piece)

    def report_rest(self, log: Log) -> None:
        if log.rest:
            self._complain(
                f"Warning: {log.path} ends in a half-written line, {log.place.line}, "
                "which is not counted until it is whole"
            )
            log.rest = 0

    # Finding out what rotation has done

    def _look(self) -> None:
        while True:
            with suppress(MovedError), ExitStack() as stack:
                self._match(_Files(stack), self._beside())
                self._looked_at = time.monotonic()
                return

    def _match(self, files: "_Files", beside: list[Found]) -> None:
        """Find the logs that have moved. Of the files that are left, take up the new ones."""
        at_path = next((found for found in beside if found.path == self.path), None)
        rotated, inodes = self._rotated(beside), {log: log.place.inode for log in self.logs}
        left = {found.inode: found for found in (*rotated, *beside)}
        moved = [log for log in self.logs if not self._is_still(log, left, files)]
        for log in moved:
            self._find_again(log, left, files)

        inode = at_path and at_path.inode
        current = next(
            (x for x in self.logs if (x.path, x.place.inode) == (self.path, inode)), None
        )
        since = self.since
        for found in rotated:
            if found.inode not in left or found.modified <= self.since:
                continue
            if (file := files.get(found)) is None:
                if current is None:
                    self._complain(f"Warning: lines may have been lost: cannot read {found.path}")
                since = found.modified
            elif current and (inodes[current] != inode or current.starts_like(file)):
                since = found.modified  # a copy: of the whole folder, or before a truncation
            else:
                self._adopt(found, files.keep(found))
        if at_path and inode in left:
            current = self._adopt(at_path, files.keep(at_path))
        if self._current and self._current is not current:
            self._current.active_at = time.monotonic()
        self._current, self.since = current, since
        self.logs.sort(key=lambda log: log is current)
        while len(self.logs) > _REMEMBERED and self.logs[0].file is None:
            self.since = max(self.since, self.logs.pop(0).place.modified)

    def _is_still(self, log: Log, left: dict[int, Found], files: "_Files") -> bool:
        """Whether the file with this log's inode is this log. If so, it leaves `left`."""
        place, is_open = log.place, log.check()
        if (found := left.get(place.inode)) is None:
            return False
        is_same = (found.modified, found.size) == (place.modified, place.size)
        needs_reading = not (is_open or (place.is_done and found.path != self.path))
        if (is_open and not log.path.endswith(PACKED)) or (is_same and not needs_reading):
            log.path, place.modified, place.size = found.path, found.modified, found.size
            place.is_done &= is_same
        else:
            is_known = place.head_size or found.path == self.path or self._mark(found)
            if not (is_known and (file := files.get(found)) and log.is_in(file)):
                return False
            log.attach(found, files.keep(found))
        del left[found.inode]
        return True

    def _find_again(self, log: Log, left: dict[int, Found], files: "_Files") -> None:
        """Look for a log that was copied, compressed, or given a name unlike its own."""
        place = log.place
        for found in left.values() if place.head_size else ():
            if not (self._may_be(log, found) and (file := files.get(found))):
                continue
            if log.is_in(file) or (found.path != self.path and log.is_cut_copy(file)):
                if found.path == self.path and place.offset:
                    self._complain(
                        f"Warning: {self.path} was replaced by a file that starts with the "
                        f"{place.line - 1:,} lines counted so far, so they do not count again"
                    )
                del left[found.inode]
                return log.attach(found, files.keep(found))
        if log.file is not None or place.is_done:
            return None
        anywhere = {found.inode: found for found in self._listed(lambda name: True)}
        if not self._is_still(log, anywhere, files):
            place.is_done, place.inode, log.path = True, -1, ""
            if not place.head_size and any(
                x.modified > self.since for x in self._rotated(left.values())
            ):
                return None  # it was empty, so it has no digests: the oldest new file stands for it
            self._complain(
                f"Warning: lines may have been lost: {self.path} was rotated or truncated after "
                f"line {place.line - 1:,}, and the rest of the old file is not in its folder"
            )
        return None

    def _may_be(self, log: Log, found: Found) -> bool:
        """Whether a file with another inode is worth comparing with the log."""
        if found.path == self.path:
            return not log.place.is_done and (log.file is None or log.is_unlinked())
        if found.modified < self.since:
            return False
        if found.path.endswith(PACKED):
            return True
        return log.file is None and (not log.place.is_done or found.size == log.place.size)

    def _adopt(self, found: Found, file: BinaryIO) -> Log:
        self.logs.append(log := Log(Place(found.inode)))
        log.attach(found, file)
        return log

    def _beside(self) -> list[Found]:
        """The file and those whose names start like its own, at a moment when none is renamed."""
        stem = os.path.splitext(os.path.basename(os.path.realpath(self.path)))[0]
        before = None
        while True:
            at_path = find(self.path)
            found = [at_path] if at_path else []
            others = self._listed(lambda name: name.startswith(stem))
            found += [other for other in others if not at_path or other.inode != at_path.inode]
            if before == (before := {(one.path, one.inode) for one in found}):
                break
        unfinished = {one.path + ending for one in found for ending in PACKED}  # being compressed
        return [one for one in found if one.path not in unfinished]

    def _listed(self, is_wanted: Callable[[str], bool]) -> Iterator[Found]:
        folder = os.path.dirname(self._target())
        with suppress(FileNotFoundError, PermissionError):
            names = filter(is_wanted, os.listdir(folder or os.curdir))
            yield from filter(None, (find(os.path.join(folder, name)) for name in names))

    def _target(self) -> str:
        return os.path.realpath(self.path) if os.path.islink(self.path) else self.path

    def _mark(self, found: Found) -> str | None:
        return rotation_mark(os.path.basename(found.path), os.path.basename(self._target()))

    def _rotated(self, beside: Iterable[Found]) -> list[Found]:
        """Oldest first."""
        ages = {}
        for found in beside:
            if mark := self._mark(found):
                number = int(mark) if mark.isdigit() and len(mark) < 6 else 0
                ages[found] = found.modified, -number, mark
        return sorted(ages, key=ages.__getitem__)


class _Files:
    """Opens each file once in a look, and closes those that no log keeps."""

    def __init__(self, stack: ExitStack) -> None:
        self._open: dict[Found, BinaryIO] = {}
        stack.callback(lambda: [file.close() for file in self._open.values()])

    def open(self, found: Found) -> BinaryIO:
        if found not in self._open:
            self._open[found] = open_found(found)
        return self._open[found]

    def get(self, found: Found) -> BinaryIO | None:
        """None for a file that cannot be read or unpacked."""
        with suppress(OSError):
            return self.open(found)
        return None

    def keep(self, found: Found) -> BinaryIO:
        self.open(found)
        return self._open.pop(found)
