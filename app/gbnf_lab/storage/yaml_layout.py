"""Where the values and comments of a YAML text stand."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from gbnf_lab.convert.documents.yaml_text import LOADER

_COMMENT = re.compile(r"(?<!\S)#[^\r\n\x85\u2028\u2029]*")


@dataclass
class WrittenValue:
    """A value's place in the text. A mapping's children are its keys and values by turns."""

    start: int
    end: int
    event: yaml.Event
    children: list[WrittenValue] = field(default_factory=list)

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.event, yaml.MappingStartEvent)

    @property
    def is_sequence(self) -> bool:
        return isinstance(self.event, yaml.SequenceStartEvent)

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))

    @property
    def text(self) -> str:
        """A scalar's value."""
        return str(getattr(self.event, "value", ""))

    @property
    def has_alias(self) -> bool:
        return isinstance(self.event, yaml.AliasEvent) or any(c.has_alias for c in self.children)


def layout(text: str) -> WrittenValue:
    """The top value. Unlike PyYAML's nodes, an alias has its own place."""
    opened = [WrittenValue(0, 0, yaml.StreamStartEvent())]
    for event in yaml.parse(text, LOADER):
        start, end = _span(event)
        if isinstance(event, yaml.NodeEvent):
            if getattr(event, "style", "") in ("|", ">"):
                end = _block_end(text, start, end)
            opened[-1].children.append(node := WrittenValue(start, end, event))
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append(node)
        elif isinstance(event, yaml.CollectionEndEvent):
            node = opened.pop()
            node.end = end if node.is_flow else node.children[-1].end
    return opened[0].children[0]


def comments(text: str) -> list[re.Match[str]]:
    found: list[re.Match[str]] = []
    position = 0
    for token in yaml.scan(text, LOADER):
        if isinstance(token, yaml.ScalarToken):
            start, end = _span(token)
            if token.style in ("|", ">"):
                start = next_line(text, start)  # The line of the `|` may end in a comment.
            found += _COMMENT.finditer(text, position, start)
            position = end
    return found + list(_COMMENT.finditer(text, position))


def next_line(text: str, position: int) -> int:
    """The start of the next line, or the end of the text."""
    return text.find("\n", position) + 1 or len(text)


def _span(marked: Any) -> tuple[int, int]:
    return marked.start_mark.index, marked.end_mark.index


def _block_end(text: str, start: int, end: int) -> int:
    """Where a block of text ends. Blank lines after it count only if `|+` keeps them."""
    block = text[start:end]
    if re.search(r"[|>]\d?\+", block.partition("\n")[0]):
        return start + len(block.rstrip(" ").removesuffix("\n"))
    return start + len(block.rstrip())
