"""Turns messages or raw text into the tokens of a model."""

import functools
import string
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.models.chat.request import Json, chat_body
from gbnf_lab.models.chat.specials import SpecialSplitter
from gbnf_lab.models.chat.template import template_of
from gbnf_lab.models.protocol import (
    DEFAULT_INPUTS,
    Message,
    Prompt,
    ReasoningMarks,
    Spans,
    TemplateInputs,
)

Tokens = tuple[Token, ...]


class Rendering(NamedTuple):
    """A chat as its template writes it."""

    parts: list[str]  # Text and the template's special tokens in turn.
    marks: ReasoningMarks | None


class PromptVocabulary(Protocol):
    """What prompts need of a vocabulary. `bos` and `eos` are negative where it has none."""

    bos: int
    eos: int
    adds_bos: bool

    @property
    def controls(self) -> Iterable[int]: ...

    @property
    def tokenize(self) -> Callable[[str, bool], list[int]]: ...

    def token(self, token: int) -> Token: ...

    def strips(self, token: int) -> tuple[bool, bool]: ...


class Prompter:
    """The builder of one model's prompts. `tool_template`, if any, serves chats that have tools."""

    def __init__(
        self, vocabulary: PromptVocabulary, template: str, tool_template: str = ""
    ) -> None:
        self._vocabulary = vocabulary
        self._sources = template or tool_template, tool_template or template
        self._specials = {token.text: token for token in map(vocabulary.token, vocabulary.controls)}
        self._splitter = SpecialSplitter(self._specials)
        self._bos, self._eos = (
            vocabulary.token(token).text if token >= 0 else ""
            for token in (vocabulary.bos, vocabulary.eos)
        )
        # Every turn, and every case of an evaluation, brings the earlier turns again.
        self._stretch = functools.lru_cache(maxsize=1024)(self._tokenize_stretch)
        self._earlier = functools.lru_cache(maxsize=256)(self._tokenize_chat)
        self._earlier_prompts = functools.lru_cache(maxsize=8)(self._tokenize_turns)

    def raw(self, text: str, text_spans: Spans = ()) -> Prompt:
        parts, tokens = self._tokenize(self._splitter.split_raw(text, text_spans))
        if not (tokens and tokens[0].id == self._vocabulary.bos):
            tokens = self._with_bos(tokens)
        return Prompt(text, _batches(tokens, ()), None, parts)

    def chat(
        self, messages: Sequence[Message], prefill: str, inputs: TemplateInputs = DEFAULT_INPUTS
    ) -> Prompt:
        rendering = self.render(messages, prefill, inputs)
        return self.prompt(rendering, self._earlier_prompts(tuple(messages[:-1]), inputs))

    def render(
        self,
        messages: Sequence[Message],
        prefill: str,
        inputs: TemplateInputs,
        renderer: Callable[[Json], str] | None = None,
    ) -> Rendering:
        """The chat through its template. `renderer` stands in for our own Jinja."""
        body = chat_body(messages, inputs)
        template = template_of(inputs.source or self._sources["tools" in body])

        def render_here(body: Json) -> str:
            text = template.render(body, self._bos, self._eos)
            return text.removeprefix(self._bos) if self._vocabulary.adds_bos else text

        parts = self._splitter.split_rendered(body, renderer or render_here)
        marks = template.marks_after("".join(parts[-3:]))
        parts[-1] += prefill
        return Rendering(parts, marks)

    def prompt(self, rendering: Rendering, earlier: Iterable[Tokens] = ()) -> Prompt:
        """The rendering as tokens. A batch ends where an earlier prompt did, to reuse its cache."""
        parts, tokens = self._tokenize(rendering.parts)
        tokens = self._with_bos(tokens)
        breaks = [len(prompt) for prompt in earlier if prompt == tokens[: len(prompt)]]
        return Prompt("".join(rendering.parts), _batches(tokens, breaks), rendering.marks, parts)

    def _tokenize(self, parts: list[str]) -> tuple[tuple[str, ...], Tokens]:
        """The parts and their tokens. As in llama.cpp, each plain text is tokenized alone."""
        specials = ["", *parts[1::2], ""]
        texts: list[str] = []
        tokens: list[Token] = []
        for before, text, after in zip(specials, parts[::2], specials[1:], strict=False):
            stripped, stretch = self._stretch(before, text, after)
            texts += stripped, after
            tokens += stretch
        return tuple(texts[:-1]), tuple(tokens)

    def _with_bos(self, tokens: Tokens) -> Tokens:
        vocabulary = self._vocabulary
        wanted = vocabulary.adds_bos or (not tokens and vocabulary.bos >= 0)
        return (vocabulary.token(vocabulary.bos), *tokens) if wanted else tokens

    def _tokenize_stretch(self, before: str, text: str, after: str) -> tuple[str, Tokens]:
        """The text less the spaces that its neighbours swallow, and the tokens up to `after`."""
        vocabulary = self._vocabulary
        if before and vocabulary.strips(self._specials[before].id)[1]:
            text = text.lstrip(string.whitespace)
        if after and vocabulary.strips(self._specials[after].id)[0]:
            text = text.rstrip(string.whitespace)
        plain = tuple(map(vocabulary.token, vocabulary.tokenize(text, False))) if text else ()
        return text, (*plain, self._specials[after]) if after else plain

    def _tokenize_chat(self, messages: tuple[Message, ...], inputs: TemplateInputs) -> Tokens:
        return self._with_bos(self._tokenize(self.render(messages, "", inputs).parts)[1])

    def _tokenize_turns(self, history: tuple[Message, ...], inputs: TemplateInputs) -> list[Tokens]:
        ends = (count for count, message in enumerate(history, 1) if message.role == "user")
        return [self._earlier(history[:count], inputs) for count in ends]


def _batches(tokens: Tokens, breaks: Iterable[int]) -> tuple[Tokens, ...]:
    edges = sorted({0, *breaks, len(tokens)})
    return tuple(tokens[start:end] for start, end in pairwise(edges))
