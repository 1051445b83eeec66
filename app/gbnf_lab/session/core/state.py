"""Everything that a session holds. Its parts change it, and front ends only read it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.generation.control import Breakpoints
from gbnf_lab.generation.replay.abilities import why_no_steering
from gbnf_lab.session.core.turns import request_to_retry
from gbnf_lab.text import quote

if TYPE_CHECKING:  # A dataclass would resolve a lazy import, and so delay the first paint.
    from gbnf_lab.constraints.protocol import Tokenizer
    from gbnf_lab.diagram.route import LitRoute
    from gbnf_lab.doctor.finding import Finding
    from gbnf_lab.evaluate.compare import Comparison
    from gbnf_lab.evaluate.results import CaseResult, Evaluation
    from gbnf_lab.generation.odds import Odds
    from gbnf_lab.generation.request import Request
    from gbnf_lab.generation.trace import Branch, Misfit, Step, Trace
    from gbnf_lab.generation.why_not import WhyNot
    from gbnf_lab.models.local.probe import ParserVerdict
    from gbnf_lab.models.protocol import ModelInfo
    from gbnf_lab.session.core.review import Problems, Review
    from gbnf_lab.session.core.turns import ActiveRun, Turns
    from gbnf_lab.session.traffic import TrafficLog
    from gbnf_lab.storage.cases import Case
    from gbnf_lab.storage.presets import Preset


@dataclass(frozen=True)
class CaseScores:
    """The latest run of the cases. While it lasts, the model's thread appends to `results`."""

    preset: Preset | None = None  # As it was scored.
    results: list[CaseResult] = field(default_factory=list)
    under_way: bool = False
    evaluation: Evaluation | None = None
    change: Comparison | None = None  # Since the last run that was of another preset or model.


@dataclass
class SessionState:
    """The preset, the turns, the selection, and all that has been worked out from them."""

    preset: Preset
    turns: Turns = ()

    model: ModelInfo | None = None
    tokenizer: Tokenizer | None = None
    activity: str = ""  # What the model's thread is doing, other than a reply.
    running: ActiveRun | None = None
    failure: Finding | None = None  # Why the last run could not start.
    breakpoints: Breakpoints = field(default_factory=Breakpoints)
    live: bool = False

    problems: Problems | None = None
    review: Review | None = None
    verdict: tuple[str, ParserVerdict] | None = None  # llama.cpp's, with the text that it judged.
    samples: list[str] | str = ""  # Or why there are none.

    turn: int = 0
    step_index: int | None = None
    compared: int | None = None  # A branch of the selected turn; by default, the current's parent.
    example_index: int | None = None  # If an example was selected since the token was.
    why_not: WhyNot | None = None
    odds: Odds | None = None
    weighing: bool = False

    traffic: TrafficLog | None = None
    cases: tuple[Case, ...] = ()  # The preset's own, then those of its file.
    case: Case | None = None  # The one that fills in the prompt.
    scores: CaseScores = field(default_factory=CaseScores)

    _findings: dict[tuple[int, int, str], tuple[Branch, list[Finding]]] = field(
        default_factory=dict
    )

    @property
    def shown(self) -> Request:
        """What the editors ask for by themselves, without the conversation."""
        if self.case:
            return request_for(self.preset, self.case)
        return self.preset.request

    @property
    def request(self) -> Request:
        """What trying the prompt now would ask for."""
        return request_to_retry(self.shown, self.turns)

    @property
    def trace(self) -> Trace | None:
        return self.turns[self.turn] if self.turn < len(self.turns) else None

    @property
    def branch(self) -> Branch | None:
        """The selected turn's current branch."""
        return self.trace.branch if self.trace else None

    def require_branch(self) -> Branch:
        if not self.branch:
            raise LabError("No reply yet", "Run the prompt first.")
        return self.branch

    def require_steerable(self) -> Branch:
        """The selected reply, if the model can be asked to go on from inside it."""
        if reason := why_no_steering(branch := self.require_branch()):
            raise LabError("Not possible with this reply", reason)
        return branch

    @property
    def other(self) -> Branch | None:
        """The branch that the current one is compared with."""
        if not self.trace:
            return None
        index = self.trace.branch.parent if self.compared is None else self.compared
        return None if index is None else self.trace.branches[index]

    @property
    def streaming(self) -> ActiveRun | None:
        """The run, if it is writing the selected turn."""
        return self.running if self.running and self.running.order.turn == self.turn else None

    @property
    def steps(self) -> Sequence[Step]:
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
        branch = self.streaming.start if self.streaming else self.branch
        return branch.gbnf if branch else ""

    @property
    def route(self) -> tuple[LitRoute, str]:
        """The way through the grammar of the selected example or token, and which that is."""
        from gbnf_lab.diagram.route import NO_ROUTE, text_route, token_route

        review, index = self.review, self.example_index
        trees = review.trees if review else ()
        if index is not None and index < len(trees) and (tree := trees[index]):
            return text_route(tree), f"example {index + 1}"
        if review and review.grammar and self.step and review.grammar.source == self.gbnf:
            return token_route(self.step.matched), f"the token {quote(self.step.token.text)}"
        return NO_ROUTE, ""

    def misfit(self, branch: Branch) -> Misfit | None:
        return self.review.misfit(branch) if self.review else None

    @property
    def findings(self) -> list[Finding]:
        """The findings of the selected reply, or of a run that could not start."""
        if self.failure:
            return [self.failure]
        return self.findings_of(self.branch) if self.branch else []

    def findings_of(self, branch: Branch, known: list[Finding] | None = None) -> list[Finding]:
        """A branch's findings. `known` saves examining what another thread has examined."""
        key = id(branch.steps), id(branch.request), branch.stop_reason.value
        if key not in self._findings:
            from gbnf_lab.doctor.examine import examine

            # Branches that are gone must not be kept alive here.
            alive = {id(one.steps) for turn in self.turns for one in turn.branches}
            self._findings = {k: kept for k, kept in self._findings.items() if k[0] in alive}
            self._findings[key] = branch, examine(branch) if known is None else known
        return self._findings[key][1]
