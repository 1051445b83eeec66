"""What the walk needs to know about a grammar's rules, worked out on first use."""

import functools
import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from gbnf_lab.constraints.gbnf.program import GrammarProgram
from gbnf_lab.grammar.analysis.alphabet import characters
from gbnf_lab.grammar.syntax.nodes import (
    Alternative,
    AnyChar,
    CharClass,
    Group,
    Item,
    Literal,
    Ranges,
    Reference,
    Repeat,
    Span,
    walk,
)

MAX_SIGNATURE = 2000  # Characters of source. What is larger seldom comes again in another grammar.


class SplitItem(NamedTuple):
    """An item as a choice between one of some characters, and other sequences."""

    single: Ranges
    others: list[Sequence[Item]]


class RuleFacts:
    """The facts of one grammar."""

    def __init__(self, program: GrammarProgram) -> None:
        self._program = program
        self._rules = program.grammar.rules
        self.signature = functools.cache(self._signature)
        self.rule_signature = functools.cache(self._rule_signature)
        self.split = functools.cache(self._split)
        self.looping_characters = functools.cache(self._looping_characters)

    def _signature(self, item: Item) -> Hashable:
        """A key that is equal only for items that match the same, in this grammar or another."""
        if isinstance(item, Reference):
            return self.rule_signature(item.name)
        if item.span.end - item.span.start > MAX_SIGNATURE:
            return item
        used = [self.rule_signature(n.name) for n in walk(item) if isinstance(n, Reference)]
        return (self._program.grammar.source[item.span.start : item.span.end], *used)

    def _rule_signature(self, name: str) -> Hashable:
        """The source of the rule and of all that it uses."""
        source, names, texts, room = self._program.grammar.source, [name], [], MAX_SIGNATURE
        for used in names:
            start, end = self._rules[used].span
            if (room := room - (end - start)) < 0:
                return self._rules[name]
            texts.append(source[start:end])
            names += [other for other in self._program.callees[used] if other not in names]
        return "\n".join(texts)

    def _split(self, item: Item) -> SplitItem:
        match item:
            case Literal(codes=(code,)):
                return SplitItem(((code, code),), [])
            case AnyChar() | CharClass(ranges=(_, *_)):
                return SplitItem(characters(item), [])
            case Repeat(minimum=0 | 1) if item.maximum != 0:
                return SplitItem(self.split(item.item).single, [(item,)])
            case Group() | Reference():
                choice = item if isinstance(item, Group) else self._rules[item.name]
                options = [alternative.items for alternative in choice.alternatives]
                parts = [self.split(o[0]) if len(o) == 1 else SplitItem((), [o]) for o in options]
                single = _either(part.single for part in parts)
                others = [items for part in parts for items in part.others]
                return SplitItem(single, others if single else [(item,)])
        return SplitItem((), [(item,)])

    def _looping_characters(self, name: str) -> Ranges:
        """Characters after which the rule only calls itself, as in `ws ::= ([ \\t] ws)?`."""
        if name not in self._program.callees[name]:
            return ()
        return _either(
            self.split(items[0]).single
            for items in _sequences(self._rules[name].alternatives)
            if len(items) == 2 and isinstance(items[1], Reference) and items[1].name == name
        )


def _sequences(alternatives: Sequence[Alternative]) -> Iterator[Sequence[Item]]:
    """The alternatives' items, looking into those that are only a group or an optional one."""
    for alternative in alternatives:
        match alternative.items:
            case (Group() as group,) | (Repeat(item=Group() as group, minimum=0, maximum=1),):
                yield from _sequences(group.alternatives)
            case items:
                yield items


def _either(sets: Iterable[Ranges]) -> Ranges:
    return characters(CharClass(tuple(itertools.chain(*sets)), False, Span(0, 0)))
