"""A JSON value together with the text that it was read from."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from gbnf_lab.convert.documents.paths import JsonPath, value_at
from gbnf_lab.grammar.syntax.nodes import Span


class Notation(StrEnum):
    """The language that a JSON value is written in."""

    JSON = "JSON"
    YAML = "YAML"
    PYTHON = "Python"


class NotationError(Exception):
    """A text that cannot be read in its notation."""

    def __init__(self, offset: int, reason: str) -> None:
        super().__init__(reason)
        self.offset = offset
        self.reason = reason


class Location(NamedTuple):
    """Where a value is written. The top value and an array's items have no key."""

    key: Span | None
    value: Span


Locations = dict[JsonPath, Location]


@dataclass(frozen=True, eq=False)
class Document:
    """A text and its value. Documents are cached, so a value must never be changed in place."""

    text: str
    notation: Notation
    exact: Any  # The value with a Decimal for each fraction.
    locate: Callable[[], Locations]  # Called late, since most documents are never pointed into.

    @cached_property
    def value(self) -> Any:
        """The value as `json.loads` would give it."""
        return with_floats(self.exact)

    @cached_property
    def _locations(self) -> Locations:
        return self.locate()

    def at(self, path: JsonPath) -> Any:
        return value_at(self.value, path)

    def location(self, path: JsonPath) -> Location:
        """Where the value at the path is written, or else its nearest ancestor that is."""
        while path not in self._locations:
            path = path[:-1]
        return self._locations[path]

    def value_span(self, path: JsonPath) -> Span:
        return self.location(path).value

    def key_span(self, path: JsonPath) -> Span:
        """The last key on the path, or for a value with no key its first character."""
        key, value = self.location(path)
        return key or Span(value.start, value.start + 1)


def with_floats(value: Any) -> Any:
    """A copy of the value with a float for each Decimal."""
    if isinstance(value, dict):
        return {key: with_floats(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(with_floats, value))
    return float(value) if isinstance(value, Decimal) else value
