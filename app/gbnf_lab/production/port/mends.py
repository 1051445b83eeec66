"""The rewrite of one subschema for each quirk that has one. None changes its input."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.convert.documents.paths import containers
from gbnf_lab.convert.schema.reading.keywords import KEYWORDS, TYPES
from gbnf_lab.grammar.regex.ecmascript import escape_literal
from gbnf_lab.production.engines.converter.keywords import (
    ANY_TYPE,
    admits_type,
    applies,
    members_of,
    required_of,
    type_of,
    values_of,
)
from gbnf_lab.production.engines.converter.merging import constraints_of, types_of
from gbnf_lab.production.engines.faults import Fault, Schema
from gbnf_lab.production.engines.quirks import Quirk
from gbnf_lab.production.port.counts import MOST_REPEATS, count_ranges
from gbnf_lab.production.port.patterns import port_pattern
from gbnf_lab.text import quote, shorten

_MOST_COPIED = 8  # Objects and lists in a schema that is repeated for each range of a count.
_TYPE_ALIASES = {
    "int": "integer",
    "float": "number",
    "str": "string",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
    "tuple": "array",
}


class Mended(NamedTuple):
    """A subschema after a rewrite."""

    schema: Schema
    title: str
    loss: str | None = None  # If it now admits more: what became of the keyword.


Mend = Callable[[Schema, Fault], Mended | None]


def without(schema: Schema, *keywords: str | int) -> Schema:
    return {keyword: value for keyword, value in schema.items() if keyword not in keywords}


def anything() -> Schema:
    return {"type": list(ANY_TYPE)}


def as_object(admits: bool) -> Schema:
    """The schema `true` or `false`, in a form that the converters take."""
    return anything() if admits else {**anything(), "not": {}}


def remove(schema: Schema, fault: Fault) -> Mended:
    keyword = fault.steps[0]
    loss = f"is removed, since it {fault.what}"
    return Mended(without(schema, keyword), f'Remove "{keyword}"', loss)


def state_types(schema: Schema, fault: Fault) -> Mended:
    return Mended(schema | anything(), "List every type")


def rewrite_pattern(schema: Schema, fault: Fault) -> Mended | None:
    if not isinstance(schema["pattern"], str):
        return remove(schema, fault)
    pattern, loss = port_pattern(schema["pattern"])
    if pattern == schema["pattern"]:
        return None
    if pattern is None:
        return Mended(without(schema, "pattern"), 'Remove "pattern"', loss)
    return Mended(schema | {"pattern": pattern}, f"Write {shorten(pattern, 60)}", loss)


def lower_count(schema: Schema, fault: Fault) -> Mended:
    keyword = str(fault.steps[0])
    least, most = f"min{keyword[3:]}", f"max{keyword[3:]}"
    low, high = (schema[key] if is_number(schema.get(key)) else None for key in (least, most))
    if low and low > MOST_REPEATS:
        lowered = without(schema, most) | {least: MOST_REPEATS}
        loss = f'gives way to a "{least}" of {MOST_REPEATS:,}, the most that every engine takes'
        return Mended(lowered, f'Lower "{least}"', loss)
    ranges = count_ranges(int(low or 0), None if high is None else int(high))
    own = constraints_of(schema)
    is_small = sum(1 for _ in containers(own)) <= _MOST_COPIED
    if len(ranges) == 1 or not is_small or "unevaluatedItems" in own or "nullable" in own:
        return remove(schema, fault)
    # For values of its other types the branches overlap, which anyOf allows.
    branches = [
        without(own, least) | ({least: start} if start else {}) | {most: end}
        for start, end in ranges
    ]
    kept = without(schema, *without(own, "type"))
    return Mended(kept | {"anyOf": branches}, f'Split "{most}" into ranges')


def split_types(schema: Schema, fault: Fault) -> Mended | None:
    """A list of types as one branch for each, with the keywords that apply to it."""
    types, own = types_of(schema) or [], without(constraints_of(schema), "type")
    if len(types) == 1:
        return Mended(schema | {"type": types[0]}, "Write the type without a list")
    if (values := values_of(schema)) is not None:
        is_implied = all(admits_type(types, type_of(value)) for value in values)
        return Mended(without(schema, "type"), 'Remove "type"') if is_implied else None
    typed = {keyword: value for keyword, value in own.items() if not applies(keyword, [])}
    is_read = any(key in typed for key in ("properties", "items", "pattern", "maxLength"))
    if not is_read or typed != own or any(key.startswith("unevaluated") for key in own):
        return None
    branches = [
        {"type": name} | {key: value for key, value in own.items() if applies(key, [name])}
        for name in types
    ]
    return Mended(without(schema, "type", *own) | {"anyOf": branches}, "Give each type a branch")


def add_items(schema: Schema, fault: Fault) -> Mended | None:
    if schema.get("items") == []:
        return remove(schema, fault)
    if "unevaluatedItems" in schema and "items" not in schema:
        return None
    return Mended(schema | {"items": anything()}, "Give the items every type")


def replace_subschema(schema: Schema, fault: Fault) -> Mended:
    """A schema in place of `true`, `false` or another value that is not an object."""
    keyword, *inner = fault.steps
    value = schema[str(keyword)][inner[0]] if inner else schema[str(keyword)]
    if value is False:
        if keyword == "properties":
            return hide_key(schema, str(fault.steps[1]))
        if keyword == "items" and not inner:
            return _end_list(schema)
        if keyword in ("anyOf", "oneOf") and any(one is not False for one in schema[keyword]):
            branches = [branch for branch in schema[keyword] if branch is not False]
            return Mended(schema | {keyword: branches}, "Remove the branch that is false")
    written = as_object(value is not False)
    holder: Any = schema[str(keyword)].copy() if inner else written
    if inner:
        holder[inner[0]] = written
    loss = None if isinstance(value, bool) else "admits any value, since it was no schema"
    return Mended(schema | {str(keyword): holder}, "Write it as an object", loss)


def _end_list(schema: Schema) -> Mended:
    prefix = schema.get("prefixItems")
    length = len(prefix) if isinstance(prefix, list) else 0
    most = min(length, schema["maxItems"]) if is_number(schema.get("maxItems")) else length
    return Mended(without(schema, "items") | {"maxItems": most}, 'End the list with "maxItems"')


def hide_key(schema: Schema, key: str) -> Mended:
    """Moves a property to patternProperties, where it holds as before and no engine reads it."""
    properties = members_of(schema, "properties")
    pattern = f"^{escape_literal(key)}$"
    patterns = members_of(schema, "patternProperties")
    value = {"allOf": [patterns[pattern], properties[key]]} if pattern in patterns else None
    moved = {
        "properties": without(properties, key),
        "patternProperties": patterns | {pattern: value or properties[key]},
    }
    return Mended(schema | moved, f'Move {quote(shorten(key, 40))} to "patternProperties"')


def replace_literal(schema: Schema, fault: Fault) -> Mended:
    if fault.steps[0] == "properties":
        return hide_key(schema, str(fault.steps[1]))
    types = sorted(set(map(type_of, values_of(schema) or ())))
    stated = schema.get("type", types if len(types) > 1 else types[0])
    loss = "gives way to its type, since llama-cpp-python cannot write a quote in a listed value"
    return Mended(without(schema, fault.steps[0]) | {"type": stated}, "Keep only the type", loss)


def list_required(schema: Schema, fault: Fault) -> Mended | None:
    """Lists each required key, with the schema that it had as an extra one."""
    properties, extra = members_of(schema, "properties"), schema.get("additionalProperties", True)
    is_plain = "patternProperties" not in schema and "unevaluatedProperties" not in schema
    if not properties or extra is False or not is_plain:
        return None
    unlisted = (key for key in required_of(schema) if key not in properties)
    added = {key: anything() if extra is True else extra for key in unlisted}
    return Mended(schema | {"properties": properties | added}, "List the required keys")


def tidy(schema: Schema, fault: Fault) -> Mended:
    """The schema with a keyword mended or removed, where its value is of the wrong kind."""
    keyword = str(fault.steps[0])
    value = schema[keyword]
    if len(fault.steps) > 1 or keyword in ("items", "prefixItems"):
        return replace_subschema(schema, fault)
    if keyword == "type" and (meant := _types_meant(schema)):
        stated = meant if isinstance(value, list) else meant[0]
        if stated != value:
            return Mended(schema | {"type": stated}, f"Write {quote(meant[0])}")
    if isinstance(value, float) and value.is_integer() and 0 <= value < 2**31:
        return Mended(schema | {keyword: int(value)}, f"Write {int(value)}")
    mended = remove(schema, fault)
    return mended if keyword in KEYWORDS else mended._replace(loss=None)


def _types_meant(schema: Schema) -> list[str]:
    """The types that Python's names and capitals stand for, or none if one of them is not clear."""
    names = [name.lower() for name in types_of(schema) or ()]
    meant = [_TYPE_ALIASES.get(name) or name * (name in TYPES) for name in names]
    return meant if all(meant) else []


MENDS: dict[Quirk, Mend] = {
    **dict.fromkeys((Quirk.MALFORMED, Quirk.UNTIDY, Quirk.TOOL_FIELD), tidy),
    **dict.fromkeys((Quirk.BAD_REQUIRED, Quirk.FLAG_AS_BOUND, Quirk.BRACKET_IN_KEY), remove),
    **dict.fromkeys((Quirk.WIDEST_BOUNDS, Quirk.HUGE_BOUND), remove),
    **dict.fromkeys((Quirk.CIRCULAR, Quirk.TOO_DEEP), remove),
    **dict.fromkeys((Quirk.BOOLEAN, Quirk.FALSE_AFTER_TUPLE), replace_subschema),
    **dict.fromkeys((Quirk.TYPELESS, Quirk.EMPTY), state_types),
    **dict.fromkeys((Quirk.EMPTY_ITEMS, Quirk.COUNT_WITHOUT_ITEMS), add_items),
    **dict.fromkeys((Quirk.COUNT_OVER_256, Quirk.COUNT_OF_2000), lower_count),
    **dict.fromkeys((Quirk.COUNT_OVER_2000, Quirk.GROUP_OVER_2000), lower_count),
    **dict.fromkeys((Quirk.MINIMUM_OVER_2000, Quirk.COUNT_OVERFLOW), lower_count),
    Quirk.TYPE_LIST: split_types,
    Quirk.QUOTE_IN_LITERAL: replace_literal,
    Quirk.UNLISTED_REQUIRED: list_required,
}
