"""Joins two schemas into one that means both, where that can be done keyword by keyword."""

from collections.abc import Callable
from typing import Any

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.convert.schema.reading.keywords import FOREIGN, KEYWORDS, is_names
from gbnf_lab.production.engines.faults import Schema

# Keywords that read one another, so that they cannot be taken from two schemas.
_FAMILIES = (
    {"items", "prefixItems", "additionalItems"},
    {"if", "then", "else"},
    {"contains", "minContains", "maxContains"},
    {"minimum", "exclusiveMinimum"},
    {"maximum", "exclusiveMaximum"},
    {"type", "nullable"},
)
# These depend on everything beside them, or in some drafts switch it off.
_SOLITARY = ("$ref", "unevaluatedProperties", "unevaluatedItems")
_CONSTRAINTS = {*KEYWORDS, *FOREIGN, "additionalItems"}


class _Conflict(Exception):
    """A sign that two schemas cannot be written as one."""


def constraints_of(schema: Schema) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword in _CONSTRAINTS}


def types_of(schema: Schema) -> list[str] | None:
    """The types that the schema states, or None."""
    stated = schema.get("type")
    return [stated] if isinstance(stated, str) else stated if is_names(stated) else None


def merged(first: Any, second: Any) -> Schema | None:
    """A schema that admits exactly what both do, or None. The first's annotations win."""
    try:
        return _merge(first, second)
    except _Conflict:
        return None


def implies(first: Any, second: Any) -> bool:
    """Whether the second plainly asks nothing that the first does not."""
    whole = merged(first, second)
    return whole is not None and constraints_of(whole) == constraints_of(merged(first, {}) or {})


def _merge(first: Any, second: Any) -> Schema:
    first, second = ({} if schema is True else schema for schema in (first, second))
    if not isinstance(first, dict) or not isinstance(second, dict):
        raise _Conflict
    ours, theirs = constraints_of(first), constraints_of(second)
    if ours and theirs and ours != theirs:
        if any(keyword in ours or keyword in theirs for keyword in _SOLITARY):
            raise _Conflict
        if not (_leaves_room(first, second) and _leaves_room(second, first)):
            raise _Conflict
        for family in _FAMILIES:
            own, other = family & ours.keys(), family & theirs.keys()
            if own and other and own != other:
                raise _Conflict
            if len(own) > 1 and other and any(ours[key] != theirs[key] for key in own):
                raise _Conflict
    result = first | {keyword: value for keyword, value in second.items() if keyword not in first}
    for keyword in ours.keys() & theirs.keys():
        if ours[keyword] is not theirs[keyword] and repr(ours[keyword]) != repr(theirs[keyword]):
            result[keyword] = _JOINS.get(keyword, _refuse)(ours[keyword], theirs[keyword])
    return result


def _leaves_room(schema: Schema, other: Schema) -> bool:
    """Whether the schema's rule for unlisted keys would cover the same keys after the merge."""
    if schema.get("additionalProperties", True) is True:
        return True
    return all(
        isinstance(other[keyword], dict)
        and isinstance(schema.get(keyword), dict)
        and other[keyword].keys() <= schema[keyword].keys()
        for keyword in ("properties", "patternProperties")
        if other.get(keyword)
    )


def _refuse(first: Any, second: Any) -> Any:
    raise _Conflict


def _properties(first: Any, second: Any) -> Schema:
    if not isinstance(first, dict) or not isinstance(second, dict):
        raise _Conflict
    shared = (key for key in first if key in second and first[key] is not second[key])
    return first | second | {key: _merge(first[key], second[key]) for key in shared}


def _required(first: Any, second: Any) -> list[str]:
    if not is_names(first) or not is_names(second):
        raise _Conflict
    return list(dict.fromkeys(first + second))


def _types(first: Any, second: Any) -> str | list[str]:
    ours, theirs = (set(types_of({"type": stated}) or ()) for stated in (first, second))
    common = ours & theirs
    if "number" not in common and all(side & {"integer", "number"} for side in (ours, theirs)):
        common.add("integer")
    if not common:
        raise _Conflict
    return sorted(common) if len(common) > 1 else common.pop()


def _strings_in_both(first: Any, second: Any) -> list[str]:
    if not is_names(first) or not is_names(second) or not (both := set(first) & set(second)):
        raise _Conflict
    return [value for value in first if value in both]


def _tighter(choose: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda *bounds: (choose if all(map(is_number, bounds)) else _refuse)(*bounds)


_JOINS: dict[str, Callable[[Any, Any], Any]] = {
    "properties": _properties,
    "required": _required,
    "type": _types,
    "enum": _strings_in_both,
    "items": _merge,
    **dict.fromkeys(("minimum", "minLength", "minItems", "minProperties"), _tighter(max)),
    **dict.fromkeys(("maximum", "maxLength", "maxItems", "maxProperties"), _tighter(min)),
}
