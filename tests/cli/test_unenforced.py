"""Commands show what a grammar leaves unenforced."""

import pytest

UNIQUE = '{"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": true}'


@pytest.mark.parametrize("command", [["convert"], ["sample"], ["match", "--text", "[1]"]])
def test_the_warning_is_shown(lab, file, command):
    result = lab(*command, file("unique.json", UNIQUE))
    assert (result.status, '"uniqueItems" at #/uniqueItems' in result.err) == (0, True)


def test_match_says_when_only_the_schema_refuses(lab, file):
    result = lab("match", file("unique.json", UNIQUE), "--text", "[1,1]", "--json")
    assert (result.status, result.json["verdict"]) == (1, "invalid")
    assert result.json["violations"] == ["The value at # has the same item twice."]
