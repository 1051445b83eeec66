"""The record of a turn: plain data that every view, export and finding only reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from msgspec import Struct

from gbnf_lab.constraints.protocol import Refusal, Terminal, Token
from gbnf_lab.generation.request import Request
from gbnf_lab.models.prefixes import shared_length
from gbnf_lab.models.protocol import ReasoningMarks
from gbnf_lab.production.exchange import Exchange


class StopReason(StrEnum):
    """Why a reply ended, or never began."""

    END_TOKEN = "end-token"
    GRAMMAR_FINISHED = "grammar-finished"
    MAX_TOKENS = "max-tokens"
    STOP_STRING = "stop-string"
    CONTEXT_FULL = "context-full"
    CANCELLED = "cancelled"
    PAUSED = "paused"
    BREAKPOINT = "breakpoint"
    DEAD_END = "dead-end"
    SAMPLER_ORDER = "sampler-order"
    TRIGGER_MISFIRED = "trigger-misfired"
    PROMPT_REJECTED = "prompt-rejected"
    PREFILL_REJECTED = "prefill-rejected"
    NOT_STARTED = "not-started"
    ERROR = "error"


# A long reply holds these two by the hundred thousand. As structs they are small, quick to make,
# and out of the garbage collector's sight.
class Candidate(Struct, frozen=True, gc=False):
    """A token that the model could have taken at a step, and why the grammar refused it."""

    token: Token
    probability: float  # The model's own, before the mask and all samplers.
    masked: float  # Its share of what the grammar allows.
    refusal: Refusal | None = None

    @property
    def allowed(self) -> bool:
        return self.refusal is None


class Step(Struct, frozen=True, gc=False):
    """One token of a reply, with what the model wanted there and what the grammar allowed."""

    chosen: Candidate
    text: str  # The characters that it finishes: none for an end token or a character's start.
    candidates: tuple[Candidate, ...]  # The likeliest before the mask,
    allowed: tuple[Candidate, ...]  # and after it.
    rejected_mass: float
    end_probability: float
    expected: tuple[Terminal, ...] = ()
    matched: tuple[Terminal, ...] = ()
    constrained: bool = True
    complete: bool = False  # The grammar is complete after this token.
    forced: bool = False  # By the user.
    exact: bool = True  # If not, the masses count only the listed candidates.

    @property
    def token(self) -> Token:
        return self.chosen.token

    @property
    def overruled(self) -> Candidate | None:
        """The model's first choice, if the grammar rejected it."""
        return self.candidates[0] if self.candidates and not self.candidates[0].allowed else None

    @property
    def rule(self) -> str:
        """The innermost rule that took the token's first character."""
        return self.matched[0].path[-1] if self.matched and self.matched[0].path else ""


@dataclass(frozen=True)
class Misfit:
    """A token that the grammar refused outside sampling: in a prompt, a replay or an old reply."""

    index: int
    token: Token
    offset: int  # Characters of the whole text that fit.
    refusal: Refusal


@dataclass(frozen=True)
class Timing:
    """How long a run took, and on what."""

    seconds: float = 0.0  # From the first new token to the last.
    tokens: int = 0
    model_seconds: float = 0.0
    mask_seconds: float = 0.0
    replayed: int = 0  # Steps that needed no decoding.

    @property
    def tokens_per_second(self) -> float:
        return (self.tokens - 1) / self.seconds if self.seconds else 0.0


@dataclass(frozen=True)
class Branch:
    """One way through a reply. Branches share the steps before their fork."""

    request: Request
    stop_reason: StopReason
    detail: str = ""  # The stop string, the sampler at fault, the breakpoint or the error.
    steps: tuple[Step, ...] = ()
    text: str = ""  # With the prefill; without the prompt, a stop string or the end token.
    complete: bool = False
    waiting: bool = False  # The grammar never took hold.
    missing: str | None = None  # The shortest text that would have completed the grammar.
    expected: tuple[Terminal, ...] = ()
    misfit: Misfit | None = None
    stuck: tuple[Candidate, ...] = ()  # What the model wanted where no token could be chosen.
    gbnf: str = ""  # The text that spans index.
    prompt_text: str = ""
    prompt_tokens: int = 0
    model: str = ""
    context: int = 0
    notice: str = ""
    timing: Timing = Timing()
    label: str = ""
    parent: int | None = None
    reasoning: ReasoningMarks | None = None
    exchange: Exchange | None = None  # If the request was sent to an engine as it is.
    # Only `generate_many` fills in these two.
    near_tie: bool = False  # Some token won so narrowly that other rounding could change it.
    rankings: bytes = b""  # The leading tokens at each step, from which `recall` can run it again.

    @property
    def token_count(self) -> int:
        """The reply's length. A server that lists no tokens gives fewer steps than it counts."""
        return max(len(self.steps), self.timing.tokens)

    @property
    def can_continue(self) -> bool:
        return self.stop_reason in (
            StopReason.MAX_TOKENS,
            StopReason.CANCELLED,
            StopReason.PAUSED,
            StopReason.BREAKPOINT,
            StopReason.ERROR,
        )


@dataclass(frozen=True)
class Trace:
    """The branches of one turn, and which of them is shown."""

    branches: tuple[Branch, ...]
    current: int = 0

    @property
    def branch(self) -> Branch:
        return self.branches[self.current]

    def fork(self, branch: Branch) -> Trace:
        return Trace((*self.branches, replace(branch, parent=self.current)), len(self.branches))

    def extend(self, branch: Branch) -> Trace:
        """Puts a later state of the current branch in its place."""
        branches = list(self.branches)
        branches[self.current] = replace(branch, parent=self.branch.parent, label=self.branch.label)
        return Trace(tuple(branches), self.current)


def divergence(first: Sequence[Step], second: Sequence[Step]) -> int:
    """How many leading tokens two replies share."""
    return shared_length([step.token for step in first], [step.token for step in second])


def mass_by_rule(steps: Sequence[Step]) -> list[tuple[str, float, int]]:
    """Each rule's total rejected mass and number of tokens, the heaviest first."""
    masses: dict[str, list[float]] = {}
    for step in steps:
        if step.rule:
            masses.setdefault(step.rule, []).append(step.rejected_mass)
    return sorted(((rule, sum(m), len(m)) for rule, m in masses.items()), key=lambda row: -row[1])
