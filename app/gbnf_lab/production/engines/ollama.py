"""What Ollama adds to llama.cpp's converter: a buffer of fixed size, and its own view of tools."""

import json
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.schema.reading.keywords import is_names
from gbnf_lab.production.engines.converter.rulebook import byte_length
from gbnf_lab.production.engines.faults import Site
from gbnf_lab.production.engines.quirks import Quirk

_SMALLEST_BUFFER = 32 * 1024
LARGEST_BUFFER = 1024 * 1024
BUFFER_PER_BYTE = 4  # Of the schema, as it is sent.


def sent_size(schema: Any) -> int:
    return byte_length(json.dumps(schema, ensure_ascii=False, separators=(",", ":")))


def check_buffer(site: Site, grammar_size: int) -> None:
    if grammar_size < _SMALLEST_BUFFER:
        return
    if grammar_size >= min(BUFFER_PER_BYTE * sent_size(site.schema), LARGEST_BUFFER):
        site.hits(Quirk.LARGE_GRAMMAR, detail=f"{grammar_size // 1000:,} kB")


def check_tool(site: Site) -> None:
    """Ollama writes no grammar for a tool. It reads some keywords into fields of fixed types."""
    _require(site, "type", isinstance(site.schema.get("type"), str), "one type")
    pending = [site, *_members(site)]
    for one in pending:
        schema = one.schema
        _require(one, "required", is_names(schema.get("required")), "a list of keys")
        _require(one, "properties", isinstance(schema.get("properties"), dict), "an object")
        if one is not site:
            is_typed = isinstance(schema.get("type"), str) or is_names(schema.get("type"))
            _require(one, "type", is_typed, "a type or a list of types")
            _require(one, "description", isinstance(schema.get("description"), str), "a string")
            for keyword in ("enum", "anyOf"):
                _require(one, keyword, isinstance(schema.get(keyword), list), "a list")
            pending += _members(one, with_branches=True)


def _require(site: Site, keyword: str, fits: bool, kind: str) -> None:
    if not fits and site.schema.get(keyword) is not None:
        site.hits(Quirk.TOOL_FIELD, keyword, detail=kind)


def _members(site: Site, *, with_branches: bool = False) -> list[Site]:
    properties, branches = site.schema.get("properties"), site.schema.get("anyOf")
    inside: list[tuple[JsonPath, Any]] = []
    if isinstance(properties, dict):
        inside += ((("properties", key), value) for key, value in properties.items())
    if with_branches and isinstance(branches, list):
        inside += ((("anyOf", index), value) for index, value in enumerate(branches))
    for steps, value in inside:
        if value is not None and not isinstance(value, dict):
            site.hits(Quirk.TOOL_FIELD, *steps, detail="an object")
    return [site.at(value, site.path + steps) for steps, value in inside if isinstance(value, dict)]
