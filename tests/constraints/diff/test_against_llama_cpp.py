"""Random pairs of grammars: llama.cpp confirms each text, and no short text refutes a proof."""

import itertools
import random
from collections import Counter

import pytest

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.diff.compare import compare
from gbnf_lab.constraints.judge import judge
from tests import oracle
from tests.ambiguity import is_cheap
from tests.strategies import ALPHABET, OPERATORS, TERMINALS, is_safe, write_grammar

SHORT_TEXTS = [
    "".join(characters)
    for size, alphabet in [*((size, ALPHABET + "c") for size in range(4)), (4, "ab"), (5, "ab")]
    for characters in itertools.product(alphabet, repeat=size)
]


def near_pair(rng):
    """A grammar, and the same with one terminal or operator replaced."""
    while True:
        first, parts = write_grammar(rng, recursion=0.2), rng.choice([TERMINALS, OPERATORS[8:]])
        second = first.replace(rng.choice(parts), rng.choice(parts), 1)
        if first != second and is_safe(first) and is_safe(second):
            return first, second


def check(pair, counts):
    found = compare(*map(Source, pair), most=3, work=10_000)
    matchers = [build(Source(source)) for source in pair]
    for side, texts in enumerate((found.only_first, found.only_second)):
        for text in texts:
            if all(is_cheap(source, text.encode()) for source in pair):
                verdicts = [oracle.accepts(source, text) for source in pair]
                counts["confirmed"] += 1
            else:
                verdicts = [judge(matcher, text).verdict == "match" for matcher in matchers]
                counts["too ambiguous for llama.cpp"] += 1
            assert verdicts == [side == 0, side == 1], (pair, text)
        if found.exact and not texts:
            counts["proofs"] += 1
            for text in SHORT_TEXTS:
                if judge(matchers[side], text).verdict == "match":
                    assert judge(matchers[1 - side], text).verdict == "match", (pair, text)
    counts["exact"] += found.exact


@pytest.mark.parametrize("pairs", [40, pytest.param(600, marks=pytest.mark.engines)])
def test_random_pairs(pairs):
    rng, counts = random.Random(pairs), Counter()
    for _ in range(pairs):
        check(near_pair(rng), counts)
    assert counts["too ambiguous for llama.cpp"] < counts["confirmed"] / 10
    assert counts["proofs"] > pairs / 2
    assert counts["exact"] > pairs * 0.7
