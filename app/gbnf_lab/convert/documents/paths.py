"""Paths into JSON values."""

from collections.abc import Iterator
from typing import Any

from gbnf_lab.text import inert, shorten

JsonPath = tuple[str | int, ...]


def pointer(path: JsonPath) -> str:
    """The path as a JSON pointer, such as "#/properties/id"."""
    return "#" + "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def steps_of(written: str) -> list[str]:
    """The steps of a JSON pointer such as "#/properties/id", each as text."""
    return [step.replace("~1", "/").replace("~0", "~") for step in written.split("/")[1:]]


def shown_pointer(path: JsonPath) -> str:
    """The JSON pointer, fit for a message."""
    return inert(pointer(tuple(shorten(str(step), 80) for step in path))).replace("\n", "\\n")


def value_at(value: Any, path: JsonPath) -> Any:
    for step in path:
        value = value[step]
    return value


def containers(value: Any, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Any]]:
    """Every object and array, outer ones first."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict | list):
            yield path, value
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            pending += (((*path, k), v) for k, v in entries if isinstance(v, dict | list))
