"""What the stepper asks of a model at each position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.trace import StopReason, Timing

TOP = 10


class ScoredToken(NamedTuple):
    """A token with the model's probability for it, before and after the grammar's mask."""

    token: Token
    probability: float
    masked: float


@dataclass(frozen=True, slots=True)
class TokenChoice:
    """What was chosen at one position, and from what. It names no spans, so edits can reuse it."""

    chosen: ScoredToken | None  # None if nothing can be sampled.
    top: tuple[ScoredToken, ...]
    allowed: tuple[ScoredToken, ...]
    rejected_mass: float
    end_probability: float
    exact: bool = True
    chance: float | None = None  # That the sampler picks `chosen`, where that is known.
    emptied_by: str = ""  # The sampler that removed the last allowed token.
    stop: StopReason | None = None  # Why nothing was chosen, if the decoder itself knows.


class Decoder(Protocol):
    """The source of one reply's tokens. `reply` holds the ids so far."""

    @property
    def timing(self) -> Timing:
        """The model's and the mask's seconds, and the replayed count. The stepper adds the rest."""

    def choose(self, reply: Sequence[int], state: GrammarState) -> TokenChoice: ...

    def weigh(self, reply: Sequence[int], state: GrammarState, token: Token) -> TokenChoice:
        """The choice at this position, as if `token` had been chosen."""

    def close(self) -> None: ...
