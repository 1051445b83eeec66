import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.gbnf import states
from gbnf_lab.constraints.judge import judge
from gbnf_lab.constraints.protocol import Token, plain
from gbnf_lab.errors import CheckError
from gbnf_lab.grammar.analysis.sample import samples
from tests import oracle
from tests.ambiguity import Comparisons, is_cheap
from tests.strategies import grammars

LONGEST_TEXT = 30
CARD = """root ::= "{" name "," age "}"
name ::= "name:" word
age  ::= "age:" [0-9]{1,3}
word ::= [a-zé]+ | "?"
"""


def constraint(source):
    return build(Source(source))


def mutate(text, rng):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(["", "a", "b", "é", text[:2]]) + text[at + rng.randint(0, 2) :]


def test_verdicts_completions_and_trees_agree_with_llama_cpp():
    comparisons = Comparisons()

    def affordable(source, text):
        return comparisons.note(len(text) <= LONGEST_TEXT and is_cheap(source, text.encode()))

    @settings(max_examples=150)
    @given(source=grammars(), seed=st.integers(0, 100))
    def compare(source, seed):
        grammar, rng = constraint(source), random.Random(seed)
        try:
            texts = samples(grammar.grammar, 3, seed)
        except CheckError:
            texts = []
        for text in texts:
            assert not affordable(source, text) or oracle.accepts(source, text)
            tree = grammar.derive(text).tree
            assert (tree.rule, tree.start, tree.end) == ("root", 0, len(text))
        for text in [mutate(text[:7], rng) for text in [*texts, *texts, "ab"]]:
            judgement = judge(grammar, text)
            assert not affordable(source, text) or judgement.verdict == oracle.verdict(source, text)
            if judgement.completion is not None and affordable(source, text + judgement.completion):
                assert oracle.accepts(source, text + judgement.completion)

    compare()
    comparisons.assert_skipped_under(0.05)


def test_a_mismatch_has_its_offset_expected_set_and_rule_path():
    judgement = judge(constraint(CARD), "{name:éé,age:x}")
    assert (judgement.verdict, judgement.offset, judgement.found) == ("mismatch", 13, '"x"')
    [terminal] = judgement.expected
    assert CARD[slice(*terminal.span)] == terminal.label == "[0-9]"
    assert terminal.path == ("root", "age")


def test_a_rule_path_keeps_tail_calls():
    paths = {terminal.path for terminal in judge(constraint(CARD), "{name:").expected}
    assert paths == {("root", "name", "word")}


def test_the_shortest_completion():
    assert judge(constraint(CARD), "{na").completion == "me:a,age:0}"
    assert judge(constraint('root ::= "la" root'), "la").completion is None


def test_a_refusal_names_the_character_inside_the_token():
    refusal = constraint(CARD).start().refusal(Token(7, "{name:éñ".encode()))
    assert (refusal.offset, refusal.found) == (7, '"ñ"')


def test_matched_spans_leave_out_alternatives_that_the_token_rules_out():
    source = 'root ::= ("true" | "try") "!"'
    matched = constraint(source).start().matched(plain("try!"))
    assert [source[slice(*terminal.span)] for terminal in matched] == ['"try"', '"!"']


def test_forced_text_stops_at_the_first_choice():
    assert constraint(CARD).start().forced() == b"{name:"


def test_the_parse_tree():
    derivation = constraint(CARD).derive("{name:ab,age:7}")
    name, age = derivation.tree.children
    assert [(t.rule, t.start, t.end) for t in (name, *name.children, age)] == [
        ("name", 1, 8),
        ("word", 6, 8),
        ("age", 9, 14),
    ]
    taken = {CARD[slice(*span)] for span in derivation.alternatives}
    assert "[a-zé]+" in taken
    assert '"?"' not in taken


def test_ambiguous_nesting_stays_small():
    grammar = constraint('root ::= "(" root ")" | "(" root "]" | "x"')
    text = "(" * 200 + "x" + ")]" * 100
    assert judge(grammar, text).verdict == "match"
    assert len(grammar.states._interned) < 10 * len(text)


def test_a_long_text_revisits_its_states():
    grammar = constraint((oracle.SAMPLES / "json.gbnf").read_text())
    text = json.dumps({"rows": [{"id": n, "name": f"né {n}"} for n in range(30_000)]})
    assert len(text) > 1_000_000
    assert judge(grammar, text).verdict == "match"
    assert len(grammar.states._interned) < 500


def test_right_recursion_keeps_no_frames():
    grammar = constraint("root ::= [0-9] root | [0-9]")
    assert judge(grammar, "7" * 10_000).verdict == "match"
    assert len(grammar.states._interned) < 10


def test_deep_nesting_needs_no_recursion_and_bounded_tables(monkeypatch):
    monkeypatch.setattr(states, "MAX_KEPT_FRAMES", 5_000)
    grammar = constraint('root ::= "[" root? "]"')
    assert judge(grammar, "[" * 5_000).completion == "]" * 5_000
    assert len(grammar.states._interned) < 5_000


@pytest.mark.parametrize(
    ("source", "text", "verdict"),
    [
        ('root ::= "z"{1,2500}', "z" * 2501, "match"),
        ('root ::= "z"{1,2000}', "z" * 2001, "mismatch"),
        ('root ::= x{1500} "!"\nx ::= y\ny ::= "a" |', "aa!", "match"),
        ('root ::= "a" []', "a", "match"),
        ('root ::= "a" [z-a]', "a", "incomplete"),
        ('root ::= word "s!"\nword ::= [a-z]+', "cats!", "match"),
    ],
)
def test_quirks(source, text, verdict):
    assert judge(constraint(source), text).verdict == verdict


def test_left_recursion_that_llama_cpp_misses_is_an_error_not_a_hang():
    grammar = constraint('root ::= "go" a\na ::= gap a "x" | "y"\ngap ::= inner\ninner ::= " " |')
    with pytest.raises(CheckError, match="reach itself"):
        judge(grammar, "goy")


def test_nested_counts_keep_only_the_readings_that_matter():
    source = 'root ::= (word " "?){1,200}\nword ::= [a-z]{1,30}'
    state = states.follow(constraint(source).states.start, b"a" * 500)
    assert len(state.frames) <= 2
    verdicts = [judge(constraint(source), "a" * size).verdict for size in (6000, 6001)]
    assert verdicts == ["match", "mismatch"]
