"""A loaded model with what runs on it can share: compiled grammars and stored logits."""

import functools
from dataclasses import dataclass

from gbnf_lab.constraints.dialects import Source, build, to_gbnf
from gbnf_lab.constraints.protocol import NO_ID, Constraint, Token, Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.decoder import Decoder
from gbnf_lab.generation.opening import Opening, open_reply
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.generation.scores import ScoreStore
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.models.protocol import LocalModel, Model, Prompt
from gbnf_lab.text import quote

MAX_CHARACTERS_PER_TOKEN = 64  # Far above any real text, so that a huge prompt is refused unread.


@dataclass(frozen=True)
class Setup:
    blank: Branch  # The run before its first step.
    opening: Opening
    decoder: Decoder
    tokenizer: Tokenizer

    def require_own(self, branch: Branch) -> None:
        """Token ids mean something else to another model."""
        if branch.model != self.blank.model:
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


class Stage:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._store = ScoreStore(model.tokenizer.size)
        self._constraint = functools.lru_cache(maxsize=2)(self._build)

    def prompt(self, request: Request) -> Prompt:
        info = self.model.info
        if len(request.raw_text) > info.context * MAX_CHARACTERS_PER_TOKEN:
            raise _too_long(f"{len(request.raw_text):,} characters", info.context)
        if request.mode is Mode.CHAT and info.has_template:
            return self.model.chat_prompt(request.messages, request.prefill)
        return self.model.raw_prompt(request.raw_text)

    def set_up(self, request: Request, control: Control) -> Setup:
        info, grammar = self.model.info, request.grammar
        constraint = self._constraint(grammar) if grammar else None
        prompt = self.prompt(request)
        if not (size := len(prompt.tokens)):
            raise LabError("The prompt is empty", "This model needs some text to start from.")
        if size >= info.context:
            raise _too_long(f"{size:,} tokens", info.context)
        fell_back = request.mode is Mode.CHAT and not info.has_template
        blank = Branch(
            request,
            StopReason.NOT_STARTED,
            gbnf=to_gbnf(grammar).gbnf if grammar and grammar.dialect.runs_as_gbnf else "",
            prompt_text=prompt.text,
            prompt_tokens=size,
            model=f"{info.name} {info.quantisation}".strip(),
            context=info.context,
            notice="This model has no chat template, so it ran in raw mode." if fell_back else "",
        )
        opening = open_reply(request, constraint, self.model.tokenizer, prompt.text)
        return Setup(blank, opening, self._decoder(request, prompt, control), self.model.tokenizer)

    def _decoder(self, request: Request, prompt: Prompt, control: Control) -> Decoder:
        # Imported late: a server needs no llama.cpp here, and a local model no HTTP client.
        if not isinstance(self.model, LocalModel):
            from gbnf_lab.generation.remote import RemoteDecoder
            from gbnf_lab.models.server import ServerModel

            assert isinstance(self.model, ServerModel)
            return RemoteDecoder(self.model, prompt, request, control.checkpoint)
        from gbnf_lab.generation.local import LocalDecoder

        return LocalDecoder(self.model, self._store, prompt, request.sampling, control.checkpoint)

    def _build(self, source: Source) -> Constraint:
        return build(source, self.model.tokenizer)


def _too_long(size: str, context: int) -> LabError:
    return LabError(
        "The prompt does not fit",
        f"It is {size} long, and the context holds {context:,} tokens. Nothing was dropped: "
        "shorten it, delete earlier turns, or raise --context.",
    )
