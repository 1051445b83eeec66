import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.protocol import Token, plain
from tests import oracle
from tests.ambiguity import Comparisons, is_cheap
from tests.strategies import ALPHABET, grammars


def remainder(grammar, text):
    return build(Source(grammar)).start().advance(plain(text)).remaining_grammar()


def assert_same_language(grammar, text, endings):
    rest = remainder(grammar, text)
    for ending in endings:
        assert oracle.verdict(rest, ending) == oracle.verdict(grammar, text + ending), rest


def texts(alphabet, longest):
    sizes = range(longest + 1)
    return ["".join(chars) for size in sizes for chars in itertools.product(alphabet, repeat=size)]


def test_llama_cpp_reads_the_remainder_as_it_reads_the_rest_of_the_grammar():
    comparisons = Comparisons()

    @settings(max_examples=150)
    @given(grammars(), st.randoms(use_true_random=True))
    def compare(grammar, random):
        cursor, text = build(Source(grammar)).start(), ""
        for _ in range(random.randint(1, 4)):
            if onward := [char for char in ALPHABET if cursor.advance(plain(char))]:
                text += random.choice(onward)
                cursor = cursor.advance(plain(text[-1]))
        endings = [*texts(ALPHABET, 1), *random.sample(texts("ab", 3), 6)]
        cheap = [
            ending
            for ending in endings
            if comparisons.note(is_cheap(grammar, (text + ending).encode()))
        ]
        assert_same_language(grammar, text, cheap)

    compare()
    comparisons.assert_skipped_under(0.05)


@pytest.mark.parametrize(
    ("grammar", "text", "alphabet"),
    [
        ('root ::= "(" root* ")"', "(()(", "()"),
        ('root ::= "a" ("b" root | root "c")?', "aab", "abc"),
        ('root ::= "a" root "b" | "a" root "c" | "a"', "aaa", "abc"),
        ('root ::= x x x\nx ::= "a"* | "a" "b"', "aa", "ab"),
        ('root ::= "a" rest rest-1\nrest ::= "b"\nrest-1 ::= "c"', "a", "bc"),
        ('root ::= "a" ( # one\n "b" |\n "c" )+ # two\n', "a", "bc"),
        ('root ::= "a" "b"+{2} "c"{2}?', "a", "bc"),
        ('root ::= "a"\nroot ::= "a\\"\\\\\\n\\u2028" | "ab" |', "a", 'b"\\\n\u2028'),
        ('root ::= "ab"', "ab", "ab"),
    ],
)
def test_recursion_ambiguity_and_odd_sources(grammar, text, alphabet):
    assert_same_language(grammar, text, texts(alphabet, 4))


@pytest.mark.parametrize(
    ("repeat", "ends"),
    [
        ('"a"{2000}', {1997}),
        ('"a"{0,2000}', {0, 1996, 1997}),
        ('"a"{1999,}', {1996, 1997, 1998, 2100}),
        ('"a"{1,2001}', {0, 1996, 1997, 1998, 2100}),  # llama.cpp drops so large a maximum.
        ('("a"{40}){1,48}', set()),
    ],
)
def test_counts_at_the_limits_of_llama_cpp(repeat, ends):
    rest = remainder(f'root ::= {repeat} "b"', "aaa")
    assert {n for n in (0, 1996, 1997, 1998, 2100) if oracle.accepts(rest, "a" * n + "b")} == ends


def test_more_open_levels_than_llama_cpp_lets_rules_nest():
    rest = remainder('root ::= "(" root? ")"?', "(" * 300)
    assert [oracle.verdict(rest, text) for text in ("", ")", "x")] == ["match", "match", "mismatch"]


def test_nothing_read_leaves_the_source_without_its_byte_order_mark():
    assert remainder('\ufeffroot ::= "a" # note', "") == 'root ::= "a" # note'


def test_no_grammar_starts_inside_a_character():
    cursor = build(Source('root ::= "é"')).start().advance(Token(1, b"\xc3"))
    assert cursor.remaining_grammar() is None


def test_a_token_terminal_that_was_passed_still_keeps_its_token_from_matching_text(vocabularies):
    vocabulary = vocabularies("llama-spm")
    token = vocabulary.token(oracle.FIRST_BYTE_TOKEN + ord("a"))
    cursor = build(Source(f"root ::= <[{token.id}]> [ab]"), vocabulary).start().advance(token)
    assert oracle.Oracle(cursor.remaining_grammar()).mask().tolist() == cursor.mask().tolist()
