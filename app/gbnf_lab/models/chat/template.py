"""A chat template, rendered with the variables and adjustments of llama.cpp's common/chat.cpp."""

import functools
import json
from datetime import datetime

import jinja2

from gbnf_lab.errors import LabError
from gbnf_lab.models.chat.capabilities import Capabilities, as_parts, capabilities_of
from gbnf_lab.models.chat.families import family_of
from gbnf_lab.models.chat.jinja import compile_template
from gbnf_lab.models.chat.reasoning import marks_of
from gbnf_lab.models.chat.request import OPTIONS, Json
from gbnf_lab.models.protocol import ReasoningMarks
from gbnf_lab.text import inert

# gpt-oss's template refuses a message that quotes its channels. llama.cpp removes that test.
_CHANNEL_TEST = (
    '{%- if "<|channel|>analysis<|message|>" in message.content or '
    '"<|channel|>final<|message|>" in message.content %}'
)
_STEPFUN = "You have access to the following functions in JSONSchema format"


class ChatTemplate:
    """A template's source, with what has been found out about it."""

    def __init__(self, source: str) -> None:
        self._source = source.replace(_CHANNEL_TEST, "{%- if false %}")
        self._family = family_of(source)
        self._trims = _STEPFUN in source
        self._has_developer_role = "<|channel|>" in source

    def render(self, body: Json, bos: str, eos: str) -> str:
        """The prompt for an OpenAI request's body, which it may change."""
        family = self._family
        try:
            variables = self._variables(body) | {"bos_token": bos, "eos_token": eos}
            messages = self._adapted(body["messages"])
            if family and family.adapt:
                family.adapt(messages, variables)
            text = self._program.render(variables, messages=messages)
        except Exception as error:  # A template is a program, and can fail in any way.
            place = (
                f"Line {error.lineno}: " if isinstance(error, jinja2.TemplateSyntaxError) else ""
            )
            raise LabError(
                "The chat template failed",
                f"{place}{inert(str(error)).rstrip('.')}. Raw mode uses no template.",
            ) from error
        if family and family.reopens and text.endswith(family.reopens[0]):
            return text + family.reopens[1]
        return text

    def marks_after(self, prompt: str) -> ReasoningMarks | None:
        """The marks of the reasoning that can follow this prompt."""
        opened = (marks for marks in self._marks if marks.are_open_after(prompt))
        return next(opened, self._marks[0]) if self._marks else None

    @functools.cached_property
    def _program(self) -> jinja2.Template:
        return compile_template(self._source)

    @functools.cached_property
    def _capabilities(self) -> Capabilities:
        return capabilities_of(self._program)

    @functools.cached_property
    def _marks(self) -> tuple[ReasoningMarks, ...]:
        if self._family:
            return self._family.marks
        try:
            marks = marks_of(self._program, self._source)
        except jinja2.TemplateSyntaxError:  # A server may still be able to render it.
            return ()
        return (marks,) if marks else ()

    def _variables(self, body: Json) -> Json:
        now = datetime.now()
        variables: Json = {
            "enable_thinking": bool(self._marks),
            "preserve_reasoning": True,
            "datetime": now.strftime("%b %d %Y"),
            "date_string": now.strftime("%d %b %Y"),
            **({"tools": list(map(_tool, body["tools"]))} if "tools" in body else {}),
            **body[OPTIONS],
            "add_generation_prompt": True,
        }
        # Templates have many names for these two settings. A name that is given itself wins.
        aliases: Json = {}
        if isinstance(keep := variables["preserve_reasoning"], bool):
            drops = ("clear_thinking", "truncate_history_thinking", "drop_thinking")
            aliases = {"preserve_thinking": keep, **dict.fromkeys(drops, not keep)}
        if effort := variables.get("reasoning_effort"):
            aliases["reasoning_strength"] = effort
        return aliases | variables

    def _adapted(self, messages: list[Json]) -> list[Json]:
        capabilities = self._capabilities
        for message in messages:
            if message["role"] == "developer" and not self._has_developer_role:
                message["role"] = "system"
            if self._trims:
                for key in message.keys() & {"content", "reasoning_content"}:
                    message[key] = message[key].strip()
            if "tool_calls" in message:
                calls = message["tool_calls"]
                message["tool_calls"] = [_call(c, capabilities.object_arguments) for c in calls]
        if messages[0]["role"] == "system" and not capabilities.system_role:
            system, *messages = messages
            messages[0]["content"] = f"{system['content']}\n{messages[0]['content']}"
        if capabilities.needs_parts:
            for message in messages:
                message["content"] = as_parts(message["content"])
        return messages


@functools.lru_cache(maxsize=8)
def template_of(source: str) -> ChatTemplate:
    return ChatTemplate(source)


def _tool(tool: Json) -> Json:
    """A tool with the fields that llama.cpp keeps, in its order."""
    given = tool["function"]
    function = {
        "name": given["name"],
        "description": given.get("description", ""),
        "parameters": given.get("parameters", {}),
    }
    if given.get("defer_loading", tool.get("defer_loading")):
        function["defer_loading"] = True
    return {"type": "function", "function": function}


def _call(call: Json, object_arguments: bool) -> Json:
    arguments = call["function"]["arguments"]
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
    function = {
        "name": call["function"]["name"],
        "arguments": json.loads(arguments) if object_arguments else arguments,
    }
    identity = {"id": call["id"]} if call.get("id") else {}
    return {"type": "function", "function": function, **identity}
