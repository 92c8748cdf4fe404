"""`--prometheus`: the file that a text-file collector reads."""

from typing import Any

from streamavg._inputs.labels import Label
from streamavg._storage.files import write_atomically
from streamavg.cli._messages import InputError, file_errors
from streamavg.cli._paths import check_target, is_same_file, start_of


def check_gauges(path: str, save: str | None) -> None:
    """Refuse to replace anything but our own gauges: the name may be that of the log."""
    check_target("--prometheus", path, ["-"])
    if save is not None and is_same_file(save, path):
        raise InputError(f"--save and --prometheus both name {path}")
    if (start := start_of(path)) and not start.startswith(b"# HELP streamavg_"):
        raise InputError(
            f"--prometheus {path} would overwrite a file that does not hold streamavg's gauges: "
            "choose another name"
        )


def write_gauges(state: Any, positive: Label, path: str) -> None:
    from prometheus_client import generate_latest

    from streamavg.prometheus import Collector  # here, since it is slow to import

    with file_errors(path):
        write_atomically(path, generate_latest(Collector(state, pos_label=positive, live=False)))
