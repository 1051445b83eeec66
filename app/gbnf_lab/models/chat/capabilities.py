"""What a chat template can take, found by trying it as llama.cpp's jinja/caps.cpp does."""

from collections.abc import Iterator
from typing import Any, NamedTuple, SupportsIndex

import jinja2

from gbnf_lab.models.chat.jinja import try_render
from gbnf_lab.models.chat.request import Json

_PROBE = "PROBE_TEXT"
_ARGUMENT = {"arg": {"type": "string", "description": "An argument"}}
_FUNCTION = {
    "name": "probe",
    "description": "A tool",
    "parameters": {"type": "object", "properties": _ARGUMENT, "required": ["arg"]},
}
PROBE_TOOLS = [{"type": "function", "function": _FUNCTION}]


class Capabilities(NamedTuple):
    """The forms in which a template wants its messages."""

    system_role: bool
    needs_parts: bool  # Content must be a list of typed parts, and not a text.
    object_arguments: bool  # A tool call's arguments are an object, and not JSON text.


class _WatchedMessage(dict[str, Any]):
    """A message that notes whether its content was read."""

    was_read = False

    def __getitem__(self, key: str) -> Any:
        self.was_read |= key == "content"
        return super().__getitem__(key)


class _WatchedText(str):
    """A text that notes whether it was taken for a list."""

    was_iterated = False

    def __iter__(self) -> Iterator[str]:
        self.was_iterated = True  # Only at the first item: `is iterable` asks for none.
        yield from super().__iter__()

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        self.was_iterated |= isinstance(key, int)
        return super().__getitem__(key)


def capabilities_of(template: jinja2.Template) -> Capabilities:
    def render(*messages: Json, tools: object = ()) -> str:
        return try_render(template, list(messages), tools=tools, add_generation_prompt=True)

    user = {"role": "user", "content": "Hello"}
    system = _WatchedMessage(role="system", content=_PROBE)
    shows_system = _PROBE in render(system, user)
    text = _WatchedText(_PROBE)
    shows_text = _PROBE in render({"role": "user", "content": text})
    result = {"role": "tool", "content": "Done", "tool_call_id": "call00001"}
    answer = {"role": "assistant", "content": "Done", "reasoning_content": ""}
    called = render(user, probe_call(""), result, answer, user, tools=PROBE_TOOLS)
    return Capabilities(
        system_role=shows_system or system.was_read,
        needs_parts=text.was_iterated and not shows_text,
        object_arguments=_PROBE in called and str({"arg": _PROBE}) not in called,
    )


def as_parts(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def probe_call(reasoning: str) -> Json:
    """An assistant's message that calls the tool of PROBE_TOOLS."""
    function = {"name": "probe", "arguments": {"arg": _PROBE}}
    call = {"id": "call00001", "type": "function", "function": function}
    return {
        "role": "assistant",
        "content": "",
        "reasoning_content": reasoning,
        "tool_calls": [call],
    }
