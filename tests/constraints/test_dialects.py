"""Schemas as people keep them: wrapped, as tools, spread over files, or not schemas at all."""

import json

import pytest

from gbnf_lab.constraints.dialects import (
    Dialect,
    Source,
    build,
    diagnose,
    is_schema_file,
    mend,
    read_source,
    schemas_of,
    to_gbnf,
    unenforced,
)
from gbnf_lab.constraints.judge import judge

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TAGS = {"properties": {"tags": {"items": {"enum": ["a", "b"]}, "uniqueItems": True}}}
FORMAT = {"type": "json_schema", "json_schema": {"name": "c", "strict": True, "schema": CITY}}


def source_of(value):
    return Source(value if isinstance(value, str) else json.dumps(value, indent=1), Dialect.JSON)


def verdicts(source, *values):
    return [judge(build(source), json.dumps(value), source=source).verdict for value in values]


@pytest.mark.parametrize(
    "wrapped",
    [
        FORMAT,
        FORMAT["json_schema"],
        {"response_format": FORMAT},
        {"name": "weather", "description": "Get it", "parameters": CITY},
        {"type": "function", "function": {"name": "weather", "parameters": CITY}},
        {"name": "weather", "title": "W", "inputSchema": CITY, "outputSchema": TAGS},
        {"$schema": "http://json-schema.org/draft-07/schema#", "definitions": {"P": CITY}},
        {"openapi": "3.1.0", "components": {"schemas": {"P": CITY}}},
        {"messages": [], "response_format": FORMAT},
        {"messages": [], "response_format": {"type": "json_object", "schema": CITY}},
        {"messages": [], "format": CITY},
        {"prompt": "x", "json_schema": CITY},
        {"input": "x", "text": {"format": {"type": "json_schema", "name": "c", "schema": CITY}}},
        repr(FORMAT),
        "type: object\nproperties:\n  city: {type: string}\nrequired: [city]\n",
    ],
)
def test_whatever_holds_one_schema_means_that_schema(wrapped):
    source = source_of(wrapped)
    assert verdicts(source, {"city": "Oslo"}, 42, {}) == ["match", "mismatch", "mismatch"]


def tool_lists():
    def tools(key, **more):
        pairs = ("get_weather", CITY), ("city", TAGS)
        return [*({"name": name, key: one, **more} for name, one in pairs), {"name": "ping"}]

    chat = [{"type": "function", "function": tool} for tool in tools("parameters")]
    mcp = {"tools": tools("inputSchema")}
    responses = [*tools("parameters", type="function"), {"type": "web_search"}]
    envelope = {"jsonrpc": "2.0", "id": 1, "result": mcp}
    return [chat, responses, tools("input_schema"), mcp, envelope, {"messages": [], "tools": chat}]


@pytest.mark.parametrize("tools", tool_lists())
def test_tools_become_one_grammar_of_calls(tools):
    source = source_of(tools)
    assert to_gbnf(source).gbnf.startswith("root ::= get-weather | city | ping\n")
    calls = [("get_weather", {"city": "x"}), ("ping", {}), ("ping", {"city": "x"})]
    calls.append(("city", {"tags": ["a", "a"]}))
    found = verdicts(source, *({"name": name, "arguments": given} for name, given in calls))
    assert found == ["match", "match", "mismatch", "invalid"]
    (warning,) = unenforced(source)
    assert (warning.tool, warning.pointer) == ("city", "#/properties/tags/uniqueItems")
    assert source.text[slice(*warning.span)] == '"uniqueItems"'


def test_each_broken_tool_is_named():
    broken = [{"name": name, "parameters": {"$ref": "#/x"}} for name in "ab"]
    assert [one.tool for one in diagnose(source_of(broken))] == ["a", "b"]


@pytest.mark.parametrize(
    ("value", "seems", "taken"),
    [
        ({"lamp": {"colour": "amber", "timer": None}}, "example value", None),
        ({"total": 1, "items": [{"sku": "a"}], "type": "order", "format": "pdf"}, "example", None),
        ({"title": "Dune", "description": "Sand"}, "example value", None),
        ([{"name": "Ada"}], "example value", None),
        (CITY["properties"], "list of properties", {"city": "x"}),
        ({"propertes": CITY["properties"]}, 'Did you mean "properties"', {"city": "x"}),
        ({"$defs": {"A": CITY, "B": {"items": {"$ref": "#/$defs/A"}}}}, "only definitions", []),
    ],
)
def test_other_json_is_an_error_with_a_guess(value, seems, taken):
    source = source_of(value)
    (error,) = diagnose(source)
    assert (error.code, seems in error.message) == ("not-a-schema", True)
    assert mend(source) == (source, [])
    guessed, _ = mend(source, unsafe=True)
    assert verdicts(guessed, value if taken is None else taken, 42) == ["match", "mismatch"]


def test_a_misspelt_keyword_is_respelled_only_as_a_guess():
    source = source_of({"type": "object", "propertes": {"a": {"type": "string", "maxLenght": 1}}})
    assert mend(source) == (source, [])
    guessed, titles = mend(source, unsafe=True)
    assert titles == ['Write "properties"', 'Write "maxLength"']
    assert verdicts(guessed, {"a": "x"}, {"a": "xy"}) == ["match", "mismatch"]


@pytest.mark.parametrize("spell", [json.dumps, repr])
@pytest.mark.parametrize("at_root", [{}, {"$defs": {"Other": {}}}])
def test_definitions_are_moved_to_the_root(spell, at_root):
    items = {"$ref": "#/$defs/Stop", "$defs": {"Stop": {"type": "string"}}}
    source = source_of(spell({"schema": {**at_root, "type": "array", "items": items}}))
    assert '"Stop" is defined at #/items/$defs' in diagnose(source)[0].message
    assert verdicts(mend(source)[0], ["a"], [1]) == ["match", "mismatch"]


def test_references_reach_the_files_beside_a_schema(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/address.json").write_text('{"$ref": "zip.yaml#/$defs/Zip"}')
    zips = tmp_path / "parts/zip.yaml"
    zips.write_text("$defs:\n  Zip: {$ref: '#/$defs/N'}\n  N: {type: integer, format: int32}\n")
    (main := tmp_path / "main.json").write_text('{"items": {"$ref": "parts/address.json"}}')
    source = read_source(main)
    assert verdicts(source, [1], ["a"]) == ["match", "mismatch"]
    assert str(tmp_path) not in repr(source)
    (warning,) = unenforced(source)
    assert "parts/zip.yaml#/$defs/N/format" in warning.message
    assert (warning.pointer, source.text[slice(*warning.span)]) == ("#/items/$ref", '"$ref"')
    assert verdicts(source_of(schemas_of(source).schemas[0].schema), ["a"]) == ["mismatch"]
    zips.write_text("$defs: {Zip: {type: string}}\n")
    assert verdicts(read_source(main), [1], ["a"]) == ["mismatch", "match"]


def test_a_neighbour_that_is_no_schema_is_not_kept(tmp_path):
    (tmp_path / "keys.json").write_text('{"token": "secret"}')
    (main := tmp_path / "main.json").write_text('{"items": {"$ref": "keys.json"}}')
    assert read_source(main).neighbours == ()
    assert "names no readable schema file" in unenforced(read_source(main))[0].message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("description: d\ntype: string\n", True),
        ("- name: ping\n  parameters: {type: object}\n", True),
        ("name: n\ndescription: d\nprompt: Hi\ndialect: json\ngrammar: '{}'\n", False),
        ("description: d\n", False),
        ("{}", False),
        ("prompt: [", False),
    ],
)
def test_a_yaml_schema_is_told_from_a_preset(tmp_path, text, expected):
    (path := tmp_path / "file.yaml").write_text(text)
    assert is_schema_file(path) is expected
