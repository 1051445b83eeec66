import pytest

from tests.convert.support import check, convert, takes, warnings

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def tagged(kind, **properties):
    properties = {"kind": {"const": kind}, **properties}
    return {"type": "object", "properties": properties, "required": list(properties)}


def closed(key):
    return {"type": "object", "properties": {key: INTEGER}, "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"allOf": [{"minimum": 1}, {"maximum": 2}, INTEGER]}, [1, 2], [0, 3, 1.5]),
        ({"anyOf": [STRING, {"type": "null"}], "maxLength": 1}, ["a", None], ["ab", 1]),
        ({"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"b": 1}, 1], [{}, {"c": 1}]),
        ({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"a": 1}], [{"a": 1, "b": 1}, 1]),
        ({"oneOf": [closed("a"), closed("b")]}, [{"a": 1}, {"b": 1}], [{}]),
        ({"oneOf": [{"items": INTEGER}, {"items": STRING}]}, [[1], ["a"]], [[], [1, "a"]]),
        ({"oneOf": [{"pattern": "a"}, {"pattern": "b"}]}, ["a", "xb"], ["ab", ""]),
        ({"oneOf": [{"enum": [1, 2]}, {"enum": [2, 3]}]}, [1, 3], [2]),
        (
            {"oneOf": [tagged(n, size=INTEGER) for n in range(150)]},
            [{"kind": 149, "size": 1}],
            [{"kind": 150, "size": 1}],
        ),
        ({"not": {"type": ["string", "null"]}}, [1, True, {}], ["a", None]),
        ({"not": closed("a")}, [{"b": 1}, {"a": ""}, 1], [{}, {"a": 1}]),
        (
            {"if": tagged("a"), "then": {"required": ["x"]}, "else": {"required": ["y"]}},
            [{"kind": "a", "x": 1}, {"y": 1}],
            [{"kind": "a", "y": 1}, {"x": 1}],
        ),
    ],
)
def test_combinators(schema, valid, invalid):
    check(schema, valid, invalid)


def test_keys_follow_the_order_in_which_the_schema_merges_them():
    schema = {"allOf": [{"properties": {"b": INTEGER}}], "properties": {"a": INTEGER}}
    check(schema, [{"b": 1, "a": 1}], [{"a": 1, "b": 1}])


def test_too_many_cases_warn_and_keep_the_rest():
    choices = [{"anyOf": [{"properties": {f"{k}{n}": STRING}} for k in "ab"]} for n in range(9)]
    conversion = convert({"allOf": [*choices, {"required": ["z"]}]}, open_objects=False)
    assert warnings(conversion)[0].startswith('"anyOf" at #/allOf/')
    assert takes(conversion, {"z": 1})
    assert not takes(conversion, {})


def test_a_keyword_that_cannot_be_negated_names_the_negation_too():
    found = warnings(convert({"type": "array", "not": {"uniqueItems": True}}))
    assert [warning.split()[0] for warning in found] == ['"not"', '"uniqueItems"']


def test_what_a_negation_mentions_is_not_evaluated():
    schema = {"not": {"prefixItems": [{"const": 1}]}, "unevaluatedItems": {"type": "string"}}
    check(schema, [["a"]], [[2], [1]])


def test_negating_a_schema_whose_branches_evaluate_together_is_warned_of():
    branches = [{"properties": {key: {}}} for key in "ab"]
    conversion = convert({"not": {"anyOf": branches, "unevaluatedProperties": False}})
    assert warnings(conversion)[0].startswith('"not" at #/not is not enforced')
