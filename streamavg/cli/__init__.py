"""The `streamavg` command. `streamavg --help` describes it.

`commands` declares the options and runs the work. A file's rows pass through `sources` (bytes to
chunks of cells) and `decode` (cells to values) into the library, and `output` shows the result.
"""

import gc
import io
import sys
from typing import NoReturn

from streamavg._errors import needs_extra
from streamavg.cli._messages import InputError, in_own_words, say, warnings_as_lines

__all__ = ["main"]


class _NoPandas:
    """pyarrow imports pandas wherever it finds it, which takes longer than scoring most files."""

    def find_spec(self, name: str, *details: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command does not load pandas", name=name)


def main() -> NoReturn:
    """Run the command on `sys.argv`, and exit with its status."""
    sys.meta_path.insert(0, _NoPandas())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.freeze()  # neither the imports nor the counts are worth scanning for cycles
    gc.set_threshold(100_000)
    bytes(2**24)  # glibc keeps as much freed memory as its largest block, and blocks then reuse it
    status = _run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    try:
        with needs_extra("cli"), warnings_as_lines(say):
            from streamavg.cli.commands.app import dispatch

            return dispatch(arguments)
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        message = (
            "there is not enough memory. It grows with the classes and groups and, under --save "
            "or --explain, with the pairs of classes: check the columns, or allow more"
        )
    except (InputError, ImportError) as error:
        message = str(error)
    except ValueError as error:
        message = in_own_words(error)
    except Exception as error:  # Python would exit with 1, which stands for a missed gate
        message = f"{type(error).__name__}: {error}"
    say(f"Error: {message}")
    return 2
