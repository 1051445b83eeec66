"""The moves that need no character: from a state's frames to the terminals that come next."""

import heapq
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple, Protocol, Self

from gbnf_lab.constraints.gbnf.program import (
    ACCEPT,
    Call,
    Char,
    Count,
    Position,
    Routine,
    Split,
    WholeToken,
)
from gbnf_lab.errors import CheckError
from gbnf_lab.runtime import checkpoint
from gbnf_lab.text import quote

MAX_STEP_WORK = 500_000
MAX_REENTRIES = 300


class Continuation(Protocol):
    """What follows a routine's return: positions, each with a continuation of its own."""

    @property
    def frames(self) -> frozenset[tuple[Position, Self]]: ...


class Closure[Below: Continuation](NamedTuple):
    """The terminals that can match next, each with its continuation, and whether the end can."""

    chars: list[tuple[Char, Below]]
    tokens: list[tuple[WholeToken, Below]]
    complete: bool
    work: int = 1  # The frames that were handled to find it.


def return_frames[Below: Continuation](
    call: Call, below: Below
) -> Collection[tuple[Position, Below]]:
    """Where the routine that `call` enters will return to."""
    return below.frames if call.is_jump else [(call.after, below)]


def close[Below: Continuation](
    state: Below,
    merge: Callable[[Collection[tuple[Position, Below]]], Below],
) -> Closure[Below]:
    """The closure of a state.

    A routine is entered once, after all its callers are known, so that they share one
    continuation. Its empty matches are never walked: the caller steps over it instead.
    """
    checkpoint()
    pending = list(state.frames)
    if len(pending) == 1 and type(lone := pending[0][0]) is Char:
        return Closure([(lone, pending[0][1])], [], False)
    chars, tokens = [], []
    complete = entered = False
    callers: dict[Routine, set[tuple[Position, Below]]] = {}
    waiting: list[tuple[int, int, Routine]] = []
    queued: set[Routine] = set()
    entries: dict[Routine, int] = {}
    seen: set[tuple[Position, Below]] = set()

    def call(routine: Routine, frames: Iterable[tuple[Position, Below]]) -> None:
        known = callers.setdefault(routine, set())
        size = len(known)
        known.update(frames)
        if len(known) > size and routine not in queued:
            queued.add(routine)
            heapq.heappush(waiting, (-routine.rank, len(seen), routine))

    work = 0
    while pending or waiting:
        work += 1
        if not pending:
            queued.remove(routine := heapq.heappop(waiting)[2])
            entries[routine] = entries.get(routine, 0) + 1
            _check_work(routine, entries[routine], len(seen))
            pending.append((routine.entry, merge(callers[routine])))
            entered = True
        if (frame := pending.pop()) in seen:
            continue
        seen.add(frame)
        position, below = frame
        if type(position) is Char:
            chars.append((position, below))
        elif type(position) is Split:
            for option in position.options:
                pending.append((option, below))
        elif type(position) is Call:
            call(position.routine, return_frames(position, below))
            if position.routine.may_be_empty:
                pending.append((position.after, below))
        elif type(position) is Count:
            if position.inlined:
                pending.append((position.inlined, below))
            elif position.next:
                call(position.routine, [(position.next, below)])
            if position.may_stop:
                pending.append((position.after, below))
        elif isinstance(position, WholeToken):
            tokens.append((position, below))
        elif position is ACCEPT:
            complete = True
        elif not entered:
            pending += below.frames
    if len(chars) > 1:
        chars.sort(key=lambda item: (item[0].node.span, item[0].offset))
    if tokens:
        tokens.sort(key=lambda item: item[0].node.span)
    return Closure(chars, tokens, complete, work)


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
