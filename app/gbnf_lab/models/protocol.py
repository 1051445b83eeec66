"""What generation needs from a model, wherever it runs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Protocol, runtime_checkable

lazy import numpy as np
lazy from numpy.typing import NDArray

from gbnf_lab.constraints.protocol import Token, Tokenizer
from gbnf_lab.constraints.vocabulary import Vocabulary

type Logits = NDArray[np.float32]

Progress = Callable[[str, float | None], None]
"""Told what is going on, and how far along it is from 0 to 1 if that is known."""

Spans = tuple[tuple[int, int], ...]

MODEL_LIMITS = {"threads": (1, 512), "gpu_layers": (-1, 10_000), "context": (8, 16_777_216)}


@dataclass(frozen=True)
class ModelOptions:
    """Which model to load, and how. None picks the default."""

    model: str | None = None
    server: str | None = None
    threads: int | None = None
    gpu_layers: int | None = None
    context: int | None = None


@dataclass(frozen=True)
class ModelInfo:
    """What is known of a loaded model."""

    name: str
    quantisation: str
    context: int
    has_template: bool
    path: Path | None = None
    takes_every_core: bool = False
    avoids_amx: bool = False
    sampling_defaults: tuple[tuple[str, str], ...] = ()  # Its file's or server's, by our names.
    has_spare_cores: bool = True  # Enough for the model to decode on a thread of its own.

    @property
    def label(self) -> str:
        """The name by which a reply says which model wrote it."""
        return f"{self.name} {self.quantisation}".strip()


@dataclass(frozen=True)
class Message:
    """One turn of a chat."""

    role: str
    content: str
    details: str = ""  # Its other fields, such as tool_calls or reasoning_content, as JSON.


class Reasoning(StrEnum):
    """Whether a chat template asks the model to think before it answers."""

    AUTO = "auto"
    ON = "on"
    OFF = "off"


@dataclass(frozen=True)
class ReasoningMarks:
    """The texts with which a chat template opens and closes the model's reasoning."""

    opener: str
    closer: str
    bridge: str = ""  # What stands between the closer and the answer, apart from blank lines.
    lead: str = ""  # What stands before an answer that has no reasoning.
    interrupters: tuple[str, ...] = ()  # Starts of a tool call, which end the reasoning too.

    @property
    def ends(self) -> tuple[str, ...]:
        """Every text that ends the reasoning."""
        return self.closer, *self.interrupters

    def are_open_after(self, prompt: str) -> bool:
        """Whether the prompt's last words open the reasoning."""
        return prompt.rstrip().endswith(self.opener)


@dataclass(frozen=True)
class TemplateInputs:
    """What a chat template is given besides the messages. The defaults are llama-server's."""

    source: str = ""  # A template to use in place of the model's own.
    reasoning: Reasoning = Reasoning.AUTO
    options: str = ""  # Further variables, as a JSON object.
    tools: str = ""  # OpenAI's tool list, as JSON.


DEFAULT_INPUTS = TemplateInputs()


@dataclass(frozen=True)
class Prompt:
    """All that the model reads before its first token.

    Each batch is decoded by itself. llama.cpp's rounding depends on where batches end, so they
    follow from the conversation alone and never from what happens to be cached.
    """

    text: str
    batches: tuple[tuple[Token, ...], ...]
    reasoning: ReasoningMarks | None = None  # Those of the template that wrote it.
    parts: tuple[str, ...] = ()  # Plain text as it was tokenized and special tokens, in turn.

    @functools.cached_property
    def ids(self) -> tuple[int, ...]:
        return tuple([token.id for batch in self.batches for token in batch])

    @property
    def tokens(self) -> list[Token]:
        return [token for batch in self.batches for token in batch]


class Model(Protocol):
    """A model that can turn a chat or raw text into a prompt."""

    @property
    def info(self) -> ModelInfo: ...

    @property
    def tokenizer(self) -> Tokenizer: ...

    def chat_prompt(
        self, messages: Sequence[Message], prefill: str, inputs: TemplateInputs = DEFAULT_INPUTS
    ) -> Prompt:
        """The prompt that the chat template makes. Messages and prefill stay text."""

    def raw_prompt(self, text: str, text_spans: Spans = ()) -> Prompt:
        """The text as a prompt, in which special tokens count, except in the spans."""

    def close(self) -> None: ...


@runtime_checkable
class LocalModel(Model, Protocol):
    """A model in this process, whose logits can all be read."""

    @property
    def tokenizer(self) -> Vocabulary: ...

    @property
    def rewinds_cheaply(self) -> bool: ...

    def evaluate(
        self,
        prompt: Prompt,
        reply: Sequence[int],
        draft: Sequence[int],
        checkpoint: Callable[[], None],
    ) -> list[Logits]:
        """The logits after the reply, and after each draft token.

        `checkpoint` is called between batches, and may raise to give up.
        """
