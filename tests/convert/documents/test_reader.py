"""One value in every notation: what is read, where it stands, and how it is edited."""

import copy

import pytest

from gbnf_lab.convert.documents.edits import remove_member, render, set_value
from gbnf_lab.convert.documents.paths import containers, value_at
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.grammar.diagnostics import GrammarError, apply_edits

VALUE = {"é😀": {"enum": ["no", -1.5, None], "x": {}}, "any": [{"a": True, "b": "// y"}], "n": 7}
TEXTS = [
    '{"é😀": {"enum": ["no", -1.5, null], "x": {}}, "any": [{"a": true, "b": "// y"}], "n": 7}',
    '// "top\n{\n  "é😀": {"enum": ["no", -1.5, null,], /* } */ "x": {}},\n'
    '  "any": [{"a": true, "b": "// y"}],\n  "n": 7, // last\n}\n',
    f"\n  {VALUE!r}\n",
    "# top\n---\né😀:\n  enum:\n  - no\n  - -1.5\n  - null\n  x: {}\n\n"
    "any:\n  - a: true # why\n    b: >-\n      // y\n\nn: 7\n",
]
DRESSES = [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")]
MEMBERS = [(*path, key) for path, one in containers(VALUE) if isinstance(one, dict) for key in one]


@pytest.fixture(params=[(text, dress) for text in TEXTS for dress in DRESSES])
def document(request):
    text, dress = request.param
    return read_document(dress(text))


def edited(document, edit):
    return read_document(apply_edits(document.text, [edit])).value


def test_the_value_and_its_places(document):
    assert document.value == VALUE
    assert document.text[slice(*document.value_span(("é😀", "enum", 1)))] == "-1.5"
    assert document.text[slice(*document.key_span(("any", 0, "b", "gone")))].strip("'\"") == "b"
    assert read_document(render(document, VALUE)).value == VALUE


def test_every_member_can_be_replaced_removed_and_joined(document):
    for *owner, key in MEMBERS:
        for name in (key, "new key"):
            expected = copy.deepcopy(VALUE)
            value_at(expected, owner)[name] = {"k": [False]}
            assert edited(document, set_value(document, (*owner, name), {"k": [False]})) == expected
        expected = copy.deepcopy(VALUE)
        del value_at(expected, owner)[key]
        assert edited(document, remove_member(document, (*owner, key))) == expected


def test_yaml_merges_and_keeps_lookalikes_as_strings():
    text = "a: &base {x: 007, y: 2024-01-01}\nb:\n  <<: *base\n  y: on\n"
    assert read_document(text).value["b"] == {"x": "007", "y": "on"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1 "b": 2}', "not usable JSON"),
        ("[,]", "not usable JSON"),
        ("{'a': open('x')}", "This is code"),
        ("{'a': 1", "not usable Python"),
        ("a: [1\nb: 2", "not usable YAML"),
        ("a: &a [*a]", "nest"),
        ("a: " + "[" * 50_000, "nest"),
        (BOMB, "alias"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_names_its_cause(text, cause):
    with pytest.raises(GrammarError, match=cause):
        read_document(text)
