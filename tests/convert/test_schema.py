"""What a user sees of a conversion: the text, the diagnostics and the refusals."""

import json
import re
from pathlib import Path

import pytest

from gbnf_lab.convert.limits import MAX_KEYS, MAX_SCHEMA_LENGTH
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.lint import lint
from tests import oracle
from tests.convert.support import convert, warnings

ORDER = {
    "$defs": {"LineItem": {"properties": {"sku": {"type": "string", "pattern": "^[A-Z]{3}$"}}}},
    "type": "object",
    "properties": {
        "customerName": {"enum": ["Ada", "Alan"]},
        "express": {"type": "boolean"},
        "items": {"type": "array", "items": {"$ref": "#/$defs/LineItem"}, "minItems": 1},
        "gift_wrapped": {"type": "boolean"},
    },
    "required": ["customerName", "items"],
}


def test_the_grammar_reads_like_the_schema():
    assert convert(ORDER, compact=True).gbnf.splitlines() == [
        "root ::= (",
        '  "{"',
        r'  "\"customerName\":" customer-name ","',
        r'  ("\"express\":" boolean ",")?',
        r'  "\"items\":" items',
        r'  (",\"gift_wrapped\":" boolean)?',
        '  "}"',
        ")",
        r'customer-name ::= "\"Ada\"" | "\"Alan\""',
        'items ::= "[" line-item ("," line-item)* "]"',
        'line-item ::= "{" line-item-from-sku? "}"',
        r'line-item-from-sku ::= "\"sku\":" sku',
        r'sku ::= "\"" [A-Z]{3} "\""',
        "",
        'boolean ::= "true" | "false"',
    ]


def test_awkward_keys_get_distinct_rule_names():
    keys = ["root", "string", "ws", "a_b", "a-b", "aB", "名前", "", "1", "x" * 300]
    properties = {key: {"type": "string", "maxLength": n} for n, key in enumerate(keys, 1)}
    gbnf = convert({"properties": properties | {"plain": {"type": "string"}}}).gbnf
    assert lint(gbnf) == []
    assert oracle.accepts(gbnf, '{"root":"1","aB":"123456"}')
    assert not oracle.accepts(gbnf, '{"a-b":"123456"}')


@pytest.mark.parametrize(
    ("inner", "keyword"),
    [
        ({"uniqueItems": True}, "uniqueItems"),
        ({"format": "color"}, "format"),
        ({"type": "integer", "format": "int32"}, "format"),
        ({"pattern": r"(a)\1"}, "pattern"),
        ({"pattern": "("}, "pattern"),
        ({"patternProperties": {"(": {}}}, "patternProperties"),
        ({"required": True}, "required"),
        ({"minLength": "3"}, "minLength"),
        ({"nullable": True}, "nullable"),
    ],
)
@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_warning_names_the_keyword_and_points_at_it(inner, keyword, dress):
    source = dress(json.dumps({"properties": {"a/b": {"allOf": [inner]}}}, indent=2))
    (found,) = convert(source).diagnostics
    assert found.message.startswith(f'"{keyword}" at #/properties/a~1b/allOf/0/{keyword} is not')
    assert source[found.span.start : found.span.end] == f'"{keyword}"'


def test_notes_come_once_each():
    inner = {"description": "x", "maxLen": "3"}
    conversion = convert({"properties": {"a": inner, "b": inner}})
    described, unknown = (found.message for found in conversion.diagnostics)
    assert warnings(conversion) == []
    assert "neither constrain the reply nor reach the model" in described
    assert 'Did you mean "maxLength"?' in unknown


def test_user_text_in_messages_is_inert():
    conversion = convert({"properties": {"\x1b[2J\ud800": {"format": "\x1b"}}})
    assert warnings(conversion)[0].isprintable()
    assert "\x1b" not in conversion.gbnf


def chain(length):
    links = {str(n): {"$ref": f"#/$defs/{n + 1}"} for n in range(length)}
    return json.dumps({"$ref": "#/$defs/0", "$defs": links | {str(length): {}}})


REFUSALS = [
    ("", "json", ""),
    ('{"type": "string" "enum": []}', "json", '"'),
    ('{"minimum": NaN}', "json", "N"),
    ('{"minimum": 1e99999999}', "json", "1"),
    ("[" * 5000, "json", "["),
    ("[]", "not-a-schema", "["),
    ('{"type": "strng"}', "schema", '"type"'),
    ('{"$ref": "#/nowhere"}', "schema", '"$ref"'),
    ('{"$ref": "#/title/0/x", "title": "t"}', "schema", '"$ref"'),
    ('{"anyOf": [{"$ref": "#"}]}', "schema", '"$ref"'),
    ("false", "unsatisfiable", "f"),
    ('{"type": "integer", "minimum": 0.2, "maximum": 0.8}', "unsatisfiable", "{"),
    ('{"type": "array", "minItems": 1, "items": {"$ref": "#"}}', "unsatisfiable", "{"),
    (json.dumps({"const": " " * MAX_SCHEMA_LENGTH}), "limit", "{"),
    (json.dumps({"required": [str(n) for n in range(MAX_KEYS + 1)]}), "limit", "{"),
    (chain(100), "limit", '"52"'),
]


@pytest.mark.parametrize(("source", "code", "place"), REFUSALS, ids=range(len(REFUSALS)))
def test_refusals_are_located(source, code, place):
    with pytest.raises(GrammarError) as raised:
        convert(source)
    (found,) = raised.value.diagnostics
    assert (found.code, source[found.span.start : found.span.end]) == (code, place)


def test_the_manual_shows_what_the_converter_writes():
    manual = (Path(__file__).parents[2] / "docs" / "schemas.md").read_text(encoding="utf-8")
    schema, gbnf = re.findall(r"```(?:json|gbnf)\n(.*?)```", manual, re.DOTALL)
    assert convert(schema).gbnf == gbnf
