"""A conversation's turns, and the one place where a request is built from them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from gbnf_lab.generation.activation.answer import assistant_message
from gbnf_lab.generation.control import Control, Plan
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.generation.trace import Branch, Step, StopReason, Trace, divergence
from gbnf_lab.models.protocol import Message

Turns = tuple[Trace, ...]
HISTORY_DELETED = "An earlier turn was deleted after this reply was written."


class RunKind(Enum):
    """Why a run was started, which decides where its reply goes."""

    PROMPT = auto()  # A new branch, unless it only repeats the current one.
    VARIANT = auto()  # Another seed, or a reply that keeps some tokens of an earlier one.
    FIX = auto()  # After a finding's fix, to be compared with the reply before it.
    LIVE = auto()  # After an edit in live mode.
    COMPARISON = auto()  # Only to stand beside the current reply.


@dataclass(frozen=True)
class RunOrder:
    """A run to be made for one turn. Its label is only shown."""

    turn: int
    request: Request
    kind: RunKind = RunKind.PROMPT
    plan: Plan = field(default_factory=Plan)
    label: str = ""
    replaces: bool = False  # Its reply takes the place of the current branch.


@dataclass
class YieldingControl(Control):
    """A run's control that can also lend the model's cores to something more urgent."""

    resume_at: float = 0.0

    def checkpoint(self) -> None:
        if (seconds := self.resume_at - time.monotonic()) > 0:
            self.cancel.wait(seconds)
        super().checkpoint()


@dataclass
class ActiveRun:
    """A run under way. The model's thread appends steps, and others read them."""

    order: RunOrder
    steps: list[Step] = field(default_factory=list)
    start: Branch | None = None  # The branch before its first step.
    waiting: list[Callable[[], object]] = field(default_factory=list)  # Until it has stopped.
    control: YieldingControl = field(init=False)

    def __post_init__(self) -> None:
        self.control = YieldingControl(
            self.steps.append, lambda start: setattr(self, "start", start)
        )

    def so_far(self) -> Branch | None:
        """The reply as it would be if it were cancelled now."""
        if not self.start:
            return None
        steps = tuple(self.steps)
        text = self.order.request.prefill + "".join(step.text for step in steps)
        return replace(self.start, stop_reason=StopReason.CANCELLED, steps=steps, text=text)


def last_turn(turns: Turns) -> int:
    """The turn that trying the prompt again belongs to."""
    return max(len(turns) - 1, 0)


def next_turn(turns: Turns) -> int:
    """The turn that continues the chat. It takes the place of one that got no reply."""
    return len(turns) - bool(turns and not turns[-1].branch.steps)


def request_at(shown: Request, turns: Turns, turn: int) -> Request:
    """What a fresh reply in that turn is asked, given what the editors show.

    The editors belong to the last turn. An earlier one keeps its own prompt and grammar.
    """
    request = shown
    if turn < len(turns) - 1:
        own = turns[turn].branch.request
        request = replace(
            own, system=shown.system, sampling=shown.sampling, templating=shown.templating
        )
    return replace(request, history=shown.history + _chat(request, turns[:turn]))


def request_to_retry(shown: Request, turns: Turns) -> Request:
    """What running the prompt in place of the last turn is asked."""
    return request_at(shown, turns, last_turn(turns))


def request_to_steer(shown: Request, turns: Turns, turn: int) -> Request:
    """What a reply that keeps some of its tokens is asked: they followed from its own prompt."""
    own, fresh = turns[turn].branch.request, request_at(shown, turns, turn)
    return replace(
        own,
        grammar=fresh.grammar if own.grammar else None,
        sampling=replace(fresh.sampling, seed=own.sampling.seed),
        activation=fresh.activation,
        history=shown.history + _chat(own, turns[:turn]),
    )


def _chat(request: Request, earlier: Turns) -> tuple[Message, ...]:
    """The earlier turns as messages. Raw prompts and turns with no reply are no part of a chat."""
    branches = [turn.branch for turn in earlier] if request.mode is Mode.CHAT else []
    return tuple(
        message
        for branch in branches
        if branch.steps and branch.request.mode is Mode.CHAT
        for message in (Message("user", branch.request.prompt), assistant_message(branch))
    )


def place(turns: Turns, order: RunOrder, branch: Branch) -> Turns:
    """The turns with the reply to an order in its place."""
    branch = replace(branch, label=order.label)
    if order.turn >= len(turns):
        return (*turns, Trace((branch,)))
    trace = turns[order.turn]
    old = trace.branch
    repeats = (
        order.kind is RunKind.PROMPT
        and old.request == branch.request
        and divergence(old.steps, branch.steps) == len(old.steps)
    )
    trace = trace.extend(branch) if order.replaces or repeats else trace.fork(branch)
    return with_turn(turns, order.turn, trace)


def with_turn(turns: Turns, turn: int, trace: Trace) -> Turns:
    return (*turns[:turn], trace, *turns[turn + 1 :])


def without_turn(turns: Turns, turn: int) -> Turns:
    """The turns less one. Later replies record what the model read, so they lose that record."""
    later = (replace(one, branches=tuple(map(_forget, one.branches))) for one in turns[turn + 1 :])
    return (*turns[:turn], *later)


def without_deleted_text(turns: Turns, examples: tuple[Message, ...]) -> Turns:
    """The turns without the quotes of deleted turns that older saved conversations hold."""
    prompts = {message.content for message in examples}
    cleaned = []
    for trace in turns:
        branches = tuple(
            _forget(branch)
            if any(m.role == "user" and m.content not in prompts for m in branch.request.history)
            else branch
            for branch in trace.branches
        )
        cleaned.append(replace(trace, branches=branches))
        prompts |= {branch.request.prompt for branch in branches}
    return tuple(cleaned)


def _forget(branch: Branch) -> Branch:
    if not branch.request.history:
        return branch
    request = replace(branch.request, history=())
    return replace(branch, request=request, prompt_text="", exchange=None, notice=HISTORY_DELETED)
