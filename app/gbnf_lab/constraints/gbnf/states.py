"""Matcher states, and the transitions between them, computed on first use.

A state is an interned set of frames: a position, and the state that continues when the position's
routine returns. Frames at one position share a merged continuation, so the many stacks of an
ambiguous grammar never stand apart.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from gbnf_lab.constraints.gbnf import utf8
from gbnf_lab.constraints.gbnf.program import (
    ACCEPT,
    Call,
    Char,
    Count,
    Position,
    Program,
    Return,
    Routine,
    Split,
    WholeToken,
)
from gbnf_lab.errors import CheckError
from gbnf_lab.text import quote

MAX_KEPT_FRAMES = 200_000  # Past this, states and transitions are dropped and found again.
MAX_STEP_WORK = 500_000
MAX_REENTRIES = 300

Frame = tuple[Position, "State"]
Row = dict[int, "Node"]


class Closure(NamedTuple):
    """Everything that a state can match next."""

    chars: list[tuple[Char, State]]
    tokens: list[tuple[WholeToken, State]]
    complete: bool


class Run(NamedTuple):
    """Characters that all lead to one state: some ASCII, and all or none of the rest."""

    ascii: frozenset[int]
    beyond_ascii: bool
    target: State


class State:
    def __init__(self, states: States, frames: frozenset[Frame]) -> None:
        self.states = states
        self.frames = frames
        self._targets: dict[utf8.Members, State] = {}
        self._partials: dict[tuple[int, utf8.Shape], Partial] = {}

    @cached_property
    def closure(self) -> Closure:
        return _close(self)

    @cached_property
    def row(self) -> Row:
        """The node after each byte that is allowed here."""
        return self.fill_row(self._layout.forks)

    @cached_property
    def widest(self) -> Run | None:
        runs: dict[State, bytes] = {}
        for fork in self._layout.forks:
            if not fork.owed:
                target = self._target(fork.shape[0][2])
                runs[target] = runs.get(target, b"") + fork.values
        if not runs:
            return None
        target = max(runs, key=lambda state: len(runs[state]))
        beyond = {self._target(members) for members in self._layout.beyond_ascii}
        return Run(frozenset(runs[target]), beyond == {target}, target)

    def fill_row(self, forks: Iterable[utf8.Fork]) -> Row:
        row: Row = {}
        for values, owed, shape in forks:
            node: Node
            if not owed:
                node = self._target(shape[0][2])
            elif (owed, shape) in self._partials:
                node = self._partials[owed, shape]
            else:
                node = self._partials[owed, shape] = Partial(self, owed, shape)
            row.update(dict.fromkeys(values, node))
        return row

    def after_token(self, takes: Callable[[WholeToken], bool]) -> State | None:
        frames = [(place.after, below) for place, below in self.closure.tokens if takes(place)]
        return self.states.at(frames) if frames else None

    def forget(self) -> None:
        """Drops the links to other states, so that memory can be freed."""
        for name in ("closure", "row", "widest", "_layout"):
            self.__dict__.pop(name, None)
        self._targets, self._partials = {}, {}

    @cached_property
    def _layout(self) -> utf8.Layout:
        return utf8.first_byte(tuple([place.characters for place, _ in self.closure.chars]))

    def _target(self, members: utf8.Members) -> State:
        if (target := self._targets.get(members)) is None:
            chars = self.closure.chars
            target = self.states.at([(chars[index][0].next, chars[index][1]) for index in members])
            self._targets[members] = target
        return target


class Partial:
    """Inside a character that began at `origin`."""

    def __init__(self, origin: State, owed: int, shape: utf8.Shape) -> None:
        self.origin = origin
        self._owed = owed
        self._shape = shape

    @cached_property
    def row(self) -> Row:
        return self.origin.fill_row(utf8.next_byte(self._shape, self._owed))


Node = State | Partial


def follow(node: Node, data: bytes) -> Node | None:
    try:
        for byte in data:
            node = node.row[byte]
    except KeyError:
        return None
    return node


class States:
    """Interns the states of one program."""

    def __init__(self, program: Program) -> None:
        self._interned: dict[frozenset[Frame], State] = {}
        self._kept = 0
        self.bottom = State(self, frozenset())
        self.start = self.at([(program.start, self.bottom)])

    def at(self, frames: Iterable[Frame]) -> State:
        """The state that stands at these frames."""
        standing: list[Frame] = []
        for frame in frames:
            if isinstance(frame[0], Return) and frame[0] is not ACCEPT:
                standing += frame[1].frames
            else:
                standing.append(frame)
        return self.merge(standing)

    def merge(self, frames: Iterable[Frame]) -> State:
        by_position: dict[Position, State] = {}
        shared: dict[Position, set[Frame]] = {}
        for position, below in frames:
            if (first := by_position.setdefault(position, below)) is not below:
                if position not in shared:
                    shared[position] = set(first.frames)
                shared[position] |= below.frames
        for position, union in shared.items():
            by_position[position] = self._intern(frozenset(union))
        return self._intern(frozenset(by_position.items()))

    def _intern(self, frames: frozenset[Frame]) -> State:
        if (state := self._interned.get(frames)) is None:
            self._kept += len(frames) + 3
            if self._kept > MAX_KEPT_FRAMES:
                for old in (self.start, *self._interned.values()):
                    old.forget()
                self._interned, self._kept = {}, 0
            state = self._interned[frames] = State(self, frames)
        return state


def return_frames(call: Call, below: State) -> Iterable[Frame]:
    """Where the routine that `call` enters will return to."""
    return below.frames if call.is_jump else [(call.after, below)]


def _close(state: State) -> Closure:
    """Follows every move that needs no character.

    A routine is entered once, after all its callers are known, so that they share one
    continuation. Its empty matches are never walked: the caller steps over it instead.
    """
    chars, tokens = [], []
    complete = entered = False
    callers: dict[Routine, set[Frame]] = {}
    waiting: list[tuple[int, int, Routine]] = []
    queued: set[Routine] = set()
    entries: dict[Routine, int] = {}
    seen: set[Frame] = set()
    pending = list(state.frames)

    def call(routine: Routine, frames: Iterable[Frame]) -> None:
        known = callers.setdefault(routine, set())
        size = len(known)
        known.update(frames)
        if len(known) > size and routine not in queued:
            queued.add(routine)
            heapq.heappush(waiting, (-routine.rank, len(seen), routine))

    while pending or waiting:
        if not pending:
            queued.remove(routine := heapq.heappop(waiting)[2])
            entries[routine] = entries.get(routine, 0) + 1
            _check_work(routine, entries[routine], len(seen))
            pending.append((routine.entry, state.states.merge(callers[routine])))
            entered = True
        if (frame := pending.pop()) in seen:
            continue
        seen.add(frame)
        position, below = frame
        if isinstance(position, Char):
            chars.append((position, below))
        elif isinstance(position, Split):
            pending += [(option, below) for option in position.options]
        elif isinstance(position, Call):
            call(position.routine, return_frames(position, below))
            if position.routine.may_be_empty:
                pending.append((position.after, below))
        elif isinstance(position, Count):
            if position.next:
                call(position.routine, [(position.next, below)])
            if position.may_stop:
                pending.append((position.after, below))
        elif isinstance(position, WholeToken):
            tokens.append((position, below))
        elif position is ACCEPT:
            complete = True
        elif not entered:
            pending += below.frames
    chars.sort(key=lambda item: (item[0].node.span, item[0].offset))
    tokens.sort(key=lambda item: item[0].node.span)
    return Closure(chars, tokens, complete)


def _check_work(routine: Routine, entries: int, work: int) -> None:
    if entries > MAX_REENTRIES:
        raise CheckError(
            "Left recursion",
            f"Rule {quote(routine.entry.rule)} can reach itself without matching a character. "
            "llama.cpp misses this when it loads the grammar, and then hangs here.",
        )
    if work > MAX_STEP_WORK:
        raise CheckError(
            "The grammar is too ambiguous",
            f"The text so far can be read in over {MAX_STEP_WORK:,} ways, "
            f"around rule {quote(routine.entry.rule)}.",
        )
