"""Options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.generation.request import Activation, Sampling, Templating
from gbnf_lab.models.protocol import MODEL_LIMITS, Reasoning

_PANELS: dict[Any, str] = {
    Sampling: "Sampling",
    Activation: "When the grammar starts",
    Templating: "Chat template",
}

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
DialectOption = Annotated[
    Dialect | None, Option(help="The grammar's language, if not its extension.")
]
ModelName = Annotated[
    str | None,
    Option("--model", "-m", help="A GGUF file, or owner/repo[:quant].", rich_help_panel="Model"),
]


def _model_number(name: str, about: str) -> Any:
    low, high = MODEL_LIMITS[name]
    return Option(help=about, min=low, max=high, rich_help_panel="Model")


def _setting(name: str, *flags: str, panel: str = "") -> Any:
    owner = next(owner for owner in _PANELS if name in owner.__dataclass_fields__)
    about = owner.__dataclass_fields__[name].metadata
    panel = panel or _PANELS[owner]
    help_text = f"{about['about']}."
    return Option(
        *flags, help=help_text, min=about["low"], max=about["high"], rich_help_panel=panel
    )


def _rare_sampler(name: str, *flags: str) -> Any:
    return _setting(name, *flags, panel="Further samplers")


@dataclass(frozen=True)
class ModelFlags:
    """The options that choose and load a model."""

    model: ModelName = None
    server: Annotated[str | None, Option(help="A llama-server's URL.", rich_help_panel="Model")] = (
        None
    )
    threads: Annotated[int | None, _model_number("threads", "CPU threads.")] = None
    gpu_layers: Annotated[int | None, _model_number("gpu_layers", "By default, all.")] = None
    context: Annotated[int | None, _model_number("context", "Context size in tokens.")] = None


@dataclass(frozen=True)
class SchemaFlags:
    """The options that say how a schema or a regular expression is converted."""

    open_objects: Annotated[
        bool | None, Option("--open-objects", help="JSON Schema: allow unlisted keys.")
    ] = None
    compact: Annotated[bool | None, Option("--compact", help="JSON Schema: no whitespace.")] = None
    dot_all: Annotated[bool | None, Option("--dot-all", help="Patterns: . takes newlines.")] = None


@dataclass(frozen=True)
class RequestFlags:
    """The options that describe a request. None leaves the preset's value."""

    preset: Annotated[str | None, Argument(help="A preset's name or file, or a grammar file.")] = (
        None
    )
    grammar: Annotated[Path | None, Option("--grammar", "-g", help="A grammar file.")] = None
    dialect: DialectOption = None
    no_grammar: Annotated[bool, Option("--no-grammar", help="Generate freely.")] = False
    prompt: Annotated[str | None, Option("--prompt", "-p", help="The prompt; - reads stdin.")] = (
        None
    )
    raw: Annotated[bool | None, Option("--raw/--chat", help="Skip the chat template.")] = None
    system: Annotated[str | None, Option(help="The system prompt.")] = None
    prefill: Annotated[str | None, Option(help="Text that starts the reply.")] = None
    accept_prompt: Annotated[bool | None, Option(help="The grammar covers the prompt too.")] = None
    temperature: Annotated[float | None, _setting("temperature")] = None
    seed: Annotated[int | None, _setting("seed")] = None
    max_tokens: Annotated[int | None, _setting("max_tokens")] = None
    top_k: Annotated[int | None, _setting("top_k")] = None
    top_p: Annotated[float | None, _setting("top_p")] = None
    min_p: Annotated[float | None, _setting("min_p")] = None
    repeat_penalty: Annotated[float | None, _setting("repeat_penalty")] = None
    frequency_penalty: Annotated[float | None, _setting("frequency_penalty")] = None
    presence_penalty: Annotated[float | None, _setting("presence_penalty")] = None
    repeat_last_n: Annotated[int | None, _setting("repeat_last_n")] = None
    stop: Annotated[list[str] | None, _setting("stop")] = None
    ignore_eos: Annotated[bool | None, _setting("ignore_eos", "--ignore-eos")] = None
    grammar_last: Annotated[bool | None, _setting("grammar_last", "--grammar-last")] = None
    draft: Annotated[bool | None, _setting("draft")] = None
    lazy: Annotated[bool | None, _setting("lazy")] = None
    triggers: Annotated[list[str] | None, _setting("triggers", "--trigger")] = None
    trigger_patterns: Annotated[
        list[str] | None, _setting("trigger_patterns", "--trigger-pattern")
    ] = None
    trigger_tokens: Annotated[list[str] | None, _setting("trigger_tokens", "--trigger-token")] = (
        None
    )
    after_thinking: Annotated[bool | None, _setting("after_thinking", "--after-thinking")] = None
    reasoning: Annotated[Reasoning | None, _setting("reasoning")] = None
    chat_template_file: Annotated[
        Path | None,
        Option(
            help="A Jinja file, in place of the model's template.",
            rich_help_panel=_PANELS[Templating],
        ),
    ] = None
    template_options: Annotated[
        str | None, _setting("template_options", "--template-options", "--chat-template-kwargs")
    ] = None
    typical_p: Annotated[float | None, _rare_sampler("typical_p")] = None
    top_n_sigma: Annotated[float | None, _rare_sampler("top_n_sigma")] = None
    min_keep: Annotated[int | None, _rare_sampler("min_keep")] = None
    xtc_probability: Annotated[float | None, _rare_sampler("xtc_probability")] = None
    xtc_threshold: Annotated[float | None, _rare_sampler("xtc_threshold")] = None
    dynatemp_range: Annotated[float | None, _rare_sampler("dynatemp_range")] = None
    dynatemp_exponent: Annotated[float | None, _rare_sampler("dynatemp_exponent")] = None
    dry_multiplier: Annotated[float | None, _rare_sampler("dry_multiplier")] = None
    dry_base: Annotated[float | None, _rare_sampler("dry_base")] = None
    dry_allowed_length: Annotated[int | None, _rare_sampler("dry_allowed_length")] = None
    dry_penalty_last_n: Annotated[int | None, _rare_sampler("dry_penalty_last_n")] = None
    dry_sequence_breakers: Annotated[
        list[str] | None, _rare_sampler("dry_sequence_breakers", "--dry-sequence-breaker")
    ] = None
    mirostat: Annotated[int | None, _rare_sampler("mirostat")] = None
    mirostat_tau: Annotated[float | None, _rare_sampler("mirostat_tau")] = None
    mirostat_eta: Annotated[float | None, _rare_sampler("mirostat_eta")] = None
    adaptive_target: Annotated[float | None, _rare_sampler("adaptive_target")] = None
    adaptive_decay: Annotated[float | None, _rare_sampler("adaptive_decay")] = None
    logit_bias: Annotated[list[str] | None, _rare_sampler("logit_bias")] = None
    samplers: Annotated[list[str] | None, _rare_sampler("samplers")] = None


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer each field of a dataclass parameter as a parameter of its own."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def gather(**values: Any) -> None:
        gathered = {
            name: group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )
            for name, group in groups.items()
        }
        command(**gathered, **values)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    gather.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gather
