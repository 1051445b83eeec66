"""Which of the keywords that an engine skips would have made a difference."""

import operator
from collections.abc import Callable, Collection
from typing import Any

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.convert.limits import AUTOMATON_STEPS, Budget, TooComplex
from gbnf_lab.convert.regex.scanner import Scanner
from gbnf_lab.convert.schema.meaning.formats import FORMATS
from gbnf_lab.convert.schema.reading.keywords import KEYWORDS, is_names
from gbnf_lab.production.engines.converter.bounds import BOUNDS
from gbnf_lab.production.engines.converter.merging import constraints_of, implies, types_of
from gbnf_lab.production.engines.converter.patterns import pattern_meaning
from gbnf_lab.production.engines.faults import Schema

ANY_TYPE = ("object", "array", "string", "number", "boolean", "null")
_BY_TYPE = {
    "string": ("pattern", "format", "minLength", "maxLength"),
    "number": (*BOUNDS, "multipleOf"),
    "array": (
        *("items", "prefixItems", "additionalItems", "unevaluatedItems", "uniqueItems"),
        *("minItems", "maxItems", "contains", "minContains", "maxContains"),
    ),
    "object": (
        *("properties", "required", "additionalProperties", "patternProperties"),
        *("unevaluatedProperties", "propertyNames", "minProperties", "maxProperties"),
        *("dependencies", "dependentRequired", "dependentSchemas"),
    ),
}
_TYPE_OF_KEYWORD = {keyword: name for name, keywords in _BY_TYPE.items() for keyword in keywords}
# These are reported with the keyword that they serve.
_SERVING = ("then", "else", "minContains", "maxContains")
_TYPE_NAMES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer"}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
    "minLength": lambda value, bound: len(value) >= bound,
    "maxLength": lambda value, bound: len(value) <= bound,
}


def type_of(value: Any) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    return _TYPE_NAMES.get(type(value), "null")


def admits_type(stated: Collection[str], name: str) -> bool:
    return name in stated or (name == "integer" and "number" in stated)


def applies(keyword: str, types: Collection[str]) -> bool:
    """Whether the keyword says anything about values of these types."""
    wanted = _TYPE_OF_KEYWORD.get(keyword)
    return wanted is None or any(admits_type([wanted], name) for name in types)


def values_of(schema: Schema) -> list[Any] | None:
    """The values that the schema's enum or const lists, or None."""
    if "const" in schema:
        return [schema["const"]]
    return schema["enum"] if isinstance(schema.get("enum"), list) else None


def members_of(schema: Schema, keyword: str) -> Schema:
    return schema[keyword] if isinstance(schema.get(keyword), dict) else {}


def required_of(schema: Schema) -> list[str]:
    return schema["required"] if is_names(schema.get("required")) else []


def is_closed(schema: Schema) -> bool:
    """Whether the engines write only the keys that the schema lists."""
    return schema.get("additionalProperties", "properties" not in schema) is False


def binding(schema: Schema, types: Collection[str], read: Collection[str] = ()) -> list[str]:
    """The keywords, but for those that are read, that some value of these types could fail."""
    return [
        keyword
        for keyword, argument in schema.items()
        if keyword in KEYWORDS
        and keyword not in read
        and keyword not in _SERVING
        and applies(keyword, types)
        and not _always_holds(keyword, argument, schema, types)
    ]


def _always_holds(keyword: str, argument: Any, schema: Schema, types: Collection[str]) -> bool:
    match keyword:
        case "type":
            return all(admits_type(types_of(schema) or ANY_TYPE, name) for name in types)
        case "format":
            return not isinstance(argument, str) or argument not in FORMATS
        case "if":
            return "then" not in schema and "else" not in schema
        case "const" | "not" | "contains":
            return False
        case "multipleOf":
            return argument == 1 and "number" not in types
        case "uniqueItems":
            return not argument or schema.get("maxItems") in (0, 1)
        case "exclusiveMinimum" | "exclusiveMaximum":
            return argument is False
        case "minLength" | "minItems":
            return not argument
        case "minProperties":
            return not is_number(argument) or argument <= len(required_of(schema))
    return argument is True or argument in ({}, [], "")


def holds_for_keys(keyword: str, schema: Schema) -> bool:
    """Whether a keyword holds for every object that the engines write for this schema."""
    argument, keys = schema[keyword], members_of(schema, "properties")
    if keyword == "propertyNames" and isinstance(argument, dict):
        rules = binding(argument, ["string"])
        return not rules or (is_closed(schema) and all(_all_fit(keys, k, argument) for k in rules))
    if keyword == "patternProperties":
        return is_closed(schema) and all(
            _matches(pattern, [key]) == [False] or implies(keys[key], wanted)
            for pattern, wanted in members_of(schema, keyword).items()
            for key in keys
        )
    if keyword == "maxProperties":
        return is_closed(schema) and is_number(argument) and argument >= len(keys)
    is_covered = is_closed(schema) or "additionalProperties" in schema
    return keyword == "unevaluatedProperties" and is_covered


def holds_for_lengths(keyword: str, schema: Schema, span: tuple[int, int | None]) -> bool:
    """Whether a keyword holds for all strings from the shortest length to the longest."""
    if not keyword.endswith("Length") or not is_number(schema[keyword]):
        return False
    shortest, longest = span
    if keyword == "minLength":
        return bool(shortest >= schema[keyword])
    return longest is not None and longest <= schema[keyword]


def failed_by(values: Collection[Any], schema: Schema, read: Collection[str] = ()) -> list[str]:
    """The keywords that one of the values may fail."""
    keywords = binding(constraints_of(schema), set(map(type_of, values)), read)
    return [keyword for keyword in keywords if not _all_fit(values, keyword, schema)]


def _all_fit(values: Collection[Any], keyword: str, schema: Schema) -> bool:
    argument = schema[keyword]
    concerned = [value for value in values if applies(keyword, [type_of(value)])]
    if keyword in _COMPARISONS and is_number(argument):
        return all(_COMPARISONS[keyword](value, argument) for value in concerned)
    if keyword in ("enum", "const"):
        return set(map(repr, concerned)) <= set(map(repr, values_of({keyword: argument}) or ()))
    if keyword in ("pattern", "format") and isinstance(argument, str):
        pattern = argument if keyword == "pattern" else f"^({FORMATS[argument]})$"
        return _matches(pattern, concerned) == [True] * len(concerned)
    return False


def _matches(pattern: str, texts: Collection[str]) -> list[bool] | None:
    """Whether each text matches, or None if that cannot be told."""
    if (meaning := pattern_meaning(pattern)) is None:
        return None
    try:
        return list(map(Scanner(meaning, Budget(AUTOMATON_STEPS)).matches, texts))
    except TooComplex:
        return None
