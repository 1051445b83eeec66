"""Reads YAML into typed values, with errors that give the file, the line and the nearest key.

It works on YAML's nodes and never lets YAML guess a type, so `no`, `007` and `1.10` stay as typed.
"""

import dataclasses
import math
import typing
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

import yaml

from gbnf_lab.errors import LabError
from gbnf_lab.text import inert, nearest, quote, shorten

MAX_DEPTH = 16
MAX_ALIASES = 100
MAX_NODES = 50_000

T = TypeVar("T")
_LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse_value(text: str, kind: Any, limits: Mapping[str, Any]) -> Any:
    """One setting from its text. The ValueError finishes a sentence that starts with its name."""
    if kind is str:
        return text
    word = text.strip().lower()
    if kind is bool and word in _BOOLEANS:
        return _BOOLEANS[word]
    if kind is bool or issubclass(kind, StrEnum):
        choices = ("true", "false") if kind is bool else tuple(kind)
        if word not in choices:
            raise ValueError(f"must be {' or '.join(choices)}, not {quote(shorten(text, 40))}")
        return kind(word)
    low, high = limits.get("low", -math.inf), limits.get("high", math.inf)
    try:
        if low <= (number := kind(word)) <= high:
            return number
    except ValueError:
        pass
    what = "a whole number" if kind is int else "a number"
    raise ValueError(f"must be {what} from {low:,} to {high:,}, not {quote(shorten(text, 40))}")


class Section:
    """A YAML mapping whose keys have been checked."""

    def __init__(self, path: Path, node: yaml.Node | None, keys: Iterable[str] | None) -> None:
        self._path = path
        self._nodes: dict[str, yaml.Node] = {}
        if node is None or _is_blank(node):
            return
        if not isinstance(node, yaml.MappingNode):
            raise self.error(node, "expected lines of the form `key: value`.")
        known = None if keys is None else list(keys)
        for key, value in node.value:
            name = self._text(key, "A key")
            if known is not None and (name := name.lower().replace("-", "_")) not in known:
                close = nearest(name, known)
                hint = f"Did you mean {close}?" if close else f"The keys are {', '.join(known)}."
                raise self.error(key, f"unknown key {quote(shorten(key.value, 40))}. {hint}")
            if name in self._nodes:
                raise self.error(key, f"{quote(name)} is given twice.")
            self._nodes[name] = value

    def __contains__(self, key: str) -> bool:
        return key in self._nodes and not _is_blank(self._nodes[key])

    def error(self, where: yaml.Node | str, message: str) -> LabError:
        node = self._nodes[where] if isinstance(where, str) else where
        return _error(self._path, node.start_mark, message)

    def get(self, key: str, kind: Any, default: T, limits: Mapping[str, Any] | None = None) -> T:
        if key not in self:
            return default
        node = self._nodes[key]
        if typing.get_origin(kind) is tuple:
            items = node.value if isinstance(node, yaml.SequenceNode) else [node]
            return typing.cast(T, tuple(self._text(item, f"Each of {key}") for item in items))
        try:
            return typing.cast(T, parse_value(self._text(node, key), kind, limits or {}))
        except ValueError as error:
            raise self.error(node, f"{key} {error}.") from error

    def section(self, key: str, keys: Iterable[str] | None) -> "Section":
        return Section(self._path, self._nodes.get(key), keys)

    def texts(self) -> dict[str, str]:
        return {key: self._text(node, key) for key, node in self._nodes.items()}

    def fill(self, defaults: Any) -> Any:
        """A dataclass like `defaults`, with the fields that this section gives."""
        values = {
            field.name: self.get(
                field.name, field.type, getattr(defaults, field.name), field.metadata
            )
            for field in dataclasses.fields(defaults)
        }
        return type(defaults)(**values)

    def _text(self, node: yaml.Node, name: str) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(
                node, f"{name} must be text. Quote it, since YAML reads it as a structure."
            )
        if node.tag.startswith("!") or "python/" in node.tag:
            raise self.error(node, f"{name} starts with a YAML tag. Quote it if it is text.")
        return str(node.value)


def read_yaml(text: str, path: Path, keys: Iterable[str]) -> Section:
    try:
        _check_limits(text, path)
        return Section(path, yaml.compose(text, _LOADER), keys)
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.context, error.problem)))
        message = f"not valid YAML: {inert(problem)}.{_unseen_cause(text, error.problem_mark)}"
        raise _error(path, error.problem_mark, message) from error
    except yaml.YAMLError as error:
        raise _error(path, None, f"not valid YAML: {inert(str(error).splitlines()[0])}.") from error


def field_names(record: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(record)]


def _check_limits(text: str, path: Path) -> None:
    """On the flat stream of events, before anything recurses."""
    depth = aliases = 0
    for count, event in enumerate(yaml.parse(text, _LOADER)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        for used, limit, what in (
            (depth, MAX_DEPTH, "levels of nesting"),
            (aliases, MAX_ALIASES, "aliases"),
            (count, MAX_NODES, "values"),
        ):
            if used > limit:
                raise _error(path, event.start_mark, f"more than {limit:,} {what}.")


def _unseen_cause(text: str, mark: Any) -> str:
    """YAML often notices a fault one line late."""
    lines = text.split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []
    if any(line.lstrip(" ").startswith("\t") for line in lines):
        return " Indent with spaces, not tabs."
    return " There is a non-breaking space here." if "\xa0" in "".join(lines) else ""


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.value and not node.style


def _error(path: Path, mark: Any, message: str) -> LabError:
    return LabError(f"{path}:{mark.line + 1}" if mark else str(path), message)
