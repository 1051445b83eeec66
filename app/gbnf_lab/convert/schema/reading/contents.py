"""Finds the schemas in a JSON value: a bare one, a wrapped one, or those of tools and requests."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.paths import JsonPath, containers, pointer, value_at
from gbnf_lab.convert.limits import MAX_SCHEMA_LENGTH
from gbnf_lab.convert.schema.reading.keywords import ANNOTATIONS, FOREIGN, KEYWORDS, TYPES

# Keys that lead towards a schema, beside those with "schema" in their name.
_WRAPPING_KEYS = frozenset(
    {"response_format", "text", "format", "output_format", "output_config", "extra_body"}
    | {"guided_json", "structured_outputs", "json", "generationConfig", "generation_config"}
)
_PARAMETER_KEYS = ("parameters", "input_schema", "inputSchema")
_TOOL_LISTS: tuple[JsonPath, ...] = (("tools",), ("functions",), ("result", "tools"))
_DEFINITION_TABLES: tuple[JsonPath, ...] = (("$defs",), ("definitions",), ("components", "schemas"))
_OPENAPI_KEYS = ("openapi", "swagger")
# Keywords that are everyday keys of data too, and so prove little beside keys that are none.
_EVERYDAY_KEYWORDS = ("format", "required", "minimum", "maximum", "dependencies")


class ContentKind(StrEnum):
    """What a JSON value is, as far as schemas go."""

    SCHEMA = "schema"
    WRAPPER = "wrapper"  # Such as a response_format, or a single tool.
    DEFINITIONS = "definitions"  # It has a schema only if it defines exactly one.
    TOOLS = "tools"
    REQUEST = "request"
    OTHER = "other"


@dataclass(frozen=True, eq=False)
class FoundSchema:
    """A schema, and where it stands in the value that holds it."""

    schema: Any
    path: JsonPath
    tool: str | None = None
    description: str = ""  # The tool's.
    is_implied: bool = False  # It is not written, and `path` leads to what implies it.


@dataclass(frozen=True)
class Contents:
    """A value's kind, and the schemas in it."""

    kind: ContentKind
    schemas: tuple[FoundSchema, ...] = ()

    @property
    def is_too_large(self) -> bool:
        return sum(len(json_text(found.schema)) for found in self.schemas) > MAX_SCHEMA_LENGTH

    @property
    def has_calls(self) -> bool:
        """Whether a reply names one of its tools, rather than being one tool's arguments."""
        return self.kind is not ContentKind.WRAPPER and any(one.tool for one in self.schemas)


def find_schemas(value: Any) -> Contents:
    """The schemas in the value, whether or not an engine would look for them where they are."""
    if isinstance(value, list):
        tools = tuple(_tools(value, ()))
        is_list = any(
            not one.is_implied or "type" in value_at(value, one.path[:1]) for one in tools
        )
        return Contents(ContentKind.TOOLS, tools) if is_list else Contents(ContentKind.OTHER)
    if isinstance(value, bool) or value == {} or constrains(value):
        return Contents(ContentKind.SCHEMA, (FoundSchema(value, ()),))
    if not isinstance(value, dict):
        return Contents(ContentKind.OTHER)
    tools = tuple(tool for path in _TOOL_LISTS for tool in _tools(_inner(value, path), path))
    if _is_request(value):
        return Contents(ContentKind.REQUEST, (*tools, *_wrapped(value, ())))
    if tools and ("result" in value or len(value) == 1 or not all(t.is_implied for t in tools)):
        return Contents(ContentKind.TOOLS, tools)
    tool = _tool(value, ())
    if tool and (not tool.is_implied or value.get("type") == "function"):
        return Contents(ContentKind.WRAPPER, (tool,))
    if len(wrapped := tuple(_wrapped(value, ()))) == 1 and not _is_mere_word(wrapped[0], value):
        return Contents(ContentKind.WRAPPER, wrapped)
    if len(defined := definitions(value)) == 1:
        only = FoundSchema({"$ref": reference_to(defined[0]), **value}, ())
        return Contents(ContentKind.DEFINITIONS, (only,))
    return Contents(ContentKind.DEFINITIONS if defined else ContentKind.OTHER)


def definitions(value: Any) -> list[JsonPath]:
    """Where the value defines named schemas."""
    tables = ((path, _inner(value, path)) for path in _DEFINITION_TABLES)
    return [
        (*path, name)
        for path, table in tables
        if isinstance(table, dict)
        for name, schema in table.items()
        if isinstance(schema, dict)
    ]


def is_openapi(value: Any) -> bool:
    return isinstance(value, dict) and "info" in value and bool(value.keys() & _OPENAPI_KEYS)


def reference_to(path: JsonPath) -> str:
    return pointer(path).replace("%", "%25")


def referrers(value: Any) -> Iterator[tuple[JsonPath, dict[str, Any]]]:
    """Every object in the value that has a `$ref`, with its path."""
    for path, inner in containers(value):
        if isinstance(inner, dict) and isinstance(inner.get("$ref"), str):
            yield path, inner


def constrains(value: Any) -> bool:
    """Whether the value is an object whose keywords rule something out, or were meant to."""
    if not isinstance(value, dict):
        return False
    has_data_keys = "$schema" not in value and not all(map(_is_keyword, value))
    return any(_is_constraint(key, inner, has_data_keys) for key, inner in value.items())


def has_constraints(value: Any) -> bool:
    """Whether there is a schema anywhere in the value."""
    return any(constrains(inner) for _, inner in containers(value))


def _is_keyword(key: str) -> bool:
    return key in KEYWORDS or key in ANNOTATIONS or key in FOREIGN or key.startswith("x-")


def _is_constraint(key: str, value: Any, has_data_keys: bool) -> bool:
    if key not in KEYWORDS:
        return key in FOREIGN and not has_data_keys
    if key == "items":
        return all(map(_may_be_schema, value if isinstance(value, list) else [value])) and (
            value != []
        )
    if key == "format":
        return isinstance(value, str) and value != "json" and not has_data_keys
    if not has_data_keys:
        return True
    if key in _EVERYDAY_KEYWORDS or not KEYWORDS[key].fits(value):
        return False
    if key == "type":
        return any(name in TYPES for name in ([value] if isinstance(value, str) else value))
    return key != "properties" or any(map(_may_be_schema, value.values()))


def _may_be_schema(value: Any) -> bool:
    return isinstance(value, bool) or (
        isinstance(value, dict) and (all(map(_is_keyword, value)) or constrains(value))
    )


def _inner(value: Any, path: JsonPath) -> Any:
    try:
        return value_at(value, path)
    except LookupError, TypeError:
        return None


def _is_request(value: dict[str, Any]) -> bool:
    return isinstance(value.get("messages"), list) or any(
        isinstance(value.get(key), str | list) for key in ("input", "prompt")
    )


def _is_mere_word(found: FoundSchema, value: dict[str, Any]) -> bool:
    """Whether it is only a `"format": "json"`, which outside a request is just data."""
    return found.is_implied and isinstance(value_at(value, found.path), str)


def _any_object(path: JsonPath) -> FoundSchema:
    return FoundSchema({"type": "object"}, path, is_implied=True)


def _wrapped(value: dict[str, Any], path: JsonPath) -> Iterator[FoundSchema]:
    """The schemas that a chain of wrapping keys leads to."""
    found: list[FoundSchema] = []
    for key, inner in value.items():
        names_schema = "schema" in key.lower()
        if key == "format" and inner == "json":
            found.append(_any_object((*path, key)))
        elif isinstance(inner, dict) and (names_schema or key in _WRAPPING_KEYS):
            is_defining = names_schema and bool(definitions(inner))
            if constrains(inner) or is_defining or (names_schema and not inner):
                found.append(FoundSchema(inner, (*path, key)))
            else:
                found += _wrapped(inner, (*path, key))
    yield from found or [_any_object(path)] * (value.get("type") == "json_object")


def _tools(entries: Any, path: JsonPath) -> Iterator[FoundSchema]:
    if isinstance(entries, list):
        yield from filter(None, (_tool(entry, (*path, n)) for n, entry in enumerate(entries)))


def _tool(entry: Any, path: JsonPath) -> FoundSchema | None:
    """The schema of a tool's arguments. None for what is no function, such as a web search."""
    if isinstance(entry, dict) and isinstance(entry.get("function"), dict):
        return _tool(entry["function"], (*path, "function"))
    if not (isinstance(entry, dict) and isinstance(name := entry.get("name"), str) and name):
        return None
    about = entry["description"] if isinstance(entry.get("description"), str) else ""
    for key in _PARAMETER_KEYS:
        if isinstance(schema := entry.get(key), dict) and (path or _may_be_schema(schema)):
            return FoundSchema(schema, (*path, key), name, about)
    if entry.get("type", "function") != "function":
        return None
    return FoundSchema({"type": "object", "properties": {}}, path, name, about, is_implied=True)
