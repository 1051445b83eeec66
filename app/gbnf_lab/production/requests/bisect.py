"""Finds the keyword or the tool that a server fails on, by asking it with more and more of them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath, pointer
from gbnf_lab.convert.schema.reading.contents import FoundSchema, find_schemas
from gbnf_lab.production.exchange import Culprit
from gbnf_lab.production.requests.apis import Body
from gbnf_lab.production.requests.body import with_member

_TABLES = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_NESTING = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_HARMLESS = {"type": "object", "properties": {"a": {"type": "string"}}}


def find_culprit(body: Body, fails: Callable[[Body], bool]) -> Culprit | None:
    """The part to blame in a body that fails, or None if it fails with harmless schemas too.

    It takes two binary searches: for the first schema that fails, and for its first keyword.
    """
    schemas = [found for found in find_schemas(body).schemas if not found.is_implied]

    def harmless_after(count: int) -> Body:
        tried = body
        for found in schemas[count:]:
            tried = with_member(tried, found.path, _HARMLESS)
        return tried

    if not (count := _fewest(len(schemas), lambda count: fails(harmless_after(count)))):
        return None
    found, rest = schemas[count - 1], harmless_after(count)
    return _in_schema(found, lambda schema: fails(with_member(rest, found.path, schema)))


def _in_schema(found: FoundSchema, fails: Callable[[Any], bool]) -> Culprit:
    keywords = list(_keywords(found.schema, ()))
    count = _fewest(len(keywords), lambda n: fails(_without(found.schema, (), set(keywords[n:]))))
    path = keywords[count - 1] if count else ()
    return Culprit(found.path + path, found.tool, pointer(path))


def _fewest(total: int, fails: Callable[[int], bool]) -> int:
    """The least count that fails, given that the total does."""
    return bisect_left(range(total), True, key=fails)


def _keywords(schema: Any, path: JsonPath) -> Iterator[JsonPath]:
    """The keywords that can go while the schema keeps its shape, and its references their aim."""
    if isinstance(schema, list):
        for index, inner in enumerate(schema):
            yield from _keywords(inner, (*path, index))
    elif isinstance(schema, dict):
        for key, inner in schema.items():
            if key in _TABLES and isinstance(inner, dict):
                for name, member in inner.items():
                    yield from _keywords(member, (*path, key, name))
            elif key in _NESTING and isinstance(inner, dict | list):
                yield from _keywords(inner, (*path, key))
            elif key != "type":
                yield (*path, key)


def _without(value: Any, path: JsonPath, removed: set[JsonPath]) -> Any:
    if isinstance(value, list):
        return [_without(item, (*path, index), removed) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    kept = (key for key in value if (*path, key) not in removed)
    return {key: _without(value[key], (*path, key), removed) for key in kept}
