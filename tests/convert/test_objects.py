import json

import pytest

from gbnf_lab.convert.limits import MAX_KEYS
from tests import oracle
from tests.convert.support import check, convert, takes, warnings

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
ABC = {"properties": dict.fromkeys("abc", INTEGER)}


def having(*key_sets):
    return [dict.fromkeys(keys, 1) for keys in key_sets]


def optional_keys(count):
    return {"type": "object", "properties": {f"some_long_key_{n}": INTEGER for n in range(count)}}


@pytest.mark.parametrize(
    ("keywords", "valid", "invalid"),
    [
        (ABC, having("", "a", "bc", "ac", "abcx", "xa"), [{"a": ""}, {"c": 1, "a": ""}]),
        (ABC | {"required": ["b"]}, having("b", "ab", "abc", "xby"), having("", "ac")),
        (ABC | {"required": ["z"]}, having("az"), having("a")),
        (ABC | {"additionalProperties": STRING}, [{"a": 1, "ab": ""}], [{"a": ""}, {"x": 1}]),
        (ABC | {"additionalProperties": False}, having("a"), having("x", "ax")),
        (ABC | {"patternProperties": {"^a": {"minimum": 2}}}, [{"a": 2}], [{"a": 1}, {"ax": 1}]),
        (
            {"patternProperties": {"^a": INTEGER, "b$": {"minimum": 2}}},
            [{"ab": 2, "a": 1, "b": ""}],
            [{"ab": 1}, {"ab": ""}],
        ),
        (ABC | {"propertyNames": {"enum": ["a", "x"]}}, having("ax"), having("b", "y")),
        (ABC | {"minProperties": 1, "maxProperties": 2}, having("a", "x", "ax"), having("", "abx")),
        (ABC | {"dependencies": {"c": ["a"]}}, having("", "a", "ac"), having("c", "bc")),
        (ABC | {"dependentSchemas": {"a": {"required": ["b"]}}}, having("ab", "c"), having("a")),
        ({"allOf": [ABC], "unevaluatedProperties": False}, having("ab"), having("ax")),
        ({"properties": {"a": False}}, having("", "b"), having("a")),
        ({"properties": {'"\n': INTEGER, "": STRING}}, [{'"\n': 1, "": ""}], [{'"\n': ""}]),
    ],
)
def test_constraints(keywords, valid, invalid):
    check({"type": "object", **keywords}, valid, invalid)


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (ABC, having("", "ac"), [*having("ax", "x", "ca"), 1]),
        (ABC | {"additionalProperties": True}, having("ax"), []),
        ({"patternProperties": {"^x": INTEGER}}, having("x"), having("y")),
        ({"type": "object"}, having("xy"), [[]]),
        ({"allOf": [ABC, {"properties": {"d": INTEGER}}]}, having("ad"), having("ax")),
        ({"properties": {"a": INTEGER}, "minProperties": 2, "required": ["a"]}, having("ax"), []),
    ],
)
def test_objects_are_closed_unless_the_schema_opens_them(schema, valid, invalid):
    check(schema, valid, invalid, open_objects=False)


def test_a_named_key_cannot_return_as_an_additional_one():
    gbnf = convert(ABC | {"additionalProperties": True}).gbnf
    assert not oracle.accepts(gbnf, '{"a":1,"a":""}')
    assert not oracle.accepts(gbnf, r'{"\u0061":""}')


def test_a_minimum_that_rests_on_unnamed_keys_warns():
    assert '"minProperties"' in warnings(convert({"type": "object", "minProperties": 2}))[0]


def test_size_is_linear_in_optional_keys():
    small, large = (len(convert(optional_keys(count)).gbnf) for count in (100, 1000))
    assert large < 13 * small


@pytest.mark.parametrize("count", [64, 128, MAX_KEYS])
def test_long_runs_of_optional_keys_load(count):
    conversion = convert(optional_keys(count), open_objects=True)
    assert oracle.loads(conversion.gbnf)
    if count < MAX_KEYS:
        assert takes(conversion, {"some_long_key_1": 1, f"some_long_key_{count - 1}": 1})


def test_whitespace():
    schema = {"properties": {"a": {"items": ABC}}}
    value = {"a": [{"a": 1, "b": 2}, {}]}
    compact = json.dumps(value, separators=(",", ":"))
    spaced = [json.dumps(value, indent=indent) for indent in (None, 2, "\t")]
    gbnf = convert(schema).gbnf
    assert all(oracle.accepts(gbnf, text) for text in [compact, *spaced])
    assert {oracle.verdict(gbnf, "{" + gap) for gap in ("  ", "\n\n", "\n" + " " * 65)} == {
        "mismatch"
    }
    gbnf = convert(schema, compact=True).gbnf
    assert [text for text in [compact, *spaced] if oracle.accepts(gbnf, text)] == [compact]
