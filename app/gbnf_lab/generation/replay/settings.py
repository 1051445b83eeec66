"""A request body's sampling, reasoning and triggers as our settings, and back."""

import contextlib
import dataclasses
from typing import Any

import msgspec

from gbnf_lab.convert.documents.json_text import is_number, json_text
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Activation, Sampling, Templating, is_token_id
from gbnf_lab.generation.sampling import parse_bias
from gbnf_lab.models.chat.request import template_options
from gbnf_lab.models.protocol import Reasoning
from gbnf_lab.models.server.fields import (
    PATTERN_TRIGGER,
    TOKEN_TRIGGER,
    WHOLE_PATTERN_TRIGGER,
    WORD_TRIGGER,
    bias_field,
)
from gbnf_lab.production.requests.apis import Api, Body, member, objects_at, text_at
from gbnf_lab.production.requests.body import with_member
from gbnf_lab.production.requests.constraint import is_for_tools
from gbnf_lab.production.requests.tools import offered_tools, tool_entries

# What stands for a setting that the body leaves to the server. Only a setting that differs from
# these is sent, so the seed is one that nobody would choose.
_LLAMA_DEFAULTS = Sampling(temperature=0.8, seed=20_230_310, max_tokens=4000)
_OLLAMA_DEFAULTS = dataclasses.replace(_LLAMA_DEFAULTS, top_p=0.9, min_p=0, repeat_penalty=1.1)
_LOCAL_ONLY = ("draft", "grammar_last")
_LIMIT_NAMES = {
    Api.CHAT: ("max_tokens", "max_completion_tokens", "n_predict"),
    Api.RESPONSES: ("max_output_tokens", "max_tokens"),
    Api.TEXT: ("max_tokens", "n_predict"),
    Api.COMPLETION: ("n_predict", "max_tokens"),
}
_THINKING = {True: Reasoning.ON, False: Reasoning.OFF}


def setting_path(api: Api, body: Body, name: str) -> JsonPath:
    """Where the body has, or would have, the field of Sampling with that name."""
    if api.is_ollama:
        return "options", "num_predict" if name == "max_tokens" else name
    names = _LIMIT_NAMES[api] if name == "max_tokens" else (name,)
    return (next((one for one in reversed(names) if body.get(one) is not None), names[0]),)


def read_sampling(api: Api, body: Body) -> Sampling:
    """The body's sampling. A value out of range, such as -1 for "no limit", counts as not given."""
    values: dict[str, Any] = {}
    for field in dataclasses.fields(Sampling):
        value = member(body, *setting_path(api, body, field.name))
        if field.name == "logit_bias":
            value = _read_biases(value)
        elif field.name == "stop" and isinstance(value, str):
            value = [value]
        with contextlib.suppress(msgspec.ValidationError, UnicodeError):
            value, limits = msgspec.convert(value, field.type, strict=False), field.metadata
            if limits["low"] is None or limits["low"] <= value <= limits["high"]:
                values[field.name] = value
    return dataclasses.replace(_OLLAMA_DEFAULTS if api.is_ollama else _LLAMA_DEFAULTS, **values)


def with_sampling(api: Api, body: Body, sampling: Sampling) -> Body:
    old = read_sampling(api, body)
    for name, value in dataclasses.asdict(sampling).items():
        if value != getattr(old, name) and name not in _LOCAL_ONLY:
            plain = list(value) if isinstance(value, tuple) else value
            written = _written_biases(value) if name == "logit_bias" else plain
            body = with_member(body, setting_path(api, body, name), written)
    return body


def read_templating(api: Api, body: Body) -> Templating:
    """The body's template settings. Tools that are not the grammar go among the variables."""
    options = dict(given) if isinstance(given := body.get("chat_template_kwargs"), dict) else {}
    thinks = body.get("think") if api.is_ollama else options.pop("enable_thinking", None)
    if effort := text_at(body, "reasoning_effort"):
        options["reasoning_effort"] = effort
    if (tools := offered_tools(body)) and not is_for_tools(body):
        options["tools"] = tool_entries(Api.CHAT, tools)
    reasoning = _THINKING[thinks] if isinstance(thinks, bool) else Reasoning.AUTO
    return Templating(reasoning, template_options=json_text(options) if options else "")


def with_templating(api: Api, body: Body, templating: Templating) -> Body:
    if templating.chat_template:
        raise LabError(
            "Not possible with this request",
            "A server renders it with its own chat template. Start llama-server with "
            "--chat-template-file, or run the request on a local model.",
        )
    old = read_templating(api, body)
    if templating.reasoning is not old.reasoning:
        thinks = {Reasoning.ON: True, Reasoning.OFF: False}.get(templating.reasoning)
        path = ("think",) if api.is_ollama else ("chat_template_kwargs", "enable_thinking")
        body = with_member(body, path, thinks)
    before, after = (template_options(one.template_options) for one in (old, templating))
    for name in {**before, **after}:
        if name != "tools" and before.get(name) != after.get(name):
            outer = () if name == "reasoning_effort" else ("chat_template_kwargs",)
            body = with_member(body, (*outer, name), after.get(name))
    return body


def read_activation(settings: Body) -> Activation:
    """The triggers in a request to llama-server, or in the settings that it says it used."""
    if settings.get("grammar_lazy") is not True:
        return Activation()
    triggers = objects_at(settings, "grammar_triggers")

    def values(kind: int) -> tuple[str, ...]:
        return tuple(text_at(one, "value") for one in triggers if one.get("type") == kind)

    whole = (
        f"^{one.removeprefix('^').removesuffix('$')}$" for one in values(WHOLE_PATTERN_TRIGGER)
    )
    return Activation(
        True, values(WORD_TRIGGER), (*values(PATTERN_TRIGGER), *whole), values(TOKEN_TRIGGER)
    )


def with_activation(api: Api, body: Body, activation: Activation) -> Body:
    if activation == read_activation(body):
        return body
    if api.has_messages or api.is_ollama or activation.after_thinking:
        raise LabError(
            "Not possible with this request",
            "The server itself decides when its grammar starts. Run it on a local model.",
        )
    words = (*activation.triggers, *activation.trigger_tokens)
    triggers = [{"type": WORD_TRIGGER, "value": word} for word in words]
    triggers += [{"type": PATTERN_TRIGGER, "value": one} for one in activation.trigger_patterns]
    return {**body, "grammar_lazy": activation.lazy, "grammar_triggers": triggers}


def _read_biases(given: object) -> list[str] | None:
    """The biases from OpenAI's object, or from llama-server's pairs, where false bans a token."""
    pairs = list(given.items()) if isinstance(given, dict) else given
    if not isinstance(pairs, list):
        return None
    sized = (pair for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 2)
    return [f"{token}{bias:+}" if is_number(bias) else f"{token}-inf" for token, bias in sized]


def _written_biases(biases: tuple[str, ...]) -> list[list[object]]:
    pairs = map(parse_bias, biases)
    return [[int(name) if is_token_id(name) else name, bias_field(bias)] for name, bias in pairs]
