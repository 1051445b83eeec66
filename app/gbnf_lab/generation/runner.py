"""A loaded model with what runs on it can share: compiled grammars and stored logits."""

import functools
from dataclasses import dataclass

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.protocol import NO_ID, Constraint, Token, Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.start import ReplyStart
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.decoders.protocol import Decoder
from gbnf_lab.generation.decoders.score_source import ScoreSource
from gbnf_lab.generation.decoders.scores import ScoreStore
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.setup import Setup, build_prompt, set_up
from gbnf_lab.generation.trace import Branch
from gbnf_lab.models.batching import BatchingModel, SequencePool
from gbnf_lab.models.protocol import LocalModel, Model, Prompt
from gbnf_lab.text import quote
lazy from gbnf_lab.generation.decoders.local import LocalDecoder
lazy from gbnf_lab.generation.decoders.remote import RemoteDecoder
lazy from gbnf_lab.models.server.model import ServerModel


@dataclass(frozen=True)
class PreparedRun:
    """A request that is ready for its first step, with the decoder that serves it."""

    unstarted: Branch
    start: ReplyStart
    decoder: Decoder
    tokenizer: Tokenizer

    def require_own(self, branch: Branch) -> None:
        """Refuses the reply of another model, whose token ids mean something else."""
        if branch.model != self.unstarted.model:
            raise LabError(
                "This reply came from another model",
                f"Load {quote(branch.model)} to go on from it, or run the prompt again.",
            )

    def split(self, text: str) -> list[Token]:
        """Typed text as tokens. Special ones count, or the end token could not be asked about."""
        tokens = self.tokenizer.split(text, special=True)
        if not tokens or any(token.id == NO_ID for token in tokens):
            raise LabError("No such tokens", f"The model's tokens cannot spell {quote(text)}.")
        return tokens


class Runner:
    """A model with its caches. Use it from one thread at a time."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.local_model = model if isinstance(model, LocalModel) else None
        self._store = ScoreStore(model.tokenizer.size)
        self._constraint = functools.lru_cache(maxsize=2)(self._build)

    def prompt(self, request: Request) -> Prompt:
        return build_prompt(self.model, request)

    def set_up(self, request: Request) -> Setup:
        constraint = self._constraint(request.grammar) if request.grammar else None
        return set_up(self.model, request, constraint)

    def prepare(self, request: Request, control: Control) -> PreparedRun:
        setup = self.set_up(request)
        decoder = self._decoder(setup, control)
        return PreparedRun(setup.unstarted, setup.start, decoder, self.model.tokenizer)

    def score_source(self, setup: Setup, control: Control) -> ScoreSource:
        """The logits for one reply of a local model."""
        assert self.local_model
        sampling = setup.unstarted.request.sampling
        return ScoreSource(
            self.local_model, self._store, setup.prompt, sampling, control.checkpoint
        )

    def sequence_pool(self) -> SequencePool | None:
        return self.model.sequence_pool() if isinstance(self.model, BatchingModel) else None

    def _decoder(self, setup: Setup, control: Control) -> Decoder:
        request = setup.unstarted.request
        if self.local_model:
            return LocalDecoder(self.score_source(setup, control), request)
        assert isinstance(self.model, ServerModel)
        return RemoteDecoder(self.model, setup.prompt, request, control.checkpoint)

    def _build(self, source: Source) -> Constraint:
        return build(source, self.model.tokenizer)
