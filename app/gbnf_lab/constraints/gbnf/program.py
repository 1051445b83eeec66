"""A grammar as a graph of positions, each tied to the source that it came from."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from gbnf_lab.grammar.analysis.alphabet import UNICODE, characters, intersect
from gbnf_lab.grammar.analysis.graphs import components
from gbnf_lab.grammar.analysis.shortest import ShortestTexts
from gbnf_lab.grammar.syntax.nodes import (
    ROOT,
    Alternative,
    AnyChar,
    CharClass,
    Grammar,
    Group,
    Item,
    Literal,
    Ranges,
    Reference,
    Repeat,
    Span,
    TokenSet,
    walk,
)
from gbnf_lab.runtime import checkpoint


@dataclass(eq=False)
class Routine:
    """A rule, or the body of a counted repeat."""

    may_be_empty: bool
    entry: Position = field(init=False)
    rank: int = 0  # Higher than that of any routine it can call before its first character.


@dataclass(eq=False)
class Return:
    """The end of a routine."""

    rule: str


ACCEPT = Return("")  # Where the root returns to.


@dataclass(eq=False)
class ItemPosition:
    """A position at one of a rule's items."""

    rule: str
    after: Position  # What follows the whole item.


class Char(ItemPosition):
    """A class, or the character at `offset` in a literal. `ascii` has a bit for each code in it."""

    def __init__(
        self, rule: str, after: Position, node: Literal | CharClass | AnyChar, offset: int = 0
    ) -> None:
        self.rule, self.after, self.node, self.offset = rule, after, node, offset
        self._next: Position | None = after
        if isinstance(node, Literal):
            self.characters, self.ascii = _character(node.codes[offset])
            if offset + 1 < len(node.codes):
                self._next = None
        else:
            self.characters = characters(node)
            self.ascii = _ascii_bits(self.characters)

    @property
    def next(self) -> Position:
        if self._next is None:
            self._next = Char(self.rule, self.after, self.node, self.offset + 1)
        return self._next


@lru_cache(maxsize=4096)
def _character(code: int) -> tuple[Ranges, int]:
    members = intersect(((code, code),), UNICODE)
    return members, _ascii_bits(members)


@lru_cache(maxsize=1024)
def _ascii_bits(members: Ranges) -> int:
    return sum((2 << high) - (1 << low) for low, high in intersect(members, ((0, 0x7F),)))


@dataclass(eq=False)
class WholeToken(ItemPosition):
    """A token terminal."""

    node: TokenSet


@dataclass(eq=False)
class Split(ItemPosition):
    """A choice. For a group, options and alternatives line up."""

    node: Group | Repeat
    options: list[Position] = field(default_factory=list)


@dataclass(eq=False)
class Call(ItemPosition):
    """A reference to a rule."""

    node: Reference
    routine: Routine
    is_jump: bool = False  # Tail recursion keeps no frame, so that its states repeat.


@dataclass(eq=False)
class Count(ItemPosition):
    """A counted repeat after `done` rounds."""

    node: Repeat
    routine: Routine
    done: int = 0

    @property
    def may_stop(self) -> bool:
        return self.done >= self.node.minimum or self.routine.may_be_empty

    @property
    def rounds_left(self) -> tuple[int, int | None]:
        """The fewest and the most rounds that are still to come."""
        low, high = self.node.minimum, self.node.maximum
        return max(low - self.done, 0), None if high is None else high - self.done

    @cached_property
    def next(self) -> Count | None:
        """Where another round returns to, if one is allowed."""
        if self.done == self.node.maximum:
            return None
        if self.node.maximum is None and self.may_stop:
            return self
        return Count(self.rule, self.after, self.node, self.routine, self.done + 1)

    @cached_property
    def inlined(self) -> Char | None:
        """Another round as a plain terminal, where that is all that repeats. It saves a call."""
        item = self.node.item
        if self.next and isinstance(item, Literal | CharClass | AnyChar):
            return Char(self.rule, self.next, item)
        return None


Position = Return | Char | WholeToken | Split | Call | Count


def remaining_items(position: Position) -> Iterator[Item]:
    """What is left of the position's routine, as items of the grammar."""
    while not isinstance(position, Return):
        node = position.node
        if isinstance(position, Char) and isinstance(node, Literal):
            node = replace(node, codes=node.codes[position.offset :])
        elif isinstance(position, Count):
            low, high = position.rounds_left
            node = replace(position.node, minimum=low, maximum=high)
        yield node
        position = position.after


class GrammarProgram:
    """The positions of the rules that the root can reach. It is compiled without recursion."""

    def __init__(self, grammar: Grammar, root: str = ROOT) -> None:
        self.grammar = grammar
        self.shortest = ShortestTexts(grammar)
        self._rules: dict[str, Routine] = {}
        self._routines: list[Routine] = []
        self._unfilled: list[tuple[Split, Sequence[Sequence[Item]]]] = []
        self._tail_calls: list[Call] = []
        self.callees = defaultdict[str, dict[str, None]](dict)  # Of each rule, in a fixed order.
        self.start = self._item(Reference(root, Span(0, 0)), ACCEPT, "")
        while self._unfilled:
            split, sequences = self._unfilled.pop()
            split.options[:0] = [self._sequence(s, split.after, split.rule) for s in sequences]
        self._mark_jumps()
        left_calls = {routine: list(self._left_calls(routine)) for routine in self._routines}
        for rank, group in enumerate(components(left_calls)):
            for routine in group:
                routine.rank = rank

    @cached_property
    def has_dead_ends(self) -> bool:
        """Whether some part of the grammar matches no text at all."""
        nodes = (node for name in self._rules for node in walk(self.grammar.rules[name]))
        return math.inf in map(self.shortest.length, nodes)

    def _sequence(self, items: Sequence[Item], after: Position, rule: str) -> Position:
        checkpoint()
        for item in reversed(items):
            after = self._item(item, after, rule)
        return after

    def _item(self, item: Item, after: Position, rule: str) -> Position:
        match item:
            case Literal(codes=()) | CharClass(ranges=()) | Repeat(maximum=0):
                return after
            case Literal() | CharClass() | AnyChar():
                return Char(rule, after, item)
            case TokenSet():
                return WholeToken(rule, after, item)
            case Reference():
                self.callees[rule][item.name] = None
                call = Call(rule, after, item, self._rule(item.name))
                if isinstance(after, Return):
                    self._tail_calls.append(call)
                return call
            case Group():
                return self._group(item, after, rule)
        return self._repeat(item, after, rule)

    def _group(self, group: Group, after: Position, rule: str) -> Split:
        split = Split(rule, after, group)
        self._unfilled.append((split, [option.items for option in group.alternatives]))
        return split

    def _repeat(self, repeat: Repeat, after: Position, rule: str) -> Position:
        once = Group((Alternative((repeat.item,), repeat.span),), repeat.span)
        if repeat.maximum == 1:
            split = Split(rule, after, repeat, [] if repeat.minimum else [after])
            self._unfilled.append((split, [[repeat.item]]))
            return split
        if repeat.maximum is None and repeat.minimum <= 1:
            loop = Split(rule, after, replace(repeat, minimum=0))
            first = self._group(once, loop, rule)
            loop.options = [first, after]
            return first if repeat.minimum else loop
        body = Routine(not self.shortest.length(repeat.item))
        body.entry = self._group(once, Return(rule), rule)
        self._routines.append(body)
        return Count(rule, after, repeat, body)

    def _rule(self, name: str) -> Routine:
        if name not in self._rules:
            rule = self.grammar.rules[name]
            routine = self._rules[name] = Routine(not self.shortest.length(rule))
            routine.entry = self._group(Group(rule.alternatives, rule.span), Return(name), name)
            self._routines.append(routine)
        return self._rules[name]

    def _mark_jumps(self) -> None:
        """Marks the tail calls that need no frame. The others keep theirs, for the rule path."""
        graph: dict[str, list[str]] = {}
        for call in self._tail_calls:
            graph.setdefault(call.rule, []).append(call.node.name)
        cycle = {name: index for index, names in enumerate(components(graph)) for name in names}
        # Higher for a rule that calls another last than for that one, unless they form a cycle.
        self.tail_rank = defaultdict(int, cycle).__getitem__
        for call in self._tail_calls:
            call.is_jump = cycle[call.rule] == cycle[call.node.name]

    @staticmethod
    def _left_calls(routine: Routine) -> Iterator[Routine]:
        pending, seen = [routine.entry], set()
        while pending:
            if (position := pending.pop()) in seen:
                continue
            seen.add(position)
            if isinstance(position, Split):
                pending += position.options
            elif isinstance(position, Call | Count):
                yield position.routine
                skippable = isinstance(position, Count) and position.may_stop
                if skippable or position.routine.may_be_empty:
                    pending.append(position.after)
