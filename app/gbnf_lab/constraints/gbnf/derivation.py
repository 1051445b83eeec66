"""One parse tree of a matching text.

The matcher merges all readings, so this walks a single one, and at each character asks the matcher
whether the rest of the text still fits.
"""

from dataclasses import dataclass, field

from gbnf_lab.constraints.gbnf.closure import return_frames
from gbnf_lab.constraints.gbnf.program import (
    ACCEPT,
    Call,
    Char,
    Count,
    GrammarProgram,
    Position,
    Return,
    Split,
)
from gbnf_lab.constraints.gbnf.states import MatchState, StateTable, follow
from gbnf_lab.grammar.analysis.alphabet import contains
from gbnf_lab.grammar.syntax.nodes import Alternative, Group, Span
from gbnf_lab.runtime import checkpoint

MAX_WORK = 200_000


@dataclass
class Tree:
    """One rule's match. `start` and `end` index the text, and `terminals` the grammar."""

    rule: str
    start: int
    end: int = 0
    terminals: list[Span] = field(default_factory=list)
    children: list[Tree] = field(default_factory=list)


@dataclass(frozen=True)
class Derivation:
    """A text's parse tree, and the alternatives of the grammar that it takes."""

    tree: Tree
    alternatives: frozenset[Span]


# Linked lists, so that trying a move copies nothing.
Stack = tuple[Position, MatchState, bool, "Stack"] | None  # The flag: a rule ends on this return.
Event = str | Alternative | None  # A rule begins, an alternative is taken, or a rule ends.
Events = tuple[Event, "Events"] | None
Move = tuple[Position, MatchState, Stack, Events]


def derive(program: GrammarProgram, states: StateTable, text: str) -> Derivation | None:
    """The derivation, unless the text does not match or it takes over MAX_WORK moves to find."""
    search = _TreeSearch(states, text)
    open_trees = [Tree("", 0)]
    taken = set()
    move: Move | None = (program.start, states.bottom, None, None)
    for index in range(len(text) + 1):
        if not move or not (move := search.next_terminal(move, index)):
            return None
        checkpoint()
        place, below, stack, events = move
        ordered = []
        while events:
            event, events = events
            ordered.append(event)
        for event in reversed(ordered):
            if isinstance(event, str):
                open_trees[-1].children.append(Tree(event, index))
                open_trees.append(open_trees[-1].children[-1])
            elif event is None:
                open_trees.pop().end = index
            else:
                taken.add(event.span)
        if isinstance(place, Char):
            if not place.offset:
                open_trees[-1].terminals.append(place.node.span)
            move = (place.next, below, stack, None)
    return Derivation(open_trees[0].children[0], frozenset(taken))


class _TreeSearch:
    """The search for one reading of a text, a character at a time."""

    def __init__(self, states: StateTable, text: str) -> None:
        self._states = states
        self._text = text
        self._fits: dict[tuple[MatchState, int], bool] = {}
        self._work = 0

    def next_terminal(self, start: Move, index: int) -> Move | None:
        """The way to a terminal that takes character `index`, or past the text, to the end."""
        pending, seen = [start], set()
        while pending and self._work < MAX_WORK:
            self._work += 1
            place, below, stack, events = move = pending.pop()
            # Returns can repeat: tail recursion grows the stack, but not the matcher's state.
            if (place, below) in seen and not isinstance(place, Return):
                continue
            seen.add((place, below))
            if place is ACCEPT:
                if index == len(self._text):
                    return move
            elif isinstance(place, Return):
                assert stack
                after, outer, ends_rule, rest = stack
                pending.append((after, outer, rest, (None, events) if ends_rule else events))
            elif isinstance(place, Char):
                if self._takes(place, below, index):
                    return move
            else:
                pending += reversed(self._moves(move))
        return None

    def _moves(self, move: Move) -> list[Move]:
        place, below, stack, events = move
        moves: list[Move] = []
        if isinstance(place, Split):
            for index, option in enumerate(place.options):
                node = place.node
                taken = (node.alternatives[index], events) if isinstance(node, Group) else events
                moves.append((option, below, stack, taken))
        elif isinstance(place, Call):
            inner = self._states.merge(return_frames(place, below))
            stack = (place.after, below, True, stack)
            moves.append((place.routine.entry, inner, stack, (place.node.name, events)))
        elif isinstance(place, Count):
            if place.may_stop:
                moves.append((place.after, below, stack, events))
            if place.next:
                inner = self._states.merge([(place.next, below)])
                moves.append(
                    (place.routine.entry, inner, (place.next, below, False, stack), events)
                )
        return moves

    def _takes(self, place: Char, below: MatchState, index: int) -> bool:
        if index == len(self._text) or not contains(place.characters, ord(self._text[index])):
            return False
        state, passed = self._states.at([(place.next, below)]), []
        index += 1
        while (fits := self._fits.get((state, index))) is None:
            passed.append((state, index))
            self._work += 1
            if index == len(self._text):
                fits = state.closure.complete
                break
            node = follow(state, self._text[index].encode())
            if not isinstance(node, MatchState):
                fits = False
                break
            state, index = node, index + 1
        self._fits.update(dict.fromkeys(passed, fits))
        return fits
