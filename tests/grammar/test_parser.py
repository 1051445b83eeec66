from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.grammar.parsing.parser import parse
from gbnf_lab.grammar.syntax.nodes import walk
from tests.strategies import FRAGMENTS


def test_nodes_know_their_text():
    source = r'root ::= ("a\n" | [^b-d\]])+ . !<[1,3-4]> x{2,} # note'
    (rule,) = parse(source).grammar.definitions
    repeat, _, token, counted = rule.alternatives[0].items
    literal, members = (choice.items[0] for choice in repeat.item.alternatives)
    assert source[slice(*repeat.span)] == r'("a\n" | [^b-d\]])+'
    assert source[rule.span.end :] == " # note"
    assert literal.codes == (97, 10)
    assert (members.negated, members.ranges) == (True, ((98, 100), (93, 93)))
    assert (token.negated, token.ranges) == (True, ((1, 1), (3, 4)))
    assert (counted.minimum, counted.maximum) == (2, None)


def test_reads_on_past_mistakes():
    source = 'root ::= a b c\na ::= "open\nb = (\'x\'\nc ::= "fine"\n'
    grammar, problems = parse(source)
    assert list(grammar.rules) == ["root", "a", "b", "c"]
    assert [(each.code, locate(source, each.span.start)) for each in problems] == [
        ("unclosed-terminal", (2, 7)),
        ("wrong-operator", (3, 3)),
        ("unbalanced-group", (3, 5)),
        ("wrong-quotes", (3, 6)),
    ]


def test_a_string_over_lines_is_not_blamed_for_another_mistake():
    assert [each.code for each in parse('root ::= "a\nb" ;').diagnostics] == ["stray-separator"]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.sampled_from("“`$@~%ε\u200b\ufeff"), max_size=25).map(
        "".join
    )
)
def test_any_text_gives_spans_inside_it(text):
    source = "root ::= " + text
    grammar, problems = parse(source)
    nodes = [node for rule in grammar.definitions for node in walk(rule)]
    assert all(0 <= each.span.start <= each.span.end <= len(source) for each in nodes + problems)
