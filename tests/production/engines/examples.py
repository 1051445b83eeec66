"""A schema for each row of the table, with a text that shows the effect where there is one."""

from typing import Any, NamedTuple

from gbnf_lab.production.engines.quirks import Quirk


class Example(NamedTuple):
    schema: Any
    invalid: str | None = None  # An engine that ignores the keyword admits this.
    valid: str | None = None  # One that narrows or reorders cannot write this.


STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def record(**properties):
    return {"type": "object", "properties": properties}


def whole(**properties):
    return record(**properties) | {"required": list(properties)}


def pattern(text):
    return STRING | {"pattern": text}


def defined(schema, **definitions):
    return schema | {"$defs": definitions}


def to(name):
    return {"$ref": f"#/$defs/{name}"}


def chain(length):
    links = {f"D{n}": whole(a=to(f"D{n + 1}")) for n in range(length)}
    return defined(whole(a=to("D0")), **links, **{f"D{length}": STRING})


def many_keys(count):
    """A short schema with a long grammar, since each rule's name holds the outer key."""
    return whole(**{"outer" * 20: record(**{f"k{n}": INTEGER for n in range(count)})})


EXAMPLES = {
    Quirk.MALFORMED: Example({"type": "text"}),
    Quirk.UNTIDY: Example(STRING | {"maxLength": 5.0}),
    Quirk.BAD_REQUIRED: Example(record(a=STRING) | {"required": True}),
    Quirk.BOOLEAN: Example(record(a=True)),
    Quirk.FALSE_AFTER_TUPLE: Example({"type": "array", "prefixItems": [STRING], "items": False}),
    Quirk.TYPELESS: Example(whole(a={"description": "Anything"}), valid='{"a":1}'),
    Quirk.EMPTY: Example(whole(a={}), valid='{"a":1}'),
    Quirk.KEYWORD: Example(INTEGER | {"multipleOf": 5}, "7"),
    Quirk.SHADOWED: Example(pattern("^a+$") | {"maxLength": 2}, '"aaa"'),
    Quirk.NEEDS_TYPE: Example(whole(a={"required": ["b"]}), '{"a":{}}'),
    Quirk.TYPE_LIST: Example({"type": ["string", "null"], "maxLength": 2}, '"aaa"'),
    Quirk.QUOTE_IN_LITERAL: Example({"enum": ['5"']}, valid=r'"5\""'),
    Quirk.ESCAPE_IN_LITERAL: Example({"enum": ["a\nb"]}, valid=r'"a\nb"'),
    Quirk.UNION_SIBLINGS: Example({"maxLength": 2, "anyOf": [STRING, INTEGER]}, '"aaa"'),
    Quirk.UNION_KEYS: Example(
        record(b=INTEGER) | {"anyOf": [whole(a=INTEGER)]}, valid='{"a":1,"b":2}'
    ),
    Quirk.OVERLAP: Example({"oneOf": [INTEGER, {"type": "number"}]}, "1"),
    Quirk.ALL_OF_PARTS: Example({"allOf": [whole(a=INTEGER), {"minProperties": 2}]}, '{"a":1}'),
    Quirk.ALL_OF_OPTIONAL: Example({"allOf": [record(a=INTEGER)]}, valid="{}"),
    Quirk.ALL_OF_SCALAR: Example({"allOf": [INTEGER]}, "{}"),
    Quirk.ALL_OF_ENUM: Example({"allOf": [{"enum": ["a"]}]}, "{}", '"a"'),
    Quirk.ENDLESS_ALL_OF: Example(defined(whole(a=to("A")), A=record(b={"allOf": [to("A")]}))),
    Quirk.KEY_ORDER: Example(
        record(a=INTEGER, b=INTEGER) | {"required": ["b"]}, valid='{"a":1,"b":2}'
    ),
    Quirk.UNLISTED_REQUIRED: Example(record(a=INTEGER) | {"required": ["b"]}, "{}"),
    Quirk.PATTERN_KEYS: Example(
        record(a=INTEGER) | {"patternProperties": {"^b": INTEGER}}, valid='{"b":1}'
    ),
    Quirk.BRACKET_IN_KEY: Example(whole(**{"a[]": INTEGER}) | {"additionalProperties": STRING}),
    Quirk.EXTRA_AS_LISTED: Example(
        record(a=INTEGER) | {"additionalProperties": STRING}, '{"a":"b"}'
    ),
    Quirk.EXTRA_AS_OBJECT: Example(
        whole(a=INTEGER) | {"additionalProperties": True}, valid='{"a":1,"b":2}'
    ),
    Quirk.EMPTY_ITEMS: Example({"type": "array", "items": {}}),
    Quirk.COUNT_WITHOUT_ITEMS: Example({"type": "array", "maxItems": 1}, "[1,2]"),
    Quirk.TUPLE: Example({"type": "array", "prefixItems": [INTEGER]}, valid="[]"),
    Quirk.COUNT_OVER_256: Example(STRING | {"maxLength": 257}),
    Quirk.COUNT_OF_2000: Example(STRING | {"minLength": 2000}),
    Quirk.COUNT_OVER_2000: Example(STRING | {"maxLength": 2001}, f'"{"a" * 2002}"'),
    Quirk.GROUP_OVER_2000: Example({"type": "array", "items": INTEGER, "maxItems": 2000}),
    Quirk.MINIMUM_OVER_2000: Example(STRING | {"minLength": 2001}),
    Quirk.COUNT_OVERFLOW: Example(STRING | {"maxLength": 2**53 - 1}),
    Quirk.NUMBER_BOUND: Example({"type": "number", "minimum": 0}, "-1"),
    Quirk.INTEGER_BOUND: Example(INTEGER | {"minimum": 1, "maximum": 5}, "6", "5"),
    Quirk.FRACTIONAL_BOUND: Example(INTEGER | {"minimum": 0.5}, "0"),
    Quirk.LONE_BOUND: Example(INTEGER | {"minimum": 100}, "10"),
    Quirk.FLAG_AS_BOUND: Example(INTEGER | {"exclusiveMinimum": True}),
    Quirk.WIDEST_BOUNDS: Example(INTEGER | {"minimum": -(2**63), "maximum": 2**63 - 1}),
    Quirk.HUGE_BOUND: Example(INTEGER | {"minimum": 0, "maximum": 2**64 - 1}, valid="25"),
    Quirk.FORMAT: Example(STRING | {"format": "email"}, '"nobody"'),
    Quirk.MONTH_LENGTH: Example(STRING | {"format": "date"}, '"2024-02-31"'),
    Quirk.UNANCHORED: Example(pattern("[A-F]"), '"z"'),
    Quirk.INNER_ANCHOR: Example(pattern("^(a$|^b)$"), '"a$"'),
    Quirk.UNKNOWN_ESCAPE: Example(pattern(r"^\d$"), '"z"'),
    Quirk.ESCAPED_DASH: Example(pattern(r"^[a\-z]$"), '"b"', '"-"'),
    Quirk.ESCAPED_DOT: Example(pattern(r"^a\.b$"), '"axb"', '"a.b"'),
    Quirk.PLAIN_GROUP: Example(pattern("^(?:a|b)c$"), '"c"', '"bc"'),
    Quirk.LOOKAROUND: Example(pattern("^(?!a)[a-z]$"), '"a"'),
    Quirk.NAMED_GROUP: Example(pattern("^(?<first>a)b$"), '"b"'),
    Quirk.BARE_CHOICE: Example(pattern("^a|b$"), valid='"a"'),
    Quirk.LAZY_REPEAT: Example(pattern("^a+?$"), '""'),
    Quirk.REPEATED_ESCAPE: Example(pattern(r"^ab\+?$"), '""'),
    Quirk.REPEATED_WIDE: Example(pattern("^é+$"), valid='"éé"'),
    Quirk.EMPTY_LOOP: Example(pattern("^(a|)*$")),
    Quirk.OPTIONAL_LOOP: Example(pattern("^(a*b?)+$"), '"c"', '"aba"'),
    Quirk.LITERAL_BRACE: Example(pattern("^a{b}$"), '"z"'),
    Quirk.STRAY_BRACKET: Example(pattern("^a]$"), '"z"'),
    Quirk.NOTHING_TO_REPEAT: Example(pattern("^*a$")),
    Quirk.UNBALANCED: Example(pattern("^(a$")),
    Quirk.RAW_CHARACTER: Example(pattern("^a.$"), '"a""'),
    Quirk.BAD_REFERENCE: Example(record(a={"$ref": "#"})),
    Quirk.UNUSED_BAD_REFERENCE: Example(defined(record(a=STRING), A=to("Missing"))),
    # No converter fetches it, and no such host can exist.
    Quirk.WEB_REFERENCE: Example(whole(a={"$ref": "https://schemas.invalid/a"}), '{"a":{}}'),
    Quirk.REFERENCE_INTO_LIST: Example(
        whole(a={"anyOf": [INTEGER]}, b={"$ref": "#/properties/a/anyOf/0"})
    ),
    Quirk.HIDDEN_REFERENCE: Example(defined(to("A"), A=whole(b=to("B")), B=STRING), '{"b":{}}'),
    Quirk.RECURSIVE_NAME: Example(defined(whole(a=to("a_b")), a_b=record(c=to("a_b")))),
    Quirk.NAME_TAKEN: Example(
        defined(whole(a=to("x_y"), b=to("x-y")), x_y={"enum": [1]}, **{"x-y": {"enum": [2]}}),
        '{"a":1,"b":1}',
    ),
    Quirk.CIRCULAR: Example(defined(whole(a=to("A")), A={"anyOf": [to("A"), STRING]})),
    Quirk.TOO_DEEP: Example(chain(70)),
    Quirk.LARGE_GRAMMAR: Example(many_keys(70)),
}
# These are rows about tools. Each has the parameters of every tool in a list.
TOOL_EXAMPLES = {
    Quirk.TOOL_FIELD: [record(a=STRING | {"required": True})],
    Quirk.NAME_IN_OTHER_TOOL: [defined(whole(a=to("A")), A={"enum": [n]}) for n in (111, 222)],
}
