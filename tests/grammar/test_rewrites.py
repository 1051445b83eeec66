import pytest

from gbnf_lab.grammar.diagnostics import apply_edits
from gbnf_lab.grammar.edit.rewrites import allow_end_before, bound_repeats, prefix_root
from gbnf_lab.grammar.load import load
from gbnf_lab.grammar.syntax.nodes import Span
from tests.grammar.helpers import judged


def span_of(source, text):
    return Span(source.index(text), source.index(text) + len(text))


@pytest.mark.parametrize(
    ("source", "looping", "expected"),
    [
        ('root ::= [0-9]+ " "*', ["[0-9]"], 'root ::= [0-9]{1,20} " "*'),
        ('root ::= ([a-z]+ " ")*', ["[a-z]"], 'root ::= ([a-z]{1,20} " ")*'),
        ('root ::= ([a-z]+ " ")*', ["[a-z]", '" "'], 'root ::= ([a-z]+ " "){0,20}'),
        ("root ::= c*\nc ::= [^.]", ["[^.]"], "root ::= c{0,80}\nc ::= [^.]"),
        (r"root ::= ([ \t] root)?", [r"[ \t]"], r"root ::= [ \t]{0,20}"),
        ('root ::= "" | "a" root | "b" root', ['"a"'], 'root ::= ("a" | "b"){0,20}'),
        ('root ::= "a" ("," root)?', ['","'], 'root ::= ("a" ","){0,20} "a"'),
    ],
)
def test_bounds_the_innermost_shared_loop(source, looping, expected):
    fix = bound_repeats(load(source), [span_of(source, text) for text in looping])
    assert apply_edits(source, fix.edits) == expected


@pytest.mark.parametrize("source", ['root ::= "a"{1,5}', 'root ::= ("a" "b"{0,500})*'])
def test_no_bound_without_a_loop_or_past_the_limits(source):
    assert bound_repeats(load(source), [span_of(source, '"a"')]) is None


@pytest.mark.parametrize(
    ("source", "accept", "reject"),
    [
        ('root ::= "a"', [">a"], ["a"]),
        ('root ::= | "a" | # note\n  "b" # end', [">", ">a", ">b"], ["b"]),
        ('root ::= "(" root ")" | "x"', [">(x)"], ["(x)", ">(>x)"]),
    ],
)
def test_prefix_root(source, accept, reject):
    fix = prefix_root(load(source), '">"', "Start with >")
    assert judged(apply_edits(source, fix.edits), accept, reject)


def test_allow_end_before_an_item_or_the_rule_that_it_opens():
    source = 'root ::= "a" middle "c" | "z"\nmiddle ::= "b" "!"'
    for text, accept in ('"c"', "ab!"), ('"b"', "a"):
        fix = allow_end_before(load(source), span_of(source, text))
        assert judged(apply_edits(source, fix.edits), [accept, "ab!c", "z"], ["", "ab", "ac"])
    assert allow_end_before(load(source), span_of(source, '"!"')) is None
