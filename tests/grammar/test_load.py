import pytest
from hypothesis import given, settings

from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.limits import MAX_DIAGNOSTICS
from gbnf_lab.grammar.lint import lint
from gbnf_lab.grammar.load import load
from tests import oracle
from tests.grammar.helpers import Vocabulary, codes, errors
from tests.strategies import any_grammars, grammars, mutated_grammars


def chain(length, body='{next} "a"', end='"a"'):
    rules = (f"r{n} ::= {body.format(next=f'r{n + 1}')}\n" for n in range(length))
    return f"root ::= r0\n{''.join(rules)}r{length} ::= {end}\n"


def factored_chain(length):
    """Each link picks one of four rules with a common start, which llama.cpp factors out."""
    links = (
        f"r{n} ::= a{n} | b{n} | c{n} | d{n}\n"
        + "".join(f'{letter}{n} ::= r{n + 1} "{letter}"\n' for letter in "abcd")
        for n in range(length)
    )
    return f'root ::= r0\n{"".join(links)}r{length} ::= "x"\n'


def nested(depth):
    return "root ::= " + '("a" ' * depth + ")" * depth


EDGES = {
    "empty": "",
    "only a comment": "# nothing",
    "empty root": "root ::=",
    "lone carriage returns": 'root ::= a\ra ::= "x" # note\r',
    "text after NUL": 'root ::= "a"\0 )',
    "NUL in a string": 'root ::= "a\0"',
    "line break in a string": 'root ::= "a\nb ::= c"',
    "spaces in a count": 'root ::= "a" { 1 , 2 }',
    "line break in a count": 'root ::= "a"{1,\n2}',
    "comment in a nested count": 'root ::= ("a"{1, # most\n2})',
    "largest minimum": 'root ::= "a"{2000}',
    "minimum too large": 'root ::= "a"{2001}',
    "largest maximum": 'root ::= "a"{0,18446744073709551615}',
    "maximum too large": 'root ::= "a"{0,18446744073709551616}',
    "endless digits": 'root ::= "a"{' + "0" * 5000 + "1}",
    "product at the limit": 'root ::= "a"{40}{50}',
    "product over the limit": 'root ::= "a"{41}{50}',
    "new name counts in a group": 'root ::= (a){1001}\na ::= "x"',
    "known name does not": 'a ::= "x"\nroot ::= (a){1001}',
    "optional large group": 'root ::= ("a"{0,2000})?',
    "repeat of nothing": 'root ::= "a"{0}*',
    "repeat of an empty class": "root ::= []+",
    "undefined in {0}": 'root ::= "a" lost{0}',
    "undefined in {0}, before a rule": 'root ::= lost{0}\nb ::= "b"',
    "undefined in a group in {0}": "root ::= (lost){0}",
    "undefined in an overwritten rule": 'root ::= lost\nroot ::= "a"',
    "optional in an overwritten rule": 'root ::= lost?\nroot ::= "a"',
    "overwritten left recursion": 'root ::= root "a"\nroot ::= "a"',
    "overwritten empty loop": 'root ::= "a"?*\nroot ::= "a"',
    "unused left recursion": 'root ::= "a"\nb ::= b',
    "recursion in {0}": 'root ::= root{0} "a"',
    "hidden tail recursion": 'root ::= gap root | "a"\ngap ::= " "?',
    "deepest groups": nested(256),
    "groups too deep": nested(257),
    "longest chain": chain(255),
    "chain too long": chain(256),
    "longest factored chain": factored_chain(255),
    "factored chain too long": factored_chain(256),
    "most optionals": 'root ::= "a"' + "?" * 256,
    "too many optionals": 'root ::= "a"' + "?" * 257,
    "most empty copies": 'root ::= ("a" |){0,255}',
    "too many empty copies": 'root ::= ("a" |){0,256}',
    "token ids": "root ::= <[1,4-7]> !<[4294967295]>",
    "token id too large": "root ::= <[4294967296]>",
    "lone negation": 'root ::= !"a"',
}


@pytest.mark.parametrize("name", EDGES)
def test_edge_agrees_with_llama_cpp(name):
    assert (not errors(EDGES[name])) == oracle.loads(EDGES[name])


@settings(max_examples=400)
@given(any_grammars() | mutated_grammars())
def test_verdict_agrees_with_llama_cpp(source):
    found = errors(source)
    # The probe's tests cover the grammars on which llama.cpp hangs.
    # It takes a text that begins with NUL for no grammar at all.
    if "hidden-left-recursion" not in {each.code for each in found} and source[:1] != "\0":
        assert (not found) == oracle.loads(source)


@settings(max_examples=30)
@given(grammars())
def test_safe_grammars_load(source):
    assert load(source).source == source
    assert oracle.loads(source)


def test_raises_with_every_error_and_no_warning():
    with pytest.raises(GrammarError) as refusal:
        load("root ::= a_b 'x' lost [z-a]\na_b ::= a_b")
    found = [each.code for each in refusal.value.diagnostics]
    assert found == ["invalid-name", "wrong-quotes", "undefined-rule", "left-recursion"]


def test_spans_count_a_byte_order_mark():
    assert load('\ufeffroot ::= "a"').rules["root"].name_span == (1, 5)


def test_named_tokens_need_a_vocabulary_to_be_refused():
    assert codes("root ::= <nope>") == []
    assert codes("root ::= <think> !<think>", Vocabulary()) == []
    assert codes("root ::= <nope>", Vocabulary()) == ["unknown-token"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("root ::= " + "(" * 5000, {"too-deep"}),
        ('root ::= "a"' + "?" * 5000, {"too-deep"}),
        (chain(2000), {"too-deep"}),
        (chain(1500, '"a" {next}', '"a" r0'), {"never-finishes"}),
        ("root ::= " + '("a" ' * 256 + "root" + ")?{1}{1}{1}" * 256, set()),
    ],
    ids=["groups", "operators", "chain", "cycle", "both"],
)
def test_depth_never_overflows_the_stack(source, expected):
    assert set(codes(source)) == expected


def test_diagnostics_are_capped():
    assert len(lint("root ::= " + "@ " * 3000)) == MAX_DIAGNOSTICS
