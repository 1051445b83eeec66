"""What the engines do with allOf: they pool the parts' properties, and require them all."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.production.engines.converter.keywords import (
    binding,
    failed_by,
    members_of,
    required_of,
    values_of,
)
from gbnf_lab.production.engines.converter.references import follow
from gbnf_lab.production.engines.converter.unions import written_types
from gbnf_lab.production.engines.faults import Schema, Site, listed
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk

_MOST_HOPS = 16


class AllOfPart(NamedTuple):
    """One subschema whose properties an engine pools for allOf."""

    site: Site
    is_optional: bool  # It is a branch of an anyOf, whose properties all become optional.


def read_parts(site: Site, root: Schema) -> list[AllOfPart]:
    parts: list[AllOfPart] = []
    for index, part in enumerate(site.schema["allOf"]):
        path = (*site.path, "allOf", index)
        if not isinstance(part, dict):
            if site.engine in (Engine.LLAMA_CPP, Engine.PYTHON):
                site.hits(Quirk.BOOLEAN, "allOf", index, detail="no object")
        elif isinstance(part.get("anyOf"), list):
            site.hits(Quirk.ALL_OF_PARTS, "allOf", detail='"anyOf"')
            for number, branch in enumerate(part["anyOf"]):
                found = _followed(site, root, branch, (*path, "anyOf", number))
                parts += (AllOfPart(one, is_optional=True) for one in found)
        else:
            parts += (AllOfPart(one, False) for one in _followed(site, root, part, path))
    return parts


def _followed(site: Site, root: Schema, part: Any, path: JsonPath) -> Iterator[Site]:
    for _ in range(1 if site.engine is Engine.PYTHON else _MOST_HOPS):
        if not isinstance(part, dict) or "$ref" not in part:
            break
        if not (found := follow(root, part["$ref"])):
            site.at(part, path).hits(Quirk.BAD_REFERENCE, "$ref")
            return
        if beside := binding(part, ["object"], ["$ref"]):
            site.hits(Quirk.ALL_OF_PARTS, "allOf", detail=listed(beside))
        part, path = found
    if isinstance(part, dict):
        yield site.at(part, path)


def common_values(site: Site, parts: list[AllOfPart]) -> list[Any]:
    """The values that are written if every part is an enum, or else none."""
    enums = [part.site.schema.get("enum") for part in parts]
    if len(parts) != len(site.schema["allOf"]) or not all(isinstance(e, list) for e in enums):
        return []
    if site.hits(Quirk.ALL_OF_ENUM, "allOf"):
        return []
    shared = set.intersection(*(set(map(repr, enum or ())) for enum in enums))
    values = [value for value in enums[0] or () if repr(value) in shared]
    if lost := [key for part in parts for key in failed_by(values, part.site.schema)]:
        site.hits(Quirk.ALL_OF_PARTS, "allOf", detail=listed(lost))
    return values


def lone_scalar(parts: list[AllOfPart]) -> Site | None:
    """The part that the vendored converter writes by itself, where none has properties."""
    if any(members_of(part.site.schema, "properties") for part in parts):
        return None
    scalars = [
        part.site
        for part in parts
        if not part.is_optional
        and "enum" not in part.site.schema
        and part.site.schema.get("type") != "object"
        and (len(written_types(part.site.schema)) < 3 or "oneOf" in part.site.schema)
    ]
    numbers = [one for one in scalars if one.schema.get("type") in ("integer", "number")]
    return scalars[0] if len(scalars) == 1 or (scalars and numbers == scalars) else None


def check_pooling(site: Site, parts: list[AllOfPart]) -> None:
    schemas = [part.site.schema for part in parts if not part.is_optional]
    keys = [key for part in parts for key in members_of(part.site.schema, "properties")]
    if any("object" not in written_types(one) or values_of(one) for one in schemas) and not keys:
        if not site.hits(Quirk.ALL_OF_SCALAR, "allOf"):
            site.hits(Quirk.ALL_OF_PARTS, "allOf", detail="the parts' types")
        return
    written = {key for one in schemas for key in members_of(one, "properties")}
    required = {key for one in (site.schema, *schemas) for key in required_of(one)}
    lost = [] if required <= written else ["required"]
    for one in schemas:
        read = ["properties", "required"]
        if set(keys) <= members_of(one, "properties").keys():
            read += ["additionalProperties", "patternProperties"]
        lost += binding(one, ["object"], read)
    if lost:
        site.hits(Quirk.ALL_OF_PARTS, "allOf", detail=listed(lost))
    elif len(keys) > len(set(keys)):
        site.hits(Quirk.ALL_OF_PARTS, "allOf", detail="joining a key that two parts list")
    if optional := [key for key in keys if key in written and key not in required]:
        site.hits(Quirk.ALL_OF_OPTIONAL, "allOf", detail=listed(optional))
