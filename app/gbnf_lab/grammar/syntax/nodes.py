"""A parsed GBNF grammar. Every node knows where it stands in the source."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, dataclass_transform

ROOT = "root"

Ranges = tuple[tuple[int, int], ...]
"""Inclusive (low, high) pairs of code points or token ids."""


class Span(NamedTuple):
    """Character offsets into the source; `end` is exclusive."""

    start: int
    end: int


@dataclass_transform(frozen_default=True, eq_default=False)
def _node[Class](cls: type[Class]) -> type[Class]:
    """A node's class, frozen for the type checker alone: frozen ones take twice as long to make."""
    return dataclass(slots=True, eq=False)(cls)


@_node
class Literal:
    """A string in quotes."""

    codes: tuple[int, ...]  # Not a str: llama.cpp takes escapes beyond Unicode.
    span: Span


@_node
class CharClass:
    """A class, with its ranges as written, reversed ones too. llama.cpp reads `[]` as nothing."""

    ranges: Ranges
    negated: bool
    span: Span


@_node
class AnyChar:
    """The dot."""

    span: Span


@_node
class TokenSet:
    """A token terminal: `<[1,4-7]>` has ranges, and `<think>` a name, brackets included."""

    ranges: Ranges
    name: str | None
    negated: bool
    span: Span


@_node
class Reference:
    """The use of a rule's name."""

    name: str
    span: Span


@_node
class Group:
    """Alternatives in parentheses."""

    alternatives: tuple[Alternative, ...]
    span: Span


@_node
class Repeat:
    """An item with its repeat operator. `maximum` is the one that llama.cpp applies."""

    item: Item
    minimum: int
    maximum: int | None
    span: Span


Item = Literal | CharClass | AnyChar | TokenSet | Reference | Group | Repeat


@_node
class Alternative:
    """Items one after another."""

    items: tuple[Item, ...]
    span: Span


@_node
class Rule:
    """One definition of a name."""

    name: str
    alternatives: tuple[Alternative, ...]
    name_span: Span
    span: Span


@dataclass(frozen=True, eq=False)
class Grammar:
    """A source with its definitions, in order."""

    source: str
    definitions: tuple[Rule, ...]

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """The rules in force: of two definitions, the last wins."""
        return {rule.name: rule for rule in self.definitions}


Node = Rule | Alternative | Item


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in source order."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        if type(current) is Alternative:
            pending += current.items[::-1]
        elif type(current) is Repeat:
            pending.append(current.item)
        elif type(current) is Group or type(current) is Rule:
            pending += current.alternatives[::-1]
