"""Every public class, method and function has a docstring that `help()` can teach from."""

import inspect
import re

import pytest

import streamavg
import streamavg.plot
import streamavg.river


def public_objects():
    """Each one's name and itself. Members that we inherit from other libraries are theirs."""
    for module in (streamavg, streamavg.plot, streamavg.river):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield f"{module.__name__}.{name}", value
            for owner in getattr(value, "__mro__", ()):
                if owner.__module__.startswith("streamavg"):
                    for member, raw in vars(owner).items():
                        if not member.startswith("_") and is_method_or_property(raw):
                            yield f"{module.__name__}.{name}.{member}", getattr(value, member)


def is_method_or_property(raw):
    """Fields of a dataclass or a named tuple are described by their class."""
    is_field = inspect.ismemberdescriptor(raw) or type(raw).__name__ == "_tuplegetter"
    return hasattr(raw, "__get__") and not is_field


OBJECTS = dict(public_objects())


def test_the_search_finds_methods_of_every_kind():
    members = ["Accumulator.update", "Accumulator.f1", "Counts.from_matrix", "Counts.tp"]
    assert {f"streamavg.{name}" for name in (*members, "plot.curve", "save")} <= OBJECTS.keys()


def test_each_has_a_docstring():
    def docstring(value):
        """A class needs its own, and not the signature that a dataclass gets by default."""
        text = value.__doc__ if inspect.isclass(value) else inspect.getdoc(value)
        return text and not text.startswith(f"{getattr(value, '__name__', '')}(")

    assert [name for name, value in OBJECTS.items() if not docstring(value)] == []


@pytest.mark.parametrize("owner", ["Accumulator", "Counts", "plot"])
def test_a_docstring_names_each_argument(owner):
    unnamed = [
        f"{name}({argument})"
        for name, value in OBJECTS.items()
        if name.split(".")[1] == owner and callable(value)
        for argument in inspect.signature(value).parameters
        if argument != "self" and not re.search(rf"\b{argument}\b", inspect.getdoc(value))
    ]
    assert unnamed == []
