import json

import pytest

from gbnf_lab.convert.schema import validate
from gbnf_lab.convert.schema.validate import violations


@pytest.mark.parametrize(
    ("schema", "reply", "expected"),
    [
        ({"items": {"uniqueItems": True}}, "[[1, 1]]", "#/0 has the same item twice"),
        ({"required": ["a", "b"]}, '{"a": 1}', '# lacks the required "b"'),
        ({"minimum": 1, "exclusiveMinimum": True}, "1", '# fails "exclusiveMinimum": 1'),
        ({"pattern": r"^(.)\1$"}, '"ab"', r'# fails "pattern": "^(.)\\1$"'),
        ({"pattern": "^a$"}, r'"a\n"', '# fails "pattern": "^a$"'),
        ({"pattern": "^.$"}, r'"\r"', '# fails "pattern": "^.$"'),
        ({"format": "date"}, '"2023-02-29"', '# fails "format": "date"'),
        ({"patternProperties": {r"^\p{Lu}": {"const": 1}}}, '{"É": 2}', '#/É fails "const": 1'),
        (
            {"additionalProperties": False},
            '{"a": 1}',
            '# has a member that "additionalProperties" does not allow',
        ),
    ],
)
def test_messages(schema, reply, expected):
    assert violations(json.dumps(schema), reply) == [f"The value at {expected}."]


@pytest.mark.parametrize(
    ("schema", "reply"),
    [
        ({"multipleOf": 0.01}, "0.07"),
        ({"$ref": "other.json", "required": True, "pattern": "(", "$id": 5}, '"a"'),
        ({"pattern": "(a{99999}){99999}|b"}, '"b"'),
        ({"items": {"$schema": "http://json-schema.org/draft-04/schema#", "items": [{}]}}, "[[1]]"),
    ],
)
def test_passes(schema, reply):
    assert violations(json.dumps(schema), reply) == []


@pytest.mark.parametrize("reply", ["", '{"a":', "NaN", "[" * 9999, "1" * 9999], ids=range(5))
def test_a_reply_that_is_not_json(reply):
    assert violations("{}", reply)[0].startswith("The reply is not JSON at line 1")


SLOW = r"^(a|aa)+\1$"
DOUBLING = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 9} for n in range(20)} | {"20": {}}


@pytest.mark.parametrize(
    "schema",
    [
        {"propertyNames": {"pattern": SLOW}},
        {"patternProperties": {SLOW: {}}},
        {"$ref": "#/$defs/0", "$defs": DOUBLING},
    ],
)
def test_an_endless_check_is_cut_short(schema, monkeypatch):
    monkeypatch.setattr(validate, "_SECONDS", 0.05)
    (message,) = violations(json.dumps(schema), json.dumps({"a" * 80 + "b": 1}))
    assert "could not be checked" in message
