"""What the loop asks of a model at each position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.trace import Timing

TOP = 10


class Weighed(NamedTuple):
    token: Token
    probability: float
    masked: float


@dataclass(frozen=True, slots=True)
class TokenChoice:
    """One position under one mask. It names no source spans, so edits can reuse it."""

    chosen: Weighed | None  # None if nothing can be sampled.
    top: tuple[Weighed, ...]
    allowed: tuple[Weighed, ...]
    rejected_mass: float
    end_probability: float
    exact: bool = True
    chance: float | None = None  # That the sampler picks `chosen`, where that is known.
    emptied_by: str = ""  # The sampler that removed the last allowed token.


class Decoder(Protocol):
    """Serves one prompt under one set of sampling settings. `reply` holds the ids so far."""

    @property
    def timing(self) -> Timing:
        """Only the model's and the mask's seconds, and the replayed count, are filled in."""

    def choose(self, reply: Sequence[int], state: GrammarState) -> TokenChoice: ...

    def weigh(self, reply: Sequence[int], state: GrammarState, token: Token) -> TokenChoice:
        """As if `token` had been chosen."""

    def close(self) -> None: ...
