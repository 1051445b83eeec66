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
from gbnf_lab.generation.request import Activation, Sampling
from gbnf_lab.models.protocol import MODEL_LIMITS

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


def _setting(name: str, *flags: str) -> Any:
    owner = Sampling if name in Sampling.__dataclass_fields__ else Activation
    about = owner.__dataclass_fields__[name].metadata
    panel = "Sampling" if owner is Sampling else "When the grammar starts"
    help_text = f"{about['about']}."
    return Option(
        *flags, help=help_text, min=about["low"], max=about["high"], rich_help_panel=panel
    )


@dataclass(frozen=True)
class ModelFlags:
    model: ModelName = None
    server: Annotated[str | None, Option(help="A llama-server's URL.", rich_help_panel="Model")] = (
        None
    )
    threads: Annotated[int | None, _model_number("threads", "CPU threads.")] = None
    gpu_layers: Annotated[int | None, _model_number("gpu_layers", "By default, all.")] = None
    context: Annotated[int | None, _model_number("context", "Context size in tokens.")] = None


@dataclass(frozen=True)
class SchemaFlags:
    open_objects: Annotated[
        bool | None, Option("--open-objects", help="JSON Schema: allow unlisted keys.")
    ] = None
    compact: Annotated[bool | None, Option("--compact", help="JSON Schema: no whitespace.")] = None
    dot_all: Annotated[bool | None, Option("--dot-all", help="Patterns: . takes newlines.")] = None


@dataclass(frozen=True)
class RequestFlags:
    """None leaves the preset's value."""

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
