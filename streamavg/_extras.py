"""The message for an optional dependency that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Put around the imports that `extra` installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this part of streamavg needs {error.name}, from the extra [{extra}]: "
            f'run pip install ".[{extra}]" in a clone of streamavg',
            name=error.name,
        ) from None
