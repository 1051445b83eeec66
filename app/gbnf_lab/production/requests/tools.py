"""The tools that a request offers, in the shape that each API gives them."""

from collections.abc import Iterable
from typing import Any

from gbnf_lab.convert.schema.reading.contents import FoundSchema, find_schemas
from gbnf_lab.production.requests.apis import Api, Body, objects_at, text_at


def offered_tools(body: Body) -> list[FoundSchema]:
    """The tools that the model may call."""
    if body.get("tool_choice") == "none":
        return []
    return [found for found in find_schemas(body).schemas if found.tool]


def has_only_functions(body: Body) -> bool:
    """Whether its tools stand under `functions`, OpenAI's former name for them."""
    return bool(objects_at(body, "functions")) and not body.get("tools")


def requires_call(body: Body) -> bool:
    return body.get("tool_choice") == "required" or isinstance(body.get("tool_choice"), dict)


def are_shown(tools: Iterable[FoundSchema], prompt: str, said: Iterable[str]) -> bool:
    """Whether a prompt names a tool more often than the messages in it do."""
    texts = [text for text in said if text.strip() in prompt]
    names = (tool.tool for tool in tools if tool.tool)
    return any(prompt.count(name) > sum(text.count(name) for text in texts) for name in names)


def tool_entries(api: Api, tools: Iterable[FoundSchema]) -> list[dict[str, Any]]:
    """Tools that were found in any shape, as members of the API's `tools`."""
    entries = []
    for tool in tools:
        about = {"description": tool.description} if tool.description else {}
        function = {"name": tool.tool, **about, "parameters": tool.schema}
        entries.append(
            {"type": "function", **(function if api is Api.RESPONSES else {"function": function})}
        )
    return entries


def call_schema(tools: Iterable[FoundSchema]) -> dict[str, Any]:
    """One schema for a call of any of the tools, as {"name": …, "arguments": …}."""
    calls, definitions = [], {}
    for number, tool in enumerate(tools):
        home = f"#/$defs/tool{number}"
        definitions[f"tool{number}"] = _moved_to(home, tool.schema)
        members = {"name": {"const": tool.tool}, "arguments": {"$ref": home}}
        calls.append({"type": "object", "properties": members, "required": list(members)})
    return {"anyOf": calls, "$defs": definitions}


def _moved_to(home: str, value: Any) -> Any:
    """The schema with its references starting from its new place."""
    if isinstance(value, list):
        return [_moved_to(home, item) for item in value]
    if not isinstance(value, dict):
        return value
    moved = {key: _moved_to(home, inner) for key, inner in value.items() if key != "$schema"}
    reference = text_at(value, "$ref")
    return moved | {"$ref": home + reference[1:]} if reference.startswith("#") else moved
