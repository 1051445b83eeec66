import pytest

from tests.convert.support import check

INTEGER, STRING = {"type": "integer"}, {"type": "string"}


@pytest.mark.parametrize(
    ("keywords", "valid", "invalid"),
    [
        ({"items": INTEGER, "minItems": 1, "maxItems": 2}, [[1], [1, 2]], [[], [1, 2, 3], ["a"]]),
        ({"prefixItems": [INTEGER, STRING]}, [[], [1], [1, "a", None]], [["a"], [1, 2]]),
        ({"prefixItems": [INTEGER], "items": False}, [[1]], [[1, 1]]),
        ({"items": [INTEGER], "additionalItems": STRING, "minItems": 2}, [[1, "a"]], [[1], [1, 1]]),
        ({"items": INTEGER, "additionalItems": False}, [[1, 2]], [["a"]]),
        ({"prefixItems": [INTEGER] * 300}, [[1] * 299], [[1] * 299 + ["a"]]),
        ({"contains": STRING}, [[1, "a", 2]], [[], [1]]),
        (
            {"contains": STRING, "minContains": 2, "maxContains": 2},
            [["a", 1, ""]],
            [[""], [""] * 3],
        ),
        ({"allOf": [{"prefixItems": [INTEGER]}], "unevaluatedItems": False}, [[1]], [[1, 1]]),
        ({"uniqueItems": True, "maxItems": 1}, [[1]], [[1, 1]]),
        ({"items": STRING | {"maxLength": 2000}, "maxItems": 2500}, [["a"] * 3], [[1]]),
        ({"const": [1, {"a": None}]}, [[1, {"a": None}]], [[1, {}], [1, {"a": None, "b": 1}]]),
    ],
)
def test_constraints(keywords, valid, invalid):
    check({"type": "array", **keywords}, valid, invalid)
