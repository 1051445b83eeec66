"""Matcher states, and the transitions between them, computed on first use.

A state is an interned set of frames: a position, and the state that continues when the position's
routine returns. Frames at one position share a merged continuation, so the many stacks of an
ambiguous grammar never stand apart.
"""

import functools
import math
from collections.abc import Callable, Collection, Iterable

from gbnf_lab.constraints.gbnf import utf8
from gbnf_lab.constraints.gbnf.closure import Closure, close
from gbnf_lab.constraints.gbnf.program import (
    ACCEPT,
    Char,
    Count,
    GrammarProgram,
    Position,
    Return,
    Routine,
    WholeToken,
)

MAX_KEPT_FRAMES = 200_000  # And more for a large grammar. Past that, states are found again.

Frame = tuple[Position, "MatchState"]
CharFrame = tuple[Char, "MatchState"]


class Transitions(dict[int, "Node | None"]):
    """The node after each byte, or None where it is refused. Each is found when first asked for."""

    __slots__ = ("node",)
    node: Node

    def __missing__(self, byte: int) -> Node | None:
        target = self[byte] = self.node.after_byte(byte)
        return target


class MatchState:
    """Where the matcher stands between two characters."""

    __slots__ = ("_closure", "frames", "row", "states")

    def __init__(self, states: StateTable, frames: frozenset[Frame]) -> None:
        self.states = states
        self.frames = frames
        self.row = Transitions()
        self.row.node = self
        self._closure: Closure[MatchState] | None = None

    @property
    def closure(self) -> Closure[MatchState]:
        """Everything that can match next."""
        if (closure := self._closure) is None:
            closure = self._closure = close(self, self.states.merge)
        return closure

    @property
    def complete(self) -> bool:
        """Whether the text can end here."""
        if closure := self._closure:
            return closure.complete
        return any(type(place) is not Char for place, _ in self.frames) and self.closure.complete

    def after_byte(self, byte: int) -> Node | None:
        if byte >= 0x80:
            started = utf8.begin_character(byte)
            return started and self.after_characters(self.closure.chars, started)
        if self._closure or (frames := self._without_closure(byte)) is None:
            chars = self.closure.chars
            frames = [(place.next, below) for place, below in chars if place.ascii >> byte & 1]
        return self.states.at(frames) if frames else None

    def _without_closure(self, byte: int) -> list[Frame] | None:
        """The frames after an ASCII byte, if all stand in literals or in counts of characters.

        Those make a new state at every character, and a closure is most of what one costs.
        """
        states = self.states
        frames: list[Frame] = []
        for place, below in self.frames:
            if type(place) is Char:
                if place.ascii >> byte & 1:
                    frames.append((place.next, below))
            elif type(place) is Count and states.is_whole_round(place.routine, byte):
                if place.next:
                    frames.append((place.next, below))
                if place.may_stop:
                    onward = states.at([(place.after, below)])
                    if any(char.ascii >> byte & 1 for char, _ in onward.closure.chars):
                        return None
            else:
                return None
        return frames

    def after_characters(
        self, chars: list[CharFrame], possible: utf8.PossibleCharacters
    ) -> Node | None:
        """The node once the next character is known to be one of those `possible`."""
        self.states.kept += 2
        if not (chars := [frame for frame in chars if possible.meet(frame[0].characters)]):
            return None
        if possible.owed and not all(possible.lie_within(place.characters) for place, _ in chars):
            return PartialCharacter(self, chars, possible)
        # The remaining bytes make no difference, as with most text in a negated class.
        node: Node = self.states.at([(place.next, below) for place, below in chars])
        for _ in range(possible.owed):
            self.states.kept += 12
            onward, node = node, PartialCharacter(self, [], possible)
            node.row.update(dict.fromkeys(utf8.CONTINUATIONS, onward))
        return node

    def after_token(self, takes: Callable[[WholeToken], bool]) -> MatchState | None:
        frames = [(place.after, below) for place, below in self.closure.tokens if takes(place)]
        return self.states.at(frames) if frames else None

    def forget(self) -> None:
        """Drops the links to other states, so that memory can be freed."""
        self.row.clear()
        self._closure = None


class PartialCharacter:
    """Where the matcher stands inside a character that began at `origin`."""

    __slots__ = ("_chars", "_possible", "origin", "row")

    def __init__(
        self, origin: MatchState, chars: list[CharFrame], possible: utf8.PossibleCharacters
    ) -> None:
        self.origin = origin
        self.row = Transitions()
        self.row.node = self
        self._chars = chars
        self._possible = possible

    def after_byte(self, byte: int) -> Node | None:
        possible = self._possible.after(byte)
        return possible and self.origin.after_characters(self._chars, possible)


Node = MatchState | PartialCharacter


def follow(node: Node, data: bytes) -> Node | None:
    for byte in data:
        if (moved := node.row[byte]) is None:
            return None
        node = moved
    return node


class StateTable:
    """The states of one program, interned. An owner that bounds its own work can keep them all."""

    def __init__(self, program: GrammarProgram, *, keeps_all: bool = False) -> None:
        self._room = math.inf if keeps_all else MAX_KEPT_FRAMES + 2 * len(program.grammar.source)
        self._interned: dict[frozenset[Frame], MatchState] = {}
        self.kept = 0  # In frames, or what weighs as much.
        self.merged = 0  # A measure of the work done so far, which ambiguity drives up.
        self.is_whole_round = functools.cache(self._is_whole_round)
        self.bottom = MatchState(self, frozenset())
        self.end = self.merge([(ACCEPT, self.bottom)])
        self.start = self.at([(program.start, self.bottom)])

    def at(self, frames: Iterable[Frame]) -> MatchState:
        """The state that stands at these frames."""
        standing, pending = [], list(frames)
        returned: set[MatchState] = set()
        for frame in pending:
            if type(frame[0]) is not Return or frame[0] is ACCEPT:
                standing.append(frame)
            elif frame[1] not in returned:
                returned.add(frame[1])
                pending += frame[1].frames
                self.merged += len(frame[1].frames)
        return self.merge(standing)

    def _is_whole_round(self, routine: Routine, byte: int) -> bool:
        """Whether the routine takes the byte, and can then do nothing but return."""
        moved = self.merge([(routine.entry, self.end)]).row[byte]
        is_done = isinstance(moved, MatchState) and moved.frames == self.end.frames
        return is_done and not routine.may_be_empty

    def merge(self, frames: Collection[Frame]) -> MatchState:
        if len(frames) == 1:
            return self._intern(frozenset(frames))
        self.merged += len(frames)
        by_position: dict[Position, MatchState] = {}
        shared: dict[Position, set[Frame]] = {}
        for position, below in frames:
            if (first := by_position.setdefault(position, below)) is not below:
                if position not in shared:
                    shared[position] = set(first.frames)
                shared[position] |= below.frames
                self.merged += len(below.frames) // 8  # A union of sets is quick for its size.
        for position, union in shared.items():
            by_position[position] = self._intern(frozenset(union))
        return self._intern(frozenset(by_position.items()))

    def _intern(self, frames: frozenset[Frame]) -> MatchState:
        if self.kept > self._room:
            old, self._interned, self.kept = self._interned, {}, 0
            for forgotten in (self.start, *old.values()):
                forgotten.forget()
        if (state := self._interned.get(frames)) is None:
            self.kept += len(frames) + 3
            needed = _undominated(frames) if len(frames) > 1 else frames
            state = MatchState(self, frames) if needed is frames else self._intern(needed)
            self._interned[frames] = state
        return state


def _undominated(frames: frozenset[Frame]) -> frozenset[Frame]:
    """The frames without repeats that another can stand for, having used fewer spare rounds.

    Without this, `([a-z]{1,30} " "?){1,200}` would keep every way of cutting a text into words.
    """
    counted: dict[tuple[Routine, MatchState], list[Count]] = {}
    for position, below in frames:
        if isinstance(position, Count) and position.may_stop:
            counted.setdefault((position.routine, below), []).append(position)
    spare = [
        (position, below)
        for (_, below), counts in counted.items()
        for position in sorted(counts, key=lambda count: count.done)[1:]
    ]
    return frames.difference(spare) if spare else frames
