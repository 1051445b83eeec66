"""Reads YAML into typed values, with errors that give the file, the line and the nearest key.

It works on YAML's nodes and never lets YAML guess a type, so `no`, `007` and `1.10` stay as typed.
"""

import dataclasses
import json
import math
import re
import typing
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any

import yaml

from gbnf_lab.convert.documents.json_text import JSON_NUMBER
from gbnf_lab.convert.documents.yaml_text import LOADER
from gbnf_lab.errors import LabError
from gbnf_lab.text import inert, nearest, quote, shorten

MAX_DEPTH = 16
MAX_ALIASES = 100
MAX_NODES = 1_000_000
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
JSON_WORDS = {"true": True, "false": False, "null": None, "~": None}

_CUT = re.compile(r"[ \t]+(#\S[^\r\n]*)")
_CHARACTERS_PER_VALUE = 256  # A long text counts as several, so aliases cannot multiply it.


def parse_value(text: str, kind: Any, limits: Mapping[str, Any]) -> Any:
    """One setting from its text. The ValueError finishes a sentence that starts with its name."""
    if kind is str:
        return text
    word = text.strip().lower()
    if kind is bool and word in BOOLEANS:
        return BOOLEANS[word]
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


@dataclasses.dataclass(frozen=True)
class YamlFile:
    """A YAML text and its path. With `holds_prose`, a `#` that cuts a text short is an error."""

    path: Path
    text: str
    holds_prose: bool = False

    def compose(self) -> yaml.Node | None:
        try:
            self._check_limits()
            return yaml.compose(self.text, LOADER)
        except yaml.MarkedYAMLError as error:
            problem = " ".join(filter(None, (error.context, error.problem)))
            cause = _unseen_cause(self.text, error.problem_mark)
            message = f"not valid YAML: {inert(problem)}.{cause}"
            raise self.error(error.problem_mark, message) from error
        except yaml.YAMLError as error:
            message = f"not valid YAML: {inert(str(error).splitlines()[0])}."
            raise self.error(None, message) from error

    def error(self, mark: Any, message: str) -> LabError:
        return LabError(f"{self.path}:{mark.line + 1}" if mark else str(self.path), message)

    def scalar(self, node: yaml.Node, name: str) -> str:
        if not isinstance(node, yaml.ScalarNode):
            problem = "must be text. Quote it, since YAML reads it as a structure."
        elif node.tag.startswith("!") or "python/" in node.tag:
            problem = "starts with a YAML tag. Quote it if it is text."
        else:
            return str(node.value)
        raise self.error(node.start_mark, f"{name} {problem}")

    def prose(self, node: yaml.Node, name: str) -> str:
        """A scalar that is free text, and so might have been meant to hold a `#`."""
        text = self.scalar(node, name)
        is_plain = isinstance(node, yaml.ScalarNode) and not node.style
        if self.holds_prose and is_plain and (cut := _CUT.match(self.text, node.end_mark.index)):
            raise self.error(
                node.end_mark,
                f"{name} is cut short at {quote(shorten(cut[1], 30))}, which YAML reads as a "
                "comment. Quote the whole text, or put a space after the # if it is a comment.",
            )
        return text

    def json(self, node: yaml.Node, name: str, words: Mapping[str, Any], depth: int = 0) -> Any:
        """A JSON value. Unquoted scalars are text, but for JSON's numbers and `words`."""
        if depth > MAX_DEPTH:
            raise self.error(node.start_mark, f"more than {MAX_DEPTH} levels of nesting.")
        if isinstance(node, yaml.SequenceNode):
            return [self.json(item, name, words, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            members = YamlSection(self, node, None).nodes.items()
            return {key: self.json(value, name, words, depth + 1) for key, value in members}
        text = self.scalar(node, name)
        if not typing.cast(yaml.ScalarNode, node).style:
            if JSON_NUMBER.fullmatch(text) and math.isfinite(float(text)):
                return json.loads(text)
            if text and text.lower() in words:
                return words[text.lower()]
        text = self.prose(node, name)
        return None if _is_blank(node) else text

    def _check_limits(self) -> None:
        """Checks the flat stream of events, before anything recurses. An alias counts in full."""
        values = aliases = 0
        opened: list[tuple[str | None, int]] = []
        sizes: dict[str | None, int] = {}
        for event in yaml.parse(self.text, LOADER):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, values))
                values += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = opened.pop()
                sizes[anchor] = values - before
            elif isinstance(event, yaml.ScalarEvent):
                sizes[event.anchor] = 1 + len(event.value) // _CHARACTERS_PER_VALUE
                values += sizes[event.anchor]
            elif isinstance(event, yaml.AliasEvent):
                if any(anchor == event.anchor for anchor, _ in opened):
                    raise self.error(event.start_mark, "an alias stands inside its own value.")
                aliases += 1
                values += sizes.get(event.anchor, 0)
            for used, limit, what in (
                (len(opened), MAX_DEPTH, "levels of nesting"),
                (aliases, MAX_ALIASES, "aliases"),
                (values, MAX_NODES, "values"),
            ):
                if used > limit:
                    raise self.error(event.start_mark, f"more than {limit:,} {what}.")


class YamlSection:
    """A YAML mapping whose keys have been checked."""

    def __init__(self, file: YamlFile, node: yaml.Node | None, keys: Iterable[str] | None) -> None:
        self.file = file
        self.nodes: dict[str, yaml.Node] = {}
        if node is None or _is_blank(node):
            return
        if not isinstance(node, yaml.MappingNode):
            raise self.error(node, "expected lines of the form `key: value`.")
        known = None if keys is None else list(keys)
        for key, value in node.value:
            name = file.scalar(key, "A key")
            if known is not None and (name := name.lower().replace("-", "_")) not in known:
                close = nearest(name, known)
                hint = f"Did you mean {close}?" if close else f"The keys are {', '.join(known)}."
                raise self.error(key, f"unknown key {quote(shorten(key.value, 40))}. {hint}")
            if name in self.nodes:
                raise self.error(key, f"{quote(name)} is given twice.")
            self.nodes[name] = value

    def __contains__(self, key: str) -> bool:
        return key in self.nodes and not _is_blank(self.nodes[key])

    def error(self, where: yaml.Node | str, message: str) -> LabError:
        node = self.nodes[where] if isinstance(where, str) else where
        return self.file.error(node.start_mark, message)

    def get[T](self, key: str, kind: Any, default: T, limits: Mapping[str, Any] | None = None) -> T:
        node = self.nodes.get(key)
        text = self.file.prose(node, key) if node and kind is str else ""
        if node is None or key not in self:
            return default
        if typing.get_origin(kind) is tuple:
            texts = (self.file.prose(item, f"Each of {key}") for item in self.items(key))
            return typing.cast(T, tuple(texts))
        try:
            value = parse_value(text or self.file.scalar(node, key), kind, limits or {})
        except ValueError as error:
            raise self.error(node, f"{key} {error}.") from error
        return typing.cast(T, value)

    def items(self, key: str) -> list[yaml.Node]:
        """The nodes of a list. A single value counts as a list of one."""
        if key not in self:
            return []
        node = self.nodes[key]
        return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]

    def section(self, key: str, keys: Iterable[str] | None) -> YamlSection:
        return YamlSection(self.file, self.nodes.get(key), keys)

    def texts(self) -> dict[str, str]:
        return {key: self.file.prose(node, key) for key, node in self.nodes.items()}

    def fill(self, defaults: Any, **given: Any) -> Any:
        """A dataclass like `defaults`, with the fields that this section or `given` sets."""
        values = {
            field.name: self.get(
                field.name, field.type, getattr(defaults, field.name), field.metadata
            )
            for field in dataclasses.fields(defaults)
            if field.name not in given
        }
        return type(defaults)(**values, **given)


def read_yaml(
    text: str, path: Path, keys: Iterable[str], *, holds_prose: bool = False
) -> YamlSection:
    file = YamlFile(path, text, holds_prose)
    return YamlSection(file, file.compose(), keys)


def field_names(record: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(record)]


def _unseen_cause(text: str, mark: Any) -> str:
    """An unseen character on this line or the one before: YAML often notices a fault late."""
    lines = text.split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []
    if any(line.lstrip(" ").startswith("\t") for line in lines):
        return " Indent with spaces, not tabs."
    return " There is a non-breaking space here." if "\xa0" in "".join(lines) else ""


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.value and not node.style
