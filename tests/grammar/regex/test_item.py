import pytest

from gbnf_lab.grammar.regex.item import gbnf_item


@pytest.mark.parametrize(
    ("pattern", "item"),
    [
        (r"^INV-(?<n>\d{4})$", '("INV-" [0-9]{4})'),
        (r"[\d-]", "[0-9-]"),
        ("ab|cd", '("ab" | "cd")'),
        ("(?=a)b.", None),
        (r"(a)\1", None),
        ("(", None),
    ],
)
def test_a_pattern_as_one_item(pattern, item):
    assert gbnf_item(pattern) == item
