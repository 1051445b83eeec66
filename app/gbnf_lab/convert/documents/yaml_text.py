"""YAML with JSON's types, so that `no`, `007` and `2024-01-01` stay strings."""

from typing import Any

import yaml

from gbnf_lab.convert.documents.document import (
    Document,
    Location,
    Locations,
    Notation,
    NotationError,
)
from gbnf_lab.convert.documents.json_text import TOO_DEEP, exact_number
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.limits import MAX_JSON_DEPTH, MAX_YAML_VALUES
from gbnf_lab.grammar.syntax.nodes import Span

LOADER = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_MERGE = "tag:yaml.org,2002:merge"


def read_yaml_value(text: str) -> Document:
    """The document of a YAML text. Raises `NotationError`."""
    reader = _YamlReader(text)
    value = reader.read()
    return Document(text, Notation.YAML, value, lambda: reader.locations)


class _YamlReader:
    """The reader of one YAML text, which notes the place of each value."""

    def __init__(self, text: str) -> None:
        self.locations: Locations = {}
        self._body = text.removeprefix("\ufeff")
        self._shift = len(text) - len(self._body)
        self._room = MAX_YAML_VALUES

    def read(self) -> Any:
        try:
            self._check_depth()
            node = yaml.compose(self._body, LOADER)
        except yaml.MarkedYAMLError as error:
            problem = " ".join(filter(None, (error.context, error.problem)))
            offset = self._shift + (error.problem_mark.index if error.problem_mark else 0)
            raise NotationError(offset, problem[:1].upper() + problem[1:]) from error
        except (yaml.YAMLError, UnicodeError) as error:
            raise NotationError(0, "It holds a character that YAML does not allow") from error
        assert node  # Only a text that starts with a key or a marker is taken for YAML.
        return self._value(node, (), None)

    def _check_depth(self) -> None:
        """Refuses deep nesting from the flat stream of events, as libyaml recurses unchecked."""
        depth = 0
        for event in yaml.parse(self._body, LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_JSON_DEPTH and event.start_mark:
                raise NotationError(self._shift + event.start_mark.index, TOO_DEEP)

    def _span(self, node: yaml.Node) -> Span:
        """The node's text, less the blank lines and comments that YAML counts to a block."""
        last = node
        for _ in range(MAX_JSON_DEPTH):
            if not isinstance(last, yaml.CollectionNode) or last.flow_style:
                break
            last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
        start = node.start_mark.index
        # An alias has the marks of its anchor, which may lie before this node.
        end = last.end_mark.index if last.start_mark.index >= start else node.end_mark.index
        while end > start and self._body[end - 1].isspace():
            end -= 1
        return Span(self._shift + start, self._shift + end)

    def _enter(self, node: yaml.Node, depth: int) -> None:
        """Counts a node against the limits, since aliases can make a short text endless."""
        self._room -= 1
        if depth > MAX_JSON_DEPTH or self._room < 0:
            too_many = f"YAML may hold {MAX_YAML_VALUES:,} values, counting each use of an alias"
            raise NotationError(self._span(node).start, too_many if self._room < 0 else TOO_DEEP)

    def _value(self, node: yaml.Node, path: JsonPath, key: Span | None) -> Any:
        self._enter(node, len(path))
        span = self._span(node)
        self.locations[path] = Location(key, span)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*path, n), None) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return {
                name: self._value(value, (*path, name), self._span(key_node))
                for name, (key_node, value) in self._members(node, len(path)).items()
            }
        assert isinstance(node, yaml.ScalarNode)
        if node.style or self._body.startswith("!!str", span.start - self._shift):
            return node.value
        if node.value.lower() in _WORDS:
            return _WORDS[node.value.lower()]
        number = exact_number(node.value, span.start)
        return node.value if number is None else number

    def _members(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's keys and values, with those that `<<` merges in."""
        if not isinstance(node, yaml.MappingNode):
            raise NotationError(self._span(node).start, "Only a mapping can be merged")
        members: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            self._enter(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise NotationError(self._span(key).start, "A key must be a string")
            if key.tag != _MERGE:
                members[key.value] = key, value
                continue
            for merged in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                for name, member in self._members(merged, depth + 1).items():
                    members.setdefault(name, member)
        return members
