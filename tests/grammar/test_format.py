import re

import pytest
from hypothesis import given, settings

from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.edit.format import format_grammar
from gbnf_lab.grammar.parsing.parser import parse
from tests import oracle
from tests.strategies import mutated_grammars

UNTIDY = """

  root::=item( ","item ) *   # list
separator  ::= "a" |
# or
"b"


item ::= (
"x" (
[0-9] {1,2}
)
    )"""
TIDY = """root      ::= item ("," item)* # list
separator ::= "a" |
  # or
  "b"

item ::= (
  "x" (
    [0-9]{1,2}
  )
)
"""


def tree(source):
    return re.sub(r"Span\(.*?\)", "", repr(parse(source).grammar.definitions))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_layout(newline):
    assert format_grammar(UNTIDY.replace("\n", newline)) == TIDY.replace("\n", newline)


def test_refuses_bad_syntax():
    with pytest.raises(GrammarError):
        format_grammar("root ::= 'a'")


def test_keeps_the_samples_and_their_comments():
    sources = [path.read_text(encoding="utf-8") for path in oracle.SAMPLES.glob("*.gbnf")]
    assert sources
    for source in sources:
        formatted = format_grammar(source)
        assert tree(formatted) == tree(source)
        assert re.findall("# .*", formatted) == re.findall("# .*", source)


@settings(max_examples=100)
@given(mutated_grammars().filter(lambda source: not parse(source).diagnostics))
def test_keeps_the_tree_and_is_idempotent(source):
    formatted = format_grammar(source)
    assert tree(formatted) == tree(source)
    assert format_grammar(formatted) == formatted
