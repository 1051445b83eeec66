"""One grammar as the search for differences reads it: a character at a time, on a short stack."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gbnf_lab.constraints.gbnf.completion import shortest_completion
from gbnf_lab.constraints.gbnf.program import (
    ACCEPT,
    Char,
    GrammarProgram,
    Position,
    Return,
    WholeToken,
    remaining_items,
)
from gbnf_lab.constraints.gbnf.states import Frame, MatchState, StateTable
from gbnf_lab.convert.limits import Budget, OutOfWork
from gbnf_lab.grammar.analysis.alphabet import intersect
from gbnf_lab.grammar.analysis.shortest import MAX_TEXT
from gbnf_lab.grammar.syntax.nodes import Ranges, Span, TokenSet

JSON_WHITESPACE: Ranges = ((0x09, 0x0A), (0x0D, 0x0D), (0x20, 0x20))
MAX_TOP_DEPTH = 100  # Open rules that can all end at once. Past it, they are piling up for ever.

Terminals = Sequence[tuple[Char | WholeToken, MatchState]]


class Hole(WholeToken):
    """A stand-in for the part of a stack that was cut off. It is a terminal that nothing takes."""

    def __init__(self, number: int) -> None:
        super().__init__("", ACCEPT, TokenSet((), None, False, Span(0, 0)))
        self.number = number


class Frontier(NamedTuple):
    """What can come next in a state, without the terminals that lead to no finished text."""

    terminals: Terminals
    complete: bool
    meets_hole: bool  # More can come next, from the part of the stack that was cut off.


class GrammarReader:
    """The states of one grammar. Its methods raise OutOfWork once the budget is spent."""

    def __init__(self, program: GrammarProgram, budget: Budget) -> None:
        self.budget = budget
        self._program = program
        self._states = StateTable(program, keeps_all=True)
        self.start = self._states.start
        self._holes: list[MatchState] = []
        self._hole_numbers: dict[MatchState, int] = {}
        self.frontier = functools.cache(self._frontier)
        self._rest_can_finish = functools.cache(self._items_can_finish)
        self._can_return = functools.cache(self._returns_at_once)
        self._finishes = {self._states.bottom: True}

    def after(self, terminals: Terminals) -> MatchState:
        """The state once these terminals have matched."""
        self._spend(1 + len(terminals))
        return self._states.at(
            [(one.next if isinstance(one, Char) else one.after, below) for one, below in terminals]
        )

    def completion(self, state: MatchState) -> str | None:
        text = shortest_completion(self._program, state)
        self._spend(20 + (MAX_TEXT // 100 if text is None else len(text)))
        return text

    def cut(self, state: MatchState, skips_whitespace: bool) -> tuple[MatchState, list[MatchState]]:
        """The top of the state, with holes for all that its next step cannot reach.

        The list has what belongs in each hole.
        """
        numbers: dict[MatchState, int] = {}

        @functools.cache
        def top(whole: MatchState, depth: int) -> MatchState:
            if depth > MAX_TOP_DEPTH:
                raise OutOfWork
            frames = []
            # Any fixed order gives equal tops equal holes.
            for position, below in sorted(self._standing(whole), key=lambda frame: id(frame[0])):
                if not below.frames:
                    frames.append((position, below))
                elif self._can_return(position, skips_whitespace):
                    frames.append((position, top(below, depth + 1)))
                else:
                    frames.append((position, self._hole(numbers.setdefault(below, len(numbers)))))
            return self._states.merge(frames)

        return top(state, 0), list(numbers)

    def fill(self, state: MatchState, fillings: Sequence[MatchState]) -> MatchState:
        """The state with each hole replaced by what `cut` took from there."""
        self._spend(1)
        if (number := self._hole_numbers.get(state)) is not None:
            return fillings[number]
        filled = {self._states.bottom: self._states.bottom}
        pending = [state]
        while pending:
            current = pending[-1]
            if missing := [below for _, below in current.frames if below not in filled]:
                pending += missing
            elif pending.pop() not in filled:
                frames: list[Frame] = []
                for position, below in current.frames:
                    if isinstance(position, Hole):
                        frames += fillings[position.number].frames
                    else:
                        frames.append((position, filled[below]))
                self._spend(1 + len(frames))
                filled[current] = self._states.merge(frames)
        return filled[state]

    def _spend(self, work: int) -> None:
        merged, self._states.merged = self._states.merged, 0
        self.budget.spend(work + merged // 2)

    def _standing(self, state: MatchState) -> Iterator[Frame]:
        """The frames that can finish, with those at the end of a rule replaced by its callers."""
        pending, seen = [state], {state}
        for current in pending:
            self._spend(1 + len(current.frames))
            for position, below in filter(self._can_finish, current.frames):
                if position is ACCEPT or not isinstance(position, Return):
                    yield position, below
                elif below not in seen:
                    seen.add(below)
                    pending.append(below)

    def _returns_at_once(self, position: Position, skips_whitespace: bool) -> bool:
        alone = self._states.merge([(position, self._hole(0))])
        return self.frontier(alone, skips_whitespace).meets_hole

    def _hole(self, number: int) -> MatchState:
        if number == len(self._holes):
            self._holes.append(self._states.merge([(Hole(number), self._states.bottom)]))
            self._hole_numbers[self._holes[number]] = number
        return self._holes[number]

    def _frontier(self, state: MatchState, skips_whitespace: bool) -> Frontier:
        """What can come next. With `skips_whitespace`, also after any amount of that."""
        found: dict[tuple[Char | WholeToken, MatchState], None] = {}
        reached, complete = set(), False
        while state.frames and state not in reached:
            reached.add(state)
            chars, tokens, ends, work = state.closure
            self._spend(1 + len(chars) + work // 4)
            if any(isinstance(one, Hole) for one, _ in tokens):
                return Frontier((), False, True)
            complete |= ends
            terminals: Terminals = [*chars, *tokens]
            live = [frame for frame in terminals if self._can_finish(frame)]
            found.update(dict.fromkeys(live))
            if skips_whitespace:
                spaces = [frame for frame in live if _takes_whitespace(frame[0])]
                state = self.after(spaces)
        if skips_whitespace:
            found = dict.fromkeys(frame for frame in found if not _is_whitespace(frame[0]))
        return Frontier(list(found), complete, False)

    def _can_finish(self, frame: Frame) -> bool:
        """Whether some text finishes it. A hole counts as finished, as only such stacks are cut."""
        if not self._program.has_dead_ends:
            return True
        known, pending = self._finishes, [frame[1]]
        while pending:
            frames = pending[-1].frames
            if missing := [below for _, below in frames if below not in known]:
                pending += missing
            elif (state := pending.pop()) not in known:
                known[state] = any(known[below] and self._rest_can_finish(p) for p, below in frames)
        return known[frame[1]] and self._rest_can_finish(frame[0])

    def _items_can_finish(self, position: Position) -> bool:
        return sum(map(self._program.shortest.length, remaining_items(position))) < math.inf


def _takes_whitespace(terminal: Char | WholeToken) -> bool:
    return isinstance(terminal, Char) and _whitespace_in(terminal.characters)[0]


def _is_whitespace(terminal: Char | WholeToken) -> bool:
    return isinstance(terminal, Char) and _whitespace_in(terminal.characters)[1]


@functools.lru_cache(maxsize=1024)
def _whitespace_in(characters: Ranges) -> tuple[bool, bool]:
    """Whether some of the characters are whitespace, and whether all are."""
    shared = intersect(characters, JSON_WHITESPACE)
    return bool(shared), shared == characters


def nodes_of(terminals: Iterable[tuple[Char | WholeToken, MatchState]]) -> frozenset[object]:
    """The places in the grammar's source that the terminals come from."""
    return frozenset(terminal.node for terminal, _ in terminals)
