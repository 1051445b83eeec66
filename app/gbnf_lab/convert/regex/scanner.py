"""Runs a pattern's expression one character at a time, assertions too, with no backtracking."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from gbnf_lab.convert.limits import Budget
from gbnf_lab.convert.regex.automata import Automaton, explore, minimize
from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.charsets import CharSet
from gbnf_lab.grammar.build.expressions import (
    ANY_TEXT,
    Alternation,
    Chars,
    Concatenation,
    Expression,
    Lookaround,
    Nonterminal,
    Repetition,
    Text,
    sequence,
    walk,
)

_DONE = 0  # The place with nothing left to match.


class _Thread(NamedTuple):
    """One way to match. It holds only if its open lookaheads turn out as they should."""

    place: int
    lookaheads: frozenset[tuple[bool, frozenset[_Thread]]] = frozenset()  # With `negated`.


_Threads = frozenset[_Thread]
_State = tuple[_Threads, ...]  # The threads of each lookbehind, inner ones first, then the main.


def _accepts(threads: _Threads) -> bool:
    return any(
        place == _DONE and all(_accepts(inner) != negated for negated, inner in lookaheads)
        for place, lookaheads in threads
    )


class Scanner:
    """A pattern's matcher, which can also give its automaton."""

    def __init__(self, expression: Expression, budget: Budget) -> None:
        self.expression = expression
        self._budget = budget
        # A place is an expression, how far into it the match is, and the place that follows it.
        self._places: list[tuple[Expression, int, int]] = [(expression, -1, _DONE)]
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._any_text = self._place(ANY_TEXT, 0, _DONE)
        self._steps: dict[tuple[_State, str], _State] = {}

    def matches(self, text: str) -> bool:
        state = self._start
        for character in text:
            if (state, character) not in self._steps:
                self._steps[state, character] = self._step(state, 1 << ord(character))
            state = self._steps[state, character]
        return _accepts(state[-1])

    @cached_property
    def automaton(self) -> Automaton:
        found = explore(self._start, self._moves, lambda state: _accepts(state[-1]), self._budget)
        return minimize(found, self._budget)

    @cached_property
    def _behinds(self) -> list[Lookaround]:
        inside = walk(self.expression, into_rules=True)
        looks = [item for item in inside if isinstance(item, Lookaround) and item.behind]
        return list(dict.fromkeys(reversed(looks)))

    @cached_property
    def _start(self) -> _State:
        expressions = [*(sequence(ANY_TEXT, look.item) for look in self._behinds), self.expression]
        state: _State = ()
        for expression in expressions:
            state += (self._settle([_Thread(self._place(expression, 0, _DONE))], state),)
        return state

    def _place(self, expression: Expression, progress: int, then: int) -> int:
        number = self._numbers.setdefault((id(expression), progress, then), len(self._places))
        if number == len(self._places):
            self._places.append((expression, progress, then))
        return number

    def _moves(self, state: _State) -> Iterator[tuple[CharSet, _State]]:
        sets = dict.fromkeys(members for threads in state for members in self._awaited(threads))
        self._budget.spend(len(sets) ** 2 // 8)
        for block in charsets.partition(sets):
            if (target := self._step(state, block))[-1]:
                yield block, target

    def _awaited(self, threads: _Threads) -> Iterator[CharSet]:
        self._budget.spend(len(threads) + 2)
        for place, lookaheads in threads:
            yield self._members(place)
            for _, inner in lookaheads:
                yield from self._awaited(inner)

    def _members(self, place: int) -> CharSet:
        item, progress, _ = self._places[place]
        if place == _DONE:
            return 0
        if isinstance(item, Text):
            return 1 << ord(item.text[progress])
        return item.members if isinstance(item, Chars) else 0

    def _step(self, state: _State, block: CharSet) -> _State:
        moved: _State = ()
        for threads in state:
            moved += (self._advance(threads, block, moved),)
        return moved

    def _advance(self, threads: _Threads, block: CharSet, behinds: _State) -> _Threads:
        self._budget.spend(len(threads) * (1 + charsets.weight(block) // 4))
        moved = []
        for place, lookaheads in threads:
            if self._members(place) & block:
                item, progress, then = self._places[place]
                following = (
                    self._place(item, progress + 1, then) if isinstance(item, Text) else then
                )
                still_open = (
                    (negated, self._advance(inner, block, behinds)) for negated, inner in lookaheads
                )
                moved += self._assuming(_Thread(following), still_open)
        return self._settle(moved, behinds)

    def _assuming(
        self, thread: _Thread, lookaheads: Iterable[tuple[bool, _Threads]]
    ) -> list[_Thread]:
        """The thread with those lookaheads that are undecided, or nothing if one has failed."""
        undecided = set(thread.lookaheads)
        for negated, inner in lookaheads:
            if inner and not self._takes_all(inner):
                undecided.add((negated, inner))
            elif bool(inner) == negated:
                return []
        return [_Thread(thread.place, frozenset(undecided))]

    def _takes_all(self, threads: _Threads) -> bool:
        looping = _Thread(self._place(ANY_TEXT.item, 0, self._any_text))
        return looping in threads and _Thread(_DONE) in threads

    def _settle(self, pending: list[_Thread], behinds: _State) -> _Threads:
        """Follows the threads until each is done or waits for a character."""
        seen, waiting = set(), []
        while pending:
            if (thread := pending.pop()) in seen:
                continue
            seen.add(thread)
            self._budget.spend(2)
            if thread.place == _DONE:
                waiting.append(thread)
                continue
            item, progress, then = self._places[thread.place]
            if isinstance(item, Chars) or (isinstance(item, Text) and progress < len(item.text)):
                waiting.append(thread)
            elif isinstance(item, Lookaround):
                pending += self._look(item, _Thread(then, thread.lookaheads), behinds)
            else:
                pending += (_Thread(to, thread.lookaheads) for to in self._enter(thread.place))
        return frozenset(waiting)

    def _look(self, look: Lookaround, after: _Thread, behinds: _State) -> list[_Thread]:
        if look.behind:
            return [after] if _accepts(behinds[self._behinds.index(look)]) != look.negated else []
        inner = self._settle([_Thread(self._place(look.item, 0, self._any_text))], behinds)
        return self._assuming(after, [(look.negated, inner)])

    def _enter(self, place: int) -> Iterator[int]:
        item, progress, then = self._places[place]
        if isinstance(item, Nonterminal):
            yield self._place(item.body, 0, then)
        elif isinstance(item, Alternation):
            yield from (self._place(option, 0, then) for option in item.options)
        elif isinstance(item, Concatenation):
            if progress + 1 < len(item.items):
                then = self._place(item, progress + 1, then)
            yield self._place(item.items[progress], 0, then)
        elif isinstance(item, Repetition):
            if progress >= item.low:
                yield then
            if progress != item.high:
                rounds = min(progress + 1, item.low) if item.high is None else progress + 1
                yield self._place(item.item, 0, self._place(item, rounds, then))
        else:
            yield then
