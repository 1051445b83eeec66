"""Misspelt keywords, and documents that hold their constraint in an unusual place."""

import json

import pytest

from gbnf_lab.grammar.diagnostics import GrammarError, Severity, apply_edits
from tests import oracle
from tests.convert.support import convert, warnings

CHAT = {"messages": [{"role": "user", "content": "hi"}]}
API = {"openapi": "3.0.0", "info": {}, "paths": {}}


def refusal(value):
    with pytest.raises(GrammarError) as raised:
        convert(json.dumps(value))
    return raised.value.diagnostics[0]


def fixed(value, diagnostic):
    assert not diagnostic.fix.sure
    return apply_edits(json.dumps(value), diagnostic.fix.edits)


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "object", "propertes": {"a": {"type": "string"}}}, '{"a": "x"}', '{"a": 1}'),
        ({"type": "string", "max_length": 1}, '"x"', '"xy"'),
        ({"items": {"tpye": "integer"}, "type": "array"}, "[1]", '["x"]'),
    ],
)
def test_a_misspelt_keyword_is_a_warning_whose_fix_restores_the_constraint(schema, valid, invalid):
    (found,) = convert(json.dumps(schema)).diagnostics
    assert (found.severity, found.code) == (Severity.WARNING, "not-enforced")
    gbnf = convert(fixed(schema, found)).gbnf
    assert oracle.accepts(gbnf, valid)
    assert not oracle.accepts(gbnf, invalid)


@pytest.mark.parametrize("extra", [{"info": {}}, {"note": "x"}, {"x-format": "a"}, {"types": "a"}])
def test_other_unknown_keys_are_no_warning(extra):
    assert warnings(convert({"type": "string", **extra})) == []


def test_a_grammar_under_extra_body_is_moved_to_the_top():
    request = CHAT | {"extra_body": {"grammar": 'root ::= "a"'}}
    found = refusal(request)
    assert '"grammar" under "extra_body"' in found.message
    assert json.loads(fixed(request, found)) == CHAT | request["extra_body"]


@pytest.mark.parametrize("rest", [CHAT, {}])
def test_a_constraint_in_a_text_is_named_and_a_schema_is_read(rest):
    assert ".regex file" in refusal(rest | {"extra_body": {"guided_regex": "a+"}}).message
    gbnf = convert(rest | {"extra_body": {"guided_json": {"type": "integer"}}}).gbnf
    assert oracle.accepts(gbnf, "1")
    assert not oracle.accepts(gbnf, "true")


def test_gemini_declarations_become_tools():
    parameters = {"type": "OBJECT", "properties": {"type": {"type": "STRING"}}}
    tools = [{"functionDeclarations": [{"name": "f", "parameters": parameters}]}]
    for value in (tools, tools[0], {"contents": [], "tools": tools}):
        found = refusal(value)
        assert "Gemini" in found.message
        gbnf = convert(fixed(value, found)).gbnf
        assert oracle.accepts(gbnf, '{"name": "f", "arguments": {"type": "x"}}')
        assert not oracle.accepts(gbnf, '{"name": "f", "arguments": {"type": 1}}')


def test_an_openapi_document_is_named_and_one_schema_can_be_picked():
    assert "OpenAPI document with no named schemas" in refusal(API).message
    one = API | {"components": {"schemas": {"Age": {"type": "integer"}}}}
    assert [found.code for found in convert(one).diagnostics] == ["openapi"]
    two = API | {"components": {"schemas": {"Age": {"type": "integer"}, "No": {"type": "null"}}}}
    found = refusal(two)
    assert 'OpenAPI document with several schemas ("Age", "No")' in found.message
    picked = convert(fixed(two, found))
    assert picked.diagnostics == ()
    assert oracle.accepts(picked.gbnf, "1")
    assert not oracle.accepts(picked.gbnf, "null")
