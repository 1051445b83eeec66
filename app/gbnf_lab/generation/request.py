"""Everything that decides a reply, apart from the model."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.models.protocol import Message, Reasoning
from gbnf_lab.production.exchange import ApiRequest
from gbnf_lab.text import require_utf8

ODDS_BUDGET = 200  # Positions that a search for odds may decode.


class Mode(StrEnum):
    CHAT = "chat"
    RAW = "raw"


def setting(
    default: object, about: str, low: float | None = None, high: float | None = None
) -> Any:
    """A field that presets, the command line and the settings dialog all treat alike."""
    return field(default=default, metadata={"about": about, "low": low, "high": high})


@dataclass(frozen=True)
class Sampling:
    temperature: float = setting(0.7, "0 always takes the likeliest allowed token", 0, 100)
    seed: int = setting(1, "The same seed gives the same reply", 0, 2**32 - 2)
    max_tokens: int = setting(256, "The longest reply", 1, 1_000_000)
    top_k: int = setting(40, "Keep this many tokens; 0 keeps all", 0, 1_000_000)
    top_p: float = setting(0.95, "Keep this much probability; 1 keeps all", 0, 1)
    min_p: float = setting(0.05, "Drop tokens under this share of the best", 0, 1)
    repeat_penalty: float = setting(1.0, "1 is off", 0.01, 100)
    frequency_penalty: float = setting(0.0, "0 is off", -100, 100)
    presence_penalty: float = setting(0.0, "0 is off", -100, 100)
    repeat_last_n: int = setting(64, "How many tokens the penalties look back", 0, 1_000_000)
    stop: tuple[str, ...] = setting((), "Texts that end the reply")
    ignore_eos: bool = setting(False, "Ban the model's end tokens")
    grammar_last: bool = setting(False, "Apply the grammar after top-k, top-p and min-p")
    draft: bool = setting(False, "Decode forced text in one batch: faster, rounds differently")

    @property
    def penalises(self) -> bool:
        penalties = (self.repeat_penalty, self.frequency_penalty, self.presence_penalty)
        return self.repeat_last_n > 0 and penalties != (1, 0, 0)


@dataclass(frozen=True)
class Activation:
    """When the grammar takes hold. By default, at once."""

    lazy: bool = setting(False, "Wait for a trigger, which the grammar then reads too")
    triggers: tuple[str, ...] = setting((), "Words that start a lazy grammar")
    trigger_patterns: tuple[str, ...] = setting((), "Regular expressions that start it")
    trigger_tokens: tuple[str, ...] = setting((), "Tokens that start it, by text or id")
    after_thinking: bool = setting(False, "Start after the model's reasoning block")


@dataclass(frozen=True)
class Templating:
    """How messages become a prompt. By default, through the model's own chat template."""

    reasoning: Reasoning = setting(Reasoning.AUTO, "Whether the model is asked to think first")
    chat_template: str = setting("", "A Jinja chat template, in place of the model's own")
    template_options: str = setting("", "Variables for the chat template, as a JSON object")


@dataclass(frozen=True)
class Request:
    grammar: Source | None
    prompt: str
    mode: Mode = Mode.CHAT
    system: str = ""
    prefill: str = ""
    accept_prompt: bool = False
    history: tuple[Message, ...] = ()
    sampling: Sampling = field(default_factory=Sampling)
    activation: Activation = field(default_factory=Activation)
    templating: Templating = field(default_factory=Templating)
    original: ApiRequest | None = None  # The application's request that this was read from.

    def __post_init__(self) -> None:
        start = self.activation
        settings = (
            *self.sampling.stop,
            *start.triggers,
            *start.trigger_patterns,
            *start.trigger_tokens,
        )
        require_utf8(self.system + self.prompt + self.prefill, "prompt")
        require_utf8("".join(settings), "stop string or trigger")

    @property
    def messages(self) -> list[Message]:
        system = [Message("system", self.system)] if self.system else []
        return [*system, *self.history, Message("user", self.prompt)]

    @property
    def raw_text(self) -> str:
        """In raw mode the system prompt and earlier turns are simply what stands before."""
        earlier = "".join(message.content for message in self.history)
        return (f"{self.system}\n\n" if self.system else "") + earlier + self.prompt + self.prefill
