"""Everything that the panes show. Actions change it, and then ask the screen to catch up."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gbnf_lab.generation.control import Breakpoints
from gbnf_lab.session.chat import next_turn, with_history

if TYPE_CHECKING:
    from gbnf_lab.constraints.protocol import Tokenizer
    from gbnf_lab.doctor.finding import Finding
    from gbnf_lab.generation.odds import Odds
    from gbnf_lab.generation.request import Request
    from gbnf_lab.generation.trace import Branch, Misfit, Step, Trace
    from gbnf_lab.generation.why_not import WhyNot
    from gbnf_lab.models.local.probe import ParserVerdict
    from gbnf_lab.models.protocol import ModelInfo
    from gbnf_lab.session.chat import Running, Turns
    from gbnf_lab.session.review import Problems, Review
    from gbnf_lab.storage.presets import Preset


@dataclass
class State:
    preset: Preset
    turns: Turns = ()
    dirty: bool = False

    model: ModelInfo | None = None
    tokenizer: Tokenizer | None = None
    activity: str = ""
    running: Running | None = None
    failure: Finding | None = None  # Why the last run could not start.
    breakpoints: Breakpoints = field(default_factory=Breakpoints)
    live: bool = False

    problems: Problems | None = None
    review: Review | None = None
    verdict: tuple[str, ParserVerdict] | None = (
        None  # llama.cpp's own, with the text that it judged.
    )
    samples: list[str] | str = ""  # Or why there are none.

    turn: int = 0
    step_index: int | None = None
    compared: int | None = None  # A branch of the selected turn; by default, the current's parent.
    cursor_rule: str = ""
    show_rejected: bool = True
    why_not: WhyNot | None = None
    odds: Odds | None = None

    _findings: dict[tuple[int, int, str], tuple[Branch, list[Finding]]] = field(
        default_factory=dict
    )

    @property
    def request(self) -> Request:
        """What running the prompt now would ask for."""
        earlier = self.turns[: next_turn(self.turns, self.preset.prompt)]
        return with_history(self.preset.request, earlier)

    @property
    def trace(self) -> Trace | None:
        return self.turns[self.turn] if self.turn < len(self.turns) else None

    @property
    def branch(self) -> Branch | None:
        return self.trace.branch if self.trace else None

    @property
    def other(self) -> Branch | None:
        """The branch that the current one is compared with."""
        if not self.trace:
            return None
        index = self.trace.branch.parent if self.compared is None else self.compared
        return None if index is None else self.trace.branches[index]

    @property
    def streaming(self) -> Running | None:
        """The run, if it is writing the selected turn."""
        return self.running if self.running and self.running.order.turn == self.turn else None

    @property
    def steps(self) -> list[Step] | tuple[Step, ...]:
        if self.streaming:
            return self.streaming.steps
        return self.branch.steps if self.branch else ()

    @property
    def step(self) -> Step | None:
        index = self.step_index
        return self.steps[index] if index is not None and index < len(self.steps) else None

    @property
    def gbnf(self) -> str:
        """The text that the selected steps' spans index."""
        branch = self.streaming.blank if self.streaming else self.branch
        return branch.gbnf if branch else ""

    def misfit(self, branch: Branch) -> Misfit | None:
        return self.review.misfit(branch) if self.review else None

    def findings(
        self, branch: Branch | None = None, known: list[Finding] | None = None
    ) -> list[Finding]:
        """The branch's; by default, those of the selected one or of a run that could not start."""
        if branch is None and self.failure:
            return [self.failure]
        if not (branch := branch or self.branch):
            return []
        key = id(branch.steps), id(branch.request), branch.stop_reason.value
        if key not in self._findings:
            from gbnf_lab.doctor.examine import examine

            # Branches that are gone must not be kept alive here.
            alive = {id(one.steps) for turn in self.turns for one in turn.branches}
            self._findings = {k: kept for k, kept in self._findings.items() if k[0] in alive}
            self._findings[key] = branch, examine(branch) if known is None else known
        return self._findings[key][1]
