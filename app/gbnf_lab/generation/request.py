"""Everything that decides a reply, apart from the model."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.models.protocol import Message, Reasoning, Spans
from gbnf_lab.production.exchange import ApiRequest
from gbnf_lab.text import require_utf8

SEEDS = 2**32 - 1  # How many there are. That number itself asks llama.cpp for a random one.
MOST_TOKENS = 1_000_000
ODDS_BUDGET = 200  # Positions that a search for odds may decode.
SAMPLER_ORDER = (
    *("penalties", "dry", "top_n_sigma", "top_k", "typ_p"),
    *("top_p", "min_p", "xtc", "temperature"),
)


class Mode(StrEnum):
    """Whether the prompt goes through the chat template, or is read as it is."""

    CHAT = "chat"
    RAW = "raw"


def is_token_id(name: str) -> bool:
    """Whether a setting names a token by its id. A number too long for one is text."""
    return name.isdecimal() and len(name) < 12


def setting(
    default: object, about: str, low: float | None = None, high: float | None = None
) -> Any:
    """A field that presets, the command line and the settings dialog all treat alike."""
    return field(default=default, metadata={"about": about, "low": low, "high": high})


@dataclass(frozen=True)
class Sampling:
    """How tokens are drawn, and when a reply ends. The names are llama-server's."""

    temperature: float = setting(0.7, "0 always takes the likeliest allowed token", 0, 100)
    seed: int = setting(1, "The same seed gives the same reply", 0, SEEDS - 1)
    max_tokens: int = setting(256, "The longest reply", 1, MOST_TOKENS)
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
    typical_p: float = setting(1.0, "Keep this much probability of typical tokens; 1 is off", 0, 1)
    top_n_sigma: float = setting(-1.0, "Keep logits this many deviations from the best", -1, 100)
    min_keep: int = setting(0, "The fewest tokens that a sampler may leave", 0, 1_000_000)
    xtc_probability: float = setting(0.0, "How often XTC drops the likeliest tokens", 0, 1)
    xtc_threshold: float = setting(0.1, "The probability from which XTC drops a token", 0, 1)
    dynatemp_range: float = setting(0.0, "How far entropy moves the temperature; 0 is off", 0, 100)
    dynatemp_exponent: float = setting(1.0, "How entropy maps to temperature", 0, 100)
    dry_multiplier: float = setting(0.0, "DRY's penalty on repeated phrases; 0 is off", 0, 100)
    dry_base: float = setting(1.75, "How fast that penalty grows with length", 1, 100)
    dry_allowed_length: int = setting(2, "The longest repeat that DRY lets pass", 0, 1_000_000)
    dry_penalty_last_n: int = setting(64, "How many tokens DRY looks back", 0, 1_000_000)
    dry_sequence_breakers: tuple[str, ...] = setting(
        ("\n", ":", '"', "*"), "Texts that end a phrase for DRY"
    )
    mirostat: int = setting(0, "1 or 2 puts that Mirostat in place of the samplers", 0, 2)
    mirostat_tau: float = setting(5.0, "The surprise that Mirostat aims at, in bits", 0, 100)
    mirostat_eta: float = setting(0.1, "Mirostat's learning rate", 0, 100)
    adaptive_target: float = setting(-1.0, "The probability that adaptive_p aims at", -1, 1)
    adaptive_decay: float = setting(0.9, "How long adaptive_p remembers", 0, 0.99)
    logit_bias: tuple[str, ...] = setting((), "A token's id or text and its bias: 42+1.5, no-inf")
    samplers: tuple[str, ...] = setting(SAMPLER_ORDER, "The samplers to apply, in order")

    @property
    def remembers(self) -> bool:
        """Whether a step depends on how likely the earlier steps were."""
        return bool(self.mirostat) or "adaptive_p" in self.samplers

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
    """One reply's grammar, prompt, earlier turns and settings."""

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
    text_spans: Spans = ()  # The parts of `raw_text` that never become special tokens.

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
        require_utf8(
            "".join(self.sampling.logit_bias + self.sampling.dry_sequence_breakers), "setting"
        )
        require_utf8(self.templating.chat_template, "chat template")

    @property
    def messages(self) -> list[Message]:
        system = [Message("system", self.system)] if self.system else []
        # A chat can end with a tool's result, to which the model replies unasked.
        unasked = not self.prompt and self.history and self.history[-1].role == "tool"
        return [*system, *self.history, *([] if unasked else [Message("user", self.prompt)])]

    @property
    def raw_text(self) -> str:
        """The prompt in raw mode, with the system prompt and earlier turns simply before it."""
        earlier = "".join(message.content for message in self.history)
        return (f"{self.system}\n\n" if self.system else "") + earlier + self.prompt + self.prefill
