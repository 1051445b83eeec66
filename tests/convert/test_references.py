import pytest

from tests.convert.support import check, convert, takes, warnings

INTEGER = {"type": "integer"}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/x/a~1b%20c", "x": {"a/b c": INTEGER}},
        {"$ref": "#n", "$defs": {"a": INTEGER | {"$anchor": "n"}}},
        {"$ref": "#n", "definitions": {"a": INTEGER | {"id": "#n"}}},
        {"$id": "http://a.test/r", "$ref": "s", "$defs": {"a": INTEGER | {"$id": "s"}}},
        {"$id": "urn:x:y", "$ref": "urn:x:y#/$defs/a", "$defs": {"a": INTEGER}},
        {
            "allOf": [{"$id": "in", "$ref": "#/$defs/a", "$defs": {"a": INTEGER}}],
            "$defs": {"a": {}},
        },
        {"allOf": [{"id": "in", "$ref": "#/definitions/a"}], "definitions": {"a": INTEGER}},
        {"$dynamicRef": "#n", "$defs": {"a": INTEGER | {"$dynamicAnchor": "n"}}},
        {"$ref": "#/properties/$schema", "properties": {"$schema": INTEGER}},
    ],
)
def test_ways_to_refer(schema):
    check(schema, [1], ["a"])


def test_recursion():
    tree = {"type": "object", "additionalProperties": {"anyOf": [INTEGER, {"$ref": "#"}]}}
    check(tree, [{"a": {"b": {"c": 1}}}], [{"a": {"b": ""}}])


def test_a_branch_that_never_ends_is_dropped():
    endless = {"type": "array", "items": {"$ref": "#/$defs/endless"}, "minItems": 1}
    schema = {"anyOf": [INTEGER, {"$ref": "#/$defs/endless"}], "$defs": {"endless": endless}}
    assert "endless" not in convert(schema).gbnf


def test_keywords_beside_a_reference_follow_the_draft():
    schema = {"$ref": "#/definitions/a", "minimum": 5, "definitions": {"a": INTEGER}}
    check(schema, [5], [4])
    old = convert(schema | {"$schema": DRAFT_7})
    assert takes(old, 4)
    assert warnings(old)[0].startswith('"minimum" at #/minimum is not enforced')


def test_another_document_is_left_open_with_a_warning():
    conversion = convert({"items": {"$ref": "https://example.org/other.json#/a"}})
    assert takes(conversion, [1, "a"])
    assert "never fetched" in warnings(conversion)[0]


def test_draft_7_ignores_an_id_beside_a_reference():
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$id": "http://x.org/base/",
        "definitions": {
            "far": {"$id": "http://x.org/item", "type": "string"},
            "near": {"$id": "item", "type": "number"},
        },
        "allOf": [{"$id": "http://x.org/", "$ref": "item"}],
    }
    check(schema, [1], ["a"])
