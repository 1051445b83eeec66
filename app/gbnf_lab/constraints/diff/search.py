"""Walks two grammars in step, short texts first, to every place where only one can go on.

Stacks have no bound, so each step cuts off what it cannot reach. What can follow from the
tops is a section. It is walked once for all that lead into it, and its exits, where a cut-off
part is needed, go back to each of them. So a rule with many callers costs no more than with one,
and recursive grammars that nest alike are walked to the end.
"""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gbnf_lab.constraints.diff.moves import Quoting, moves
from gbnf_lab.constraints.diff.reader import Frontier, GrammarReader, nodes_of
from gbnf_lab.constraints.gbnf.states import MatchState
from gbnf_lab.grammar.analysis.shortest import Speller

SIDES = (0, 1)


class Rope(NamedTuple):
    """A text as the parts that it was joined from, so that extending it copies nothing."""

    length: int = 0
    parts: tuple[Rope | str, ...] = ()

    def then(self, more: Rope | str) -> Rope:
        length = len(more) if isinstance(more, str) else more.length
        return Rope(self.length + length, (self, more))

    def text(self) -> str:
        found, pending = [], list(self.parts)
        while pending:
            if isinstance(part := pending.pop(), str):
                found.append(part)
            else:
                pending += part.parts
        return "".join(reversed(found))


class StatePair(NamedTuple):
    """Where each grammar stands after one text."""

    states: tuple[MatchState, MatchState]
    quoting: Quoting

    @property
    def skips_whitespace(self) -> bool:
        return self.quoting is Quoting.OUTSIDE


class Caller(NamedTuple):
    """A way into a section: from where, after which text there, and what each side cut off."""

    section: StackSection
    text: Rope
    fillings: tuple[list[MatchState], list[MatchState]]


@dataclass(eq=False)
class StackSection:
    """The pairs that can be reached from one cut. Its texts start at that cut."""

    prefix: Rope  # The whole text before it, by way of its first caller.
    callers: list[Caller] = field(default_factory=list)
    exits: list[tuple[StatePair, Rope]] = field(default_factory=list)
    seen: set[StatePair] = field(default_factory=set)


class Parting(NamedTuple):
    """A text after which only the grammar on `side` can go on, or only it can end."""

    side: int
    cause: object  # Equal for partings at the same places in both grammars.
    text: Rope
    section: StackSection
    state: MatchState | None  # Where that grammar stands in the section. None if it has ended.


class DifferenceSearch:
    """One walk of two grammars. It ends with OutOfWork if their budget runs out first."""

    def __init__(
        self, readers: tuple[GrammarReader, GrammarReader], speller: Speller | None
    ) -> None:
        self._readers = readers
        self._speller = speller
        self._sections: dict[StatePair, StackSection] = {}
        self._pending: list[tuple[int, int, StackSection, StatePair, Rope]] = []
        self._order = itertools.count()

    def partings(self, quoting: Quoting) -> Iterator[Parting]:
        first, second = self._readers
        self._reach(StackSection(Rope()), StatePair((first.start, second.start), quoting), Rope())
        while self._pending:
            _, _, section, pair, text = heapq.heappop(self._pending)
            if pair not in section.seen:
                section.seen.add(pair)
                yield from self._visit(section, pair, text)

    def whole_text(self, parting: Parting) -> str | None:
        """The parting's text with its shortest ending, unless that is too long to write."""
        reader, section, state = self._readers[parting.side], parting.section, parting.state
        reader.budget.spend(parting.text.length // 4)
        if state is None:
            return parting.text.text()
        while section.callers:
            section, _, fillings = section.callers[0]
            state = reader.fill(state, fillings[parting.side])
        ending = reader.completion(state)
        return None if ending is None else parting.text.text() + ending

    def _reach(self, section: StackSection, pair: StatePair, text: Rope) -> None:
        if pair not in section.seen:
            length = section.prefix.length + text.length
            heapq.heappush(self._pending, (length, next(self._order), section, pair, text))

    def _frontiers(self, pair: StatePair) -> list[Frontier]:
        return [self._readers[s].frontier(pair.states[s], pair.skips_whitespace) for s in SIDES]

    def _visit(self, section: StackSection, pair: StatePair, text: Rope) -> Iterator[Parting]:
        one, other = self._frontiers(pair)
        if one.meets_hole or other.meets_hole:
            section.exits.append((pair, text))
            for caller in section.callers:
                self._return(caller, pair, text)
            return
        if one.complete != other.complete:
            side = int(other.complete)
            cause = None, nodes_of((other, one)[side].terminals)
            yield Parting(side, cause, section.prefix.then(text), section, None)
        yield from self._enter(section, pair, text)

    def _enter(self, outer: StackSection, pair: StatePair, text: Rope) -> Iterator[Parting]:
        (one, under_one), (other, under_other) = (
            self._readers[side].cut(pair.states[side], pair.skips_whitespace) for side in SIDES
        )
        entry = StatePair((one, other), pair.quoting)
        caller = Caller(outer, text, (under_one, under_other))
        if section := self._sections.get(entry):
            section.callers.append(caller)
            for pair, inner_text in section.exits:
                self._return(caller, pair, inner_text)
        else:
            section = self._sections[entry] = StackSection(outer.prefix.then(text), [caller])
            yield from self._step(section, entry)

    def _return(self, caller: Caller, pair: StatePair, text: Rope) -> None:
        one, other = (self._readers[s].fill(pair.states[s], caller.fillings[s]) for s in SIDES)
        self._reach(caller.section, StatePair((one, other), pair.quoting), caller.text.then(text))

    def _step(self, section: StackSection, entry: StatePair) -> Iterator[Parting]:
        first, second = self._readers
        terminals = [frontier.terminals for frontier in self._frontiers(entry)]
        for text, takers in moves(terminals[0], terminals[1], entry.quoting, self._speller):
            states = first.after(takers[0]), second.after(takers[1])
            if all(takers):
                self._reach(
                    section, StatePair(states, entry.quoting.after(text)), Rope().then(text)
                )
            else:
                side = int(not takers[0])
                cause = nodes_of(takers[side]), nodes_of(terminals[1 - side])
                yield Parting(side, cause, section.prefix.then(text), section, states[side])
