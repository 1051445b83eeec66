"""The keywords of drafts 4 to 2020-12, and the kind of value that each takes."""

import functools
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.text import nearest

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")


class ValueKind(NamedTuple):
    """The values that a keyword takes: in words, and as a test."""

    description: str
    fits: Callable[[Any], bool]


def is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


SCHEMA = ValueKind("a schema", is_schema)
SCHEMAS = ValueKind("a list of schemas", lambda v: isinstance(v, list) and all(map(is_schema, v)))
SCHEMA_MAP = ValueKind("an object of schemas", lambda value: isinstance(value, dict))
DEPENDENCIES = ValueKind("an object", lambda value: isinstance(value, dict))
REFERENCE = ValueKind("a URI", lambda value: isinstance(value, str))
COUNT = ValueKind("a whole number from 0", lambda v: is_number(v) and v >= 0 and v == int(v))
_NUMBER = ValueKind("a number", is_number)
_STRING = ValueKind("a string", lambda value: isinstance(value, str))

KEYWORDS = {
    "type": ValueKind("a type or a list of types", lambda v: isinstance(v, str) or is_names(v)),
    "enum": ValueKind("a list", lambda value: isinstance(value, list)),
    "const": ValueKind("any value", lambda value: True),
    "required": ValueKind("a list of keys", is_names),
    "multipleOf": ValueKind("a number above 0", lambda value: is_number(value) and value > 0),
    "uniqueItems": ValueKind("true or false", lambda value: isinstance(value, bool)),
    **dict.fromkeys(("pattern", "format"), _STRING),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _NUMBER),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), COUNT),
    **dict.fromkeys(("minProperties", "maxProperties", "minContains", "maxContains"), COUNT),
    **dict.fromkeys(("$ref", "$dynamicRef", "$recursiveRef"), REFERENCE),
    **dict.fromkeys(("not", "if", "then", "else", "items", "contains", "propertyNames"), SCHEMA),
    **dict.fromkeys(("additionalProperties", "unevaluatedProperties", "unevaluatedItems"), SCHEMA),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "prefixItems"), SCHEMAS),
    **dict.fromkeys(("properties", "patternProperties"), SCHEMA_MAP),
    **dict.fromkeys(("dependencies", "dependentRequired", "dependentSchemas"), DEPENDENCIES),
}

# These apply their schemas to the value itself, not to a part of it.
IN_PLACE = frozenset(
    {"not", "if", "then", "else", "allOf", "anyOf", "oneOf"}
    | {keyword for keyword, kind in KEYWORDS.items() if kind in (REFERENCE, DEPENDENCIES)}
)

# These constrain nothing in any validator.
ANNOTATIONS = frozenset(
    {"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"}
    | {"$defs", "definitions", "$comment", "title", "description", "default", "examples"}
    | {"deprecated", "readOnly", "writeOnly"}
)

# Constraints from draft 3, OpenAPI and content vocabularies, which an author may expect to hold.
FOREIGN = frozenset(
    {"divisibleBy", "disallow", "extends", "nullable"}
    | {"contentEncoding", "contentMediaType", "contentSchema"}
)


@functools.lru_cache(maxsize=256)
def misspelt_keyword(key: str) -> str | None:
    """The constraining keyword from which the key is only a slip away."""
    meant = nearest(key, [*KEYWORDS, *ANNOTATIONS])
    if meant is None or meant in ANNOTATIONS or key.startswith("x-"):
        return None
    written, right = key.lower(), meant.lower()
    is_close = SequenceMatcher(None, written, right).ratio() >= 0.8
    return meant if is_close or sorted(written) == sorted(right) else None


def modernize(schema: dict[str, Any]) -> dict[str, tuple[str, Any]]:
    """Each keyword by its 2020-12 name, with the name as written and the value."""
    names = {keyword: keyword for keyword in schema}
    if isinstance(schema.get("items"), list):
        names |= {"items": "prefixItems", "additionalItems": "items"}
    else:
        names.pop("additionalItems", None)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool):
            del names[exclusive]
            if schema[exclusive]:
                names[bound] = exclusive
    return {new: (old, schema[old]) for old, new in names.items() if old in schema}
