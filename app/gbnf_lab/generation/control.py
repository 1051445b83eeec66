"""How a caller steers one run."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.generation.trace import Branch, Step
from gbnf_lab.text import percent


class Cancelled(BaseException):
    """The signal that unwinds a job. Like KeyboardInterrupt, it is not a failure."""


@dataclass(frozen=True)
class Breakpoints:
    """Where a run pauses: at these rules, a rejected first choice, or this much rejected mass."""

    rules: frozenset[str] = frozenset()
    overruled: bool = False
    mass: float | None = None

    def hit(self, step: Step, previous: Step | None) -> str:
        """What stops the run at this step, or ""."""
        inside = previous.matched[-1].path if previous and previous.matched else ()
        for terminal in step.matched if self.rules else ():
            if entered := self.rules.intersection(terminal.path).difference(inside):
                return f"entered rule {min(entered)}"
            inside = terminal.path
        if self.overruled and step.overruled:
            return "the first choice was rejected"
        if self.mass is not None and step.rejected_mass > self.mass:
            return f"{percent(step.rejected_mass)} was rejected"
        return ""


@dataclass(frozen=True)
class Plan:
    """How a run starts and pauses: it keeps some steps of `base`, takes `forced`, and goes on."""

    base: Branch | None = None
    keep: int = 0
    forced: tuple[Token, ...] | str = ()
    pause_after: int | None = None  # Sampled tokens.
    breakpoints: Breakpoints = Breakpoints()

    @property
    def kept(self) -> tuple[Step, ...]:
        return self.base.steps[: self.keep] if self.base else ()


@dataclass
class Control:
    """A caller's hold on a run. `cancel` and `pause` may be set from any thread."""

    on_step: Callable[[Step], None] = lambda _: None
    on_start: Callable[[Branch], None] = lambda _: None
    cancel: threading.Event = field(default_factory=threading.Event)
    pause: threading.Event = field(default_factory=threading.Event)

    def checkpoint(self) -> None:
        if self.cancel.is_set():
            raise Cancelled
