"""A conversation's turns, and the runs that add to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gbnf_lab.generation.control import Control, Plan
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.generation.trace import Branch, Step, StopReason, Trace, divergence
from gbnf_lab.models.protocol import Message

Turns = tuple[Trace, ...]

LIVE = "live"


@dataclass(frozen=True)
class Order:
    """A run, and where its result goes: a new turn, a new branch, or the current branch's place."""

    turn: int
    request: Request
    plan: Plan = field(default_factory=Plan)
    label: str = ""
    extends: bool = False


@dataclass
class Running:
    """An order under way. The model's thread appends steps, and the screen reads them."""

    order: Order
    steps: list[Step] = field(default_factory=list)
    blank: Branch | None = None
    control: Control = field(init=False)

    def __post_init__(self) -> None:
        self.control = Control(self.steps.append, lambda blank: setattr(self, "blank", blank))

    def so_far(self) -> Branch | None:
        """As if it had been cancelled now."""
        if not self.blank:
            return None
        steps = tuple(self.steps)
        text = self.order.request.prefill + "".join(step.text for step in steps)
        return replace(self.blank, stop_reason=StopReason.CANCELLED, steps=steps, text=text)


def next_turn(turns: Turns, prompt: str) -> int:
    """A new prompt follows the last turn. The same one, or any after no reply, takes its place."""
    last = turns[-1].branch if turns else None
    return len(turns) - bool(last and (last.request.prompt == prompt or not last.steps))


def with_history(request: Request, earlier: Sequence[Trace]) -> Request:
    """Raw prompts stand alone, and a turn that got no reply is no part of the chat."""
    branches = [turn.branch for turn in earlier] if request.mode is Mode.CHAT else []
    history = [
        message
        for branch in branches
        if branch.steps and branch.request.mode is Mode.CHAT
        for message in (Message("user", branch.request.prompt), Message("assistant", branch.text))
    ]
    return replace(request, history=tuple(history))


def with_edits(branch: Branch, current: Request) -> Request:
    """The branch's own prompt and seed, under the grammar and settings now in the editors."""
    own = branch.request
    return replace(
        own,
        grammar=current.grammar if own.grammar else None,
        sampling=replace(current.sampling, seed=own.sampling.seed),
        activation=current.activation,
    )


def place(turns: Turns, order: Order, branch: Branch) -> Turns:
    branch = replace(branch, label=order.label)
    if order.turn >= len(turns):
        return (*turns, Trace((branch,)))
    trace = turns[order.turn]
    old = trace.branch
    repeat = old.request == branch.request and not order.label
    repeat = repeat and divergence(old.steps, branch.steps) == len(old.steps)
    # Live runs replace one another, or every key press would leave a branch.
    superseded = old.label == order.label == LIVE and trace.current == len(trace.branches) - 1
    trace = trace.extend(branch) if order.extends or repeat or superseded else trace.fork(branch)
    return (*turns[: order.turn], trace, *turns[order.turn + 1 :])
