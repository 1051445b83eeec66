"""Masks against `advance`, token by token, on a vocabulary made to be awkward."""

import random
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.gbnf.masks import marks, walk
from gbnf_lab.constraints.protocol import plain
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.runtime import interruptible
from tests.strategies import ALPHABET, grammars

SHORT = sorted(
    {"".join(random.Random(n).choices(ALPHABET + "c", k=1 + n % 5)).encode() for n in range(400)}
)
PARTS = [piece[start:end] for piece in SHORT[::9] for start, end in ((0, -1), (1, 9), (0, -2))]
AROUND_A_WORD = [
    b"a" * size + end for size in (62, 63, 64, 65, 130) for end in (b"", b"b", b"\xc3")
]
ODD = [b"", b"a\0b", b"\xed", b"\xed\xa0", b"\xe0\x80", b"\xc0", b"\xf4\x90", b"\xf5", b"a", b"a"]


def vocabulary_of(*pieces):
    return Vocabulary([b"<end>", *pieces], [0], [], tokenize=None)


SMALL = vocabulary_of(*SHORT, *PARTS, *ODD)
WITH_LONG_TOKENS = vocabulary_of(*SHORT, *PARTS, *ODD, *AROUND_A_WORD)


def check(source, vocabulary=WITH_LONG_TOKENS, seed=0, steps=4):
    rng, cursor = random.Random(seed), build(Source(source), vocabulary).start()
    tokens = list(map(vocabulary.token, range(vocabulary.size)))
    for _ in range(steps):
        onward = [cursor.advance(token) for token in tokens]
        assert cursor.mask().tolist() == [moved is not None for moved in onward]
        cursor = rng.choice([moved for moved in onward if moved] or [cursor])


@settings(max_examples=100)
@given(source=grammars(), seed=st.integers(0, 100))
def test_generated_grammars(source, seed):
    check(source, SMALL, seed)


@pytest.mark.parametrize(
    "body",
    [
        '"a"* "b"',
        '"a"{63} [bé]',
        '"a"{0,64} "b"',
        '"a"{140,150}',
        '("a"?){200} "b"',
        '[a ] root | "b"',
        '"a" odd | "b"\nodd ::= "a" root | "é"',
        r'. "\uD800" | [^a]+',
    ],
)
def test_long_tokens_and_parts_of_characters(body):
    check(f"root ::= {body}")


def test_a_rule_of_the_same_text_is_not_mistaken_for_another_grammars():
    for letter in "ab":
        check(f'root ::= word word+ " "\nword ::= letter{{1,2}}\nletter ::= "{letter}"')


def test_rules_that_nest_too_deeply_to_walk():
    check('root ::= "a" root "b" | "b"', vocabulary_of(b"a" * 2000, b"a" * 1999 + b"c", b"b"))
    with mock.patch.object(walk, "MAX_NEW_MOVES", 3):
        check('root ::= . root root | "b"', SMALL)


def test_masks_survive_the_loss_of_all_remembered_moves():
    with mock.patch.object(marks, "MAX_KEPT_BYTES", 0):
        check('root ::= ([ab]+ " "){1,3} "é"')


def test_threads_share_a_constraint():
    constraint = build(Source('root ::= ([ab]{1,9} " "?){1,9}'), WITH_LONG_TOKENS)

    def masks(grammar):
        cursors = (grammar.start().advance(plain("ab" * size)) for size in range(30))
        return [cursor.mask().tolist() for cursor in cursors]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(masks, [constraint] * 4))
    fresh = vocabulary_of(*WITH_LONG_TOKENS.pieces[1:])
    assert found == [masks(build(Source(constraint.grammar.source), fresh))] * 4


@pytest.mark.parametrize("calls", [0, 5, 12])
def test_an_interrupted_mask_leaves_nothing_half_done(calls):
    source, vocabulary = 'root ::= [ab] root "c" | ([^a] " "?)+', vocabulary_of(*SHORT)
    cursor = build(Source(source), vocabulary).start()
    stop = mock.Mock(side_effect=[*[None] * calls, KeyboardInterrupt])
    with pytest.raises(KeyboardInterrupt), interruptible(stop):
        cursor.mask()
    allowed = [cursor.advance(vocabulary.token(token)) for token in range(vocabulary.size)]
    assert cursor.mask().tolist() == [moved is not None for moved in allowed]
