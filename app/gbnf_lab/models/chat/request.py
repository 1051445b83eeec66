"""A chat as the body of an OpenAI request, which is what a template is rendered from."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.models.protocol import Message, Reasoning, TemplateInputs

Json = dict[str, Any]
OPTIONS = "chat_template_kwargs"
# llama-server passes no other field of a message to the template, and none that is empty.
_DETAILS = ("reasoning_content", "name", "tool_call_id", "tool_calls")


def chat_body(messages: Sequence[Message], inputs: TemplateInputs) -> Json:
    if inputs.source:
        _require_template(inputs.source)
    options = template_options(inputs.options)
    if inputs.reasoning is not Reasoning.AUTO:
        options["enable_thinking"] = inputs.reasoning is Reasoning.ON
    given = options.pop("tools", None)
    tools = json.loads(inputs.tools) if inputs.tools and not given else given
    body = {"messages": [_message(message) for message in messages], OPTIONS: options}
    return body | ({"tools": tools} if tools else {})


def _message(message: Message) -> Json:
    fields = {"role": message.role, "content": message.content}
    if not message.details:
        return fields
    details = json.loads(message.details)
    return fields | {name: details[name] for name in _DETAILS if details.get(name)}


def _require_template(source: str) -> None:
    """Refuses what is no chat template. Any text is valid Jinja, and would be the whole prompt."""
    title = "Not a chat template"
    if '"chat_template":' in source:
        raise LabError(
            title, "It seems to be a tokenizer's JSON. Give only its chat_template text."
        )
    if "messages" not in source:
        raise LabError(title, "It never reads `messages`, so the model would not see the prompt.")


def template_options(text: str) -> Json:
    """The variables that a JSON object gives a template."""
    title, example = "Invalid template options", '{"reasoning_effort": "low"}'
    try:
        options = msgspec.json.decode(text.strip() or "{}")
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise LabError(title, f"{error}. Write a JSON object, such as {example}.") from error
    if not isinstance(options, dict):
        raise LabError(title, f"They must be a JSON object, such as {example}.")
    if not isinstance(options.get("enable_thinking", True), bool):
        raise LabError(title, "enable_thinking must be true or false, without quotes.")
    return options
