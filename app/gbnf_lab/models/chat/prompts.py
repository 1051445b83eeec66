"""Turns messages or raw text into the tokens of a model."""

import functools
import string
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Protocol

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.models.chat.template import ChatTemplate
from gbnf_lab.models.protocol import DEFAULT_INPUTS, Message, Prompt, Spans, TemplateInputs


class PromptVocabulary(Protocol):
    """`bos` and `eos` are negative where the model has none."""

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
    def __init__(
        self, vocabulary: PromptVocabulary, template: str, tool_template: str = ""
    ) -> None:
        self._vocabulary = vocabulary
        self._specials = {vocabulary.token(token).text: token for token in vocabulary.controls}
        bos, eos = (
            vocabulary.token(token).text if token >= 0 else ""
            for token in (vocabulary.bos, vocabulary.eos)
        )
        self._template = ChatTemplate(template, self._specials, bos, eos)
        # Every turn tokenizes the earlier turns again.
        self._plain = functools.lru_cache(maxsize=1024)(
            lambda text: vocabulary.tokenize(text, False)
        )

    def raw(self, text: str, text_spans: Spans = ()) -> Prompt:
        return self._prompt(text, self._with_bos(self._vocabulary.tokenize(text, True)), [])

    def chat(
        self, messages: Sequence[Message], prefill: str, inputs: TemplateInputs = DEFAULT_INPUTS
    ) -> Prompt:
        text, tokens = self._render(messages, prefill)
        # A batch ends where an earlier turn's prompt did, so that its cache can be reused.
        breaks = []
        for count, message in enumerate(messages[:-1], 1):
            if message.role == "user":
                earlier = self._render(messages[:count], "")[1]
                if earlier == tokens[: len(earlier)]:
                    breaks.append(len(earlier))
        return self._prompt(text, tokens, breaks)

    def _render(self, messages: Sequence[Message], prefill: str) -> tuple[str, list[int]]:
        """Cuts the text at special tokens and tokenizes each part alone, as llama.cpp does."""
        parts = self._template.render(messages, prefill)
        specials = [self._specials[part] for part in parts[1::2]]
        tokens: list[int] = []
        for index, part in enumerate(parts[::2]):
            if index and self._vocabulary.strips(specials[index - 1])[1]:
                part = part.lstrip(string.whitespace)
            if index < len(specials) and self._vocabulary.strips(specials[index])[0]:
                part = part.rstrip(string.whitespace)
            tokens += self._plain(part) + specials[index : index + 1]
        return "".join(parts), self._with_bos(tokens)

    def _with_bos(self, tokens: list[int]) -> list[int]:
        bos = self._vocabulary.bos
        wanted = self._vocabulary.adds_bos or (not tokens and bos >= 0)
        return [bos, *tokens] if wanted and tokens[:1] != [bos] else tokens

    def _prompt(self, text: str, ids: list[int], breaks: list[int]) -> Prompt:
        tokens = tuple(map(self._vocabulary.token, ids))
        edges = sorted({0, *breaks, len(tokens)})
        return Prompt(text, tuple(tokens[start:end] for start, end in pairwise(edges)))
