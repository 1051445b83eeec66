"""Matcher states, and the transitions between them, computed on first use.

A state is an interned set of frames: a position, and the state that continues when the position's
routine returns. Frames at one position share a merged continuation, so the many stacks of an
ambiguous grammar never stand apart.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from gbnf_lab.constraints.gbnf import utf8
from gbnf_lab.constraints.gbnf.closure import Closure, close
from gbnf_lab.constraints.gbnf.program import (
    ACCEPT,
    Char,
    Count,
    Position,
    Program,
    Return,
    Routine,
    WholeToken,
)

MAX_KEPT_FRAMES = 200_000  # Past this, states and transitions are dropped and found again.

Frame = tuple[Position, "MatchState"]
Transitions = dict[int, "Node"]


class CharacterRun(NamedTuple):
    """Characters that all lead to one state: some ASCII, and all or none of the rest."""

    ascii: frozenset[int]
    beyond_ascii: bool
    target: MatchState


class MatchState:
    def __init__(self, states: StateTable, frames: frozenset[Frame]) -> None:
        self.states = states
        self.frames = frames
        [lone] = frames if len(frames) == 1 else [None]
        self._lone = lone
        # Its one frame, if that lies in a rule with several callers.
        self.shared_frame = lone if lone and lone[0].rule in states.shared_rules else None
        self._own: Closure[MatchState] | None = None
        self._parts: tuple[Edges, ...] | None = None

    @cached_property
    def closure(self) -> Closure[MatchState]:
        """Everything that can match next."""
        return (
            close(self, self.states.merge, follow_returns=True)
            if self._inside().returns
            else self._inside()
        )

    @cached_property
    def row(self) -> Transitions:
        """The node after each byte that is allowed here."""
        if self._lone and isinstance(place := self._lone[0], Char) and place.ascii_byte:
            return {place.ascii_byte: self.states.at([(place.next, self._lone[1])])}
        self._expand()
        return self.row

    @cached_property
    def widest(self) -> CharacterRun | None:
        if self._parts is None:
            self._expand()
        runs = filter(None, (edges.widest for edges in self._parts or ()))
        return max(runs, key=lambda run: len(run.ascii), default=None)

    def after_token(self, takes: Callable[[WholeToken], bool]) -> MatchState | None:
        frames = [(place.after, below) for place, below in self.closure.tokens if takes(place)]
        return self.states.at(frames) if frames else None

    def forget(self) -> None:
        """Drops the links to other states, so that memory can be freed."""
        for name in ("closure", "row", "widest"):
            self.__dict__.pop(name, None)
        self._own = self._parts = None

    def _inside(self) -> Closure[MatchState]:
        if self._own is None:
            self._own = close(self, self.states.merge, follow_returns=False)
        return self._own

    def _expand(self) -> None:
        """Where no byte is in both, a row is the routine's own plus its continuation's.

        So the many states inside a run of spaces or digits share the work of what follows it.
        """
        chain = [self]
        while chain[-1]._parts is None and (returns := chain[-1]._inside().returns):
            chain.append(self.states.merge(returns))
        parts: tuple[Edges, ...] = ()
        row: Transitions = {}
        if chain[-1]._parts is not None:
            parts, row = chain[-1]._parts, chain.pop().row
        for state in reversed(chain):
            if chars := state._inside().chars:
                edges = Edges(state, chars)
                if row.keys().isdisjoint(edges.layout.values):
                    parts, row = (*parts, edges), row | edges.row()
                else:
                    edges = Edges(state, state.closure.chars)
                    parts, row = (edges,), edges.row()
            state._parts, state.row = parts, row


class Edges:
    """Where some of a state's terminals lead."""

    def __init__(self, origin: MatchState, chars: list[tuple[Char, MatchState]]) -> None:
        self.origin = origin
        self._chars = chars
        self.layout = utf8.first_byte(tuple([place.characters for place, _ in chars]))
        self._targets: dict[utf8.Members, MatchState] = {}
        self._partials: dict[tuple[int, utf8.Shape], PartialCharacter] = {}

    def row(self, forks: Iterable[utf8.Fork] | None = None) -> Transitions:
        row: Transitions = {}
        for values, owed, shape in self.layout.forks if forks is None else forks:
            node: Node
            if not owed:
                node = self._target(shape[0][2])
            elif (owed, shape) in self._partials:
                node = self._partials[owed, shape]
            else:
                node = self._partials[owed, shape] = PartialCharacter(self, owed, shape)
            row.update(dict.fromkeys(values, node))
        return row

    @property
    def widest(self) -> CharacterRun | None:
        runs: dict[MatchState, bytes] = {}
        for fork in self.layout.forks:
            if not fork.owed:
                target = self._target(fork.shape[0][2])
                runs[target] = runs.get(target, b"") + fork.values
        if not runs:
            return None
        target = max(runs, key=lambda state: len(runs[state]))
        beyond = {self._target(members) for members in self.layout.beyond_ascii}
        return CharacterRun(_byte_set(runs[target]), beyond == {target}, target)

    def _target(self, members: utf8.Members) -> MatchState:
        if (target := self._targets.get(members)) is None:
            frames = [(self._chars[index][0].next, self._chars[index][1]) for index in members]
            target = self._targets[members] = self.origin.states.at(frames)
        return target


@lru_cache(maxsize=1024)
def _byte_set(values: bytes) -> frozenset[int]:
    """Shared, so that its hash is computed once and comparing it is an identity test."""
    return frozenset(values)


class PartialCharacter:
    """Inside a character that began at `origin`."""

    shared_frame = None

    def __init__(self, edges: Edges, owed: int, shape: utf8.Shape) -> None:
        self.origin = edges.origin
        self._edges = edges
        self._owed = owed
        self._shape = shape

    @cached_property
    def row(self) -> Transitions:
        return self._edges.row(utf8.next_byte(self._shape, self._owed))


Node = MatchState | PartialCharacter


def follow(node: Node, data: bytes) -> Node | None:
    try:
        for byte in data:
            node = node.row[byte]
    except KeyError:
        return None
    return node


class StateTable:
    """The states of one program, interned. An owner that bounds its own work can keep them all."""

    def __init__(self, program: Program, *, keeps_all: bool = False) -> None:
        self._keeps_all = keeps_all
        self._interned: dict[frozenset[Frame], MatchState] = {}
        self._kept = 0
        self.shared_rules = program.shared_rules
        self.bottom = MatchState(self, frozenset())
        self.end = self.merge([(ACCEPT, self.bottom)])
        self.start = self.at([(program.start, self.bottom)])

    def at(self, frames: Iterable[Frame]) -> MatchState:
        """The state that stands at these frames."""
        standing: list[Frame] = []
        for frame in frames:
            if isinstance(frame[0], Return) and frame[0] is not ACCEPT:
                standing += frame[1].frames
            else:
                standing.append(frame)
        return self.merge(standing)

    def merge(self, frames: Collection[Frame]) -> MatchState:
        if len(frames) == 1:
            return self._intern(frozenset(frames))
        by_position: dict[Position, MatchState] = {}
        shared: dict[Position, set[Frame]] = {}
        for position, below in frames:
            if (first := by_position.setdefault(position, below)) is not below:
                if position not in shared:
                    shared[position] = set(first.frames)
                shared[position] |= below.frames
        for position, union in shared.items():
            by_position[position] = self._intern(frozenset(union))
        return self._intern(frozenset(by_position.items()))

    def _intern(self, frames: frozenset[Frame]) -> MatchState:
        if (state := self._interned.get(frames)) is None:
            self._kept += len(frames) + 3
            if self._kept > MAX_KEPT_FRAMES and not self._keeps_all:
                for old in (self.start, *self._interned.values()):
                    old.forget()
                self._interned, self._kept = {}, 0
            needed = _undominated(frames) if len(frames) > 1 else frames
            state = self._interned.get(needed) or MatchState(self, needed)
            self._interned[frames] = self._interned[needed] = state
        return state


def _undominated(frames: frozenset[Frame]) -> frozenset[Frame]:
    """Past its minimum, a repeat that has used fewer rounds can do all that one with more can.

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
