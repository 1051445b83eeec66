import pytest

from gbnf_lab.grammar.edit.complete import completions
from gbnf_lab.grammar.parsing.parser import parse

RULES = 'root ::= item items\nitem ::= "i" other\nother ::= "o"\n'


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("it", ["items", "item"]),
        ("more ::= it", ["item", "items"]),
        ('more ::= ("🐢" o', ["other"]),
        ("more ::= ", ["item", "other", "more", "root", "items"]),
        ("more ::= zz", []),
        ('more ::= "it', []),
        ("more ::= [i", []),
        ("# it", []),
    ],
)
def test_offers(typed, names):
    source = RULES + typed
    found = completions(parse(source).grammar, len(source))
    assert [one.name for one in found] == names
    assert all(one.name.startswith(source[slice(*one.span)]) for one in found)
    assert all(one.is_defined == (one.name != "items") for one in found)
