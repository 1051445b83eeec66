"""Moves the marks of a whole vocabulary through what is left of a grammar."""

import heapq
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from gbnf_lab.constraints.gbnf.masks.marks import NO_MARKS, Marks, MarkTable, SomeTokens
from gbnf_lab.constraints.gbnf.masks.rules import RuleFacts
from gbnf_lab.constraints.gbnf.program import Char, Count, GrammarProgram, Position, Return
from gbnf_lab.constraints.gbnf.states import MatchState
from gbnf_lab.grammar.analysis.alphabet import characters
from gbnf_lab.grammar.syntax.nodes import (
    AnyChar,
    CharClass,
    Group,
    Item,
    Literal,
    Reference,
    Repeat,
    Rule,
)
from gbnf_lab.runtime import checkpoint

MAX_NEW_MOVES = 4000  # For one mask. It takes about as long to try every token in turn.
FEW_SETS = 6  # More sets of marks than this are quicker to join than to read one by one.

Options = Iterable[Sequence[Item]]


class TooManyMovesError(Exception):
    """A walk that gave up, as the grammar nests on wide classes like `a ::= . a a | "x"`."""


class TailCalls:
    """The rules that their callers end with, and the marks with which they are called."""

    def __init__(self, program: GrammarProgram) -> None:
        self.marks: dict[str, list[Marks]] = {}
        self._rank = program.tail_rank
        self._queue: list[tuple[int, int, str]] = []
        self._count = 0

    def add(self, name: str, marks: Marks) -> None:
        if name not in self.marks:
            self._count += 1
            heapq.heappush(self._queue, (-self._rank(name), self._count, name))
        self.marks.setdefault(name, []).append(marks)

    def pop(self) -> tuple[str, list[Marks]]:
        """The next call. Callers come first, so that a rule waits for all its marks."""
        name = heapq.heappop(self._queue)[2]
        return name, self.marks.pop(name)


class MaskWalk:
    """One mask's walk. Each method takes the marks before an item, and gives those after it.

    A token is allowed if its end is marked at any point, so all marks are kept in `_reached`.
    """

    def __init__(self, program: GrammarProgram, facts: RuleFacts, table: MarkTable) -> None:
        self._program = program
        self._facts = facts
        self._table = table
        self._reached: list[Marks] = []
        self._new_moves = 0

    def tokens(self, state: MatchState) -> list[SomeTokens]:
        """The tokens whose text the state allows."""
        table = self._table
        pending = {state: [table.start()]}
        seen: dict[Hashable, Marks] = {}
        while pending:
            current = next(iter(pending))
            if (marks := self._unseen(seen, current, pending.pop(current))) is not NO_MARKS:
                for position, below in current.frames:
                    checkpoint()
                    if (after := self._rest(position, marks)) is not NO_MARKS:
                        pending.setdefault(below, []).append(after)
        unread = [marks for marks in self._reached if marks.tokens is None]
        if len(unread) > FEW_SETS:
            self._reached = [m for m in self._reached if m.tokens is not None] + self._fewer(unread)
        return [found for found in map(table.tokens, dict.fromkeys(self._reached)) if len(found)]

    def _fewer(self, sets: list[Marks]) -> list[Marks]:
        """The same marks in few sets. Dense sets are dear to read, and likely to be met again."""
        kinds: tuple[list[Marks], list[Marks]] = [], []
        for marks in dict.fromkeys(sets):
            kinds[marks.is_dense].append(marks)
        sparse, dense = kinds
        union = self._table.union
        return [union(sparse), union(dense)] if len(dense) > 2 else [union(sparse), *dense]

    def _unseen(self, seen: dict[Hashable, Marks], place: Hashable, sets: list[Marks]) -> Marks:
        """Those of the marks that have not come to the place before."""
        marks = sets[0] if len(sets) == 1 else self._table.union(sets)
        if (old := seen.get(place)) is None:
            seen[place] = marks
            return marks
        checkpoint()
        if (marks := self._table.without(marks, old)) is not NO_MARKS:
            seen[place] = self._table.union((old, marks))
        return marks

    def _rest(self, position: Position, marks: Marks) -> Marks:
        """Goes from the position to the end of its routine."""
        while marks is not NO_MARKS and not isinstance(position, Return):
            node = position.node
            if type(position) is Char and type(node) is Literal:
                marks = self._literal(node.codes[position.offset :], marks)
            elif type(position) is Count:
                marks = self._repeat(position.node.item, *position.rounds_left, marks)
            else:
                marks = self._item(node, marks)
            position = position.after
        return marks

    def _item(self, item: Item, marks: Marks, tail: TailCalls | None = None) -> Marks:
        """Moves over an item. With `tail` it ends its rule, and leaves its last calls there."""
        if type(item) is Literal:
            return self._literal(item.codes, marks)
        if type(item) is Reference:
            if tail is None:
                signature = self._facts.rule_signature(item.name)
                return self._recall(signature, self._call, item.name, marks)
            tail.add(item.name, marks)
        elif type(item) is Group:
            return self._choice(_options(item), marks, tail)
        elif type(item) is Repeat:
            if item.maximum == 1 and not item.minimum:
                return self._table.union((marks, self._item(item.item, marks, tail)))
            return self._repeat(item.item, item.minimum, item.maximum, marks)
        elif isinstance(item, CharClass) and not item.ranges:
            return marks
        elif isinstance(item, CharClass | AnyChar):
            marks = self._table.step(marks, characters(item))
            self._reached.append(marks)
            return marks
        return NO_MARKS

    def _literal(self, codes: Sequence[int], marks: Marks) -> Marks:
        for code in codes:
            if (marks := marks.known.get(code) or self._table.step(marks, code)) is NO_MARKS:
                break
            self._reached.append(marks)
        return marks

    def _choice(self, options: Options, marks: Marks, tail: TailCalls | None) -> Marks:
        ends = []
        for items in options:
            after = marks
            for item in items:
                after = self._item(item, after, tail if item is items[-1] else None)
                if after is NO_MARKS:
                    break
            else:
                ends.append(after)
        return self._table.union(ends) if len(ends) > 1 else ends[0] if ends else NO_MARKS

    def _call(self, name: str, marks: Marks) -> Marks:
        """Moves over a rule. Rules that call each other last form a state machine."""
        pending, ends = TailCalls(self._program), []
        seen: dict[Hashable, Marks] = {}
        pending.add(name, marks)
        while pending.marks:
            name, sets = pending.pop()
            if (marks := self._unseen(seen, name, sets)) is NO_MARKS:
                continue
            if looping := self._facts.looping_characters(name):
                self._reached.append(marks := self._table.run(marks, looping))
                seen[name] = self._table.union((seen[name], marks))
            ends.append(self._choice(_options(self._program.grammar.rules[name]), marks, pending))
        return self._table.union(ends)

    def _repeat(self, item: Item, least: int, most: int | None, marks: Marks) -> Marks:
        # No token can tell larger counts apart, and so many states share one result.
        longest = self._table.layout.longest
        least, most = min(least, longest + 1), None if most is None or most > longest else most
        signature = self._facts.signature(item), least, most
        return self._recall(signature, self._rounds, (item, least, most), marks)

    def _rounds(self, repeat: tuple[Item, int, int | None], marks: Marks) -> Marks:
        item, least, most = repeat
        signature, rounds = ("round", self._facts.signature(item)), [marks]
        while len(rounds) <= (least if most is None else most) and marks is not NO_MARKS:
            rounds.append(marks := self._recall(signature, self._item, item, marks))
        if most is None and marks is not NO_MARKS:
            return self._loop(item, marks)
        return self._table.union(rounds[least:])

    def _loop(self, item: Item, marks: Marks) -> Marks:
        """Moves over a repeat. A run of single characters takes one move, so rounds are few."""
        table, (single, others) = self._table, self._facts.split(item)
        first = later = NO_MARKS  # The first round is often dense, and the others small.
        while marks is not NO_MARKS:
            checkpoint()
            if single:
                self._reached.append(marks := table.run(marks, single))
            if first is NO_MARKS:
                first = marks
            else:
                later = table.union((later, marks))
            marks = table.without(table.without(self._choice(others, marks, None), first), later)
        return table.union((first, later))

    def _recall(
        self, signature: Hashable, move: Callable[[Any, Marks], Marks], what: object, marks: Marks
    ) -> Marks:
        """`move(what, marks)`, unless a walk of any grammar has made that move from there."""
        known: tuple[Marks, list[Marks]] | None = marks.known.get(signature)
        if known is None:
            checkpoint()
            self._new_moves += 1
            if self._new_moves > MAX_NEW_MOVES:
                raise TooManyMovesError
            outer, self._reached = self._reached, []
            after = move(what, marks)
            reached, self._reached = self._reached, outer
            known = after, self._fewer(reached) if len(reached) > FEW_SETS else reached
            self._table.remember(marks, signature, known)
        self._reached += known[1]
        return known[0]


def _options(choice: Rule | Group) -> Options:
    return map(operator.attrgetter("items"), choice.alternatives)
