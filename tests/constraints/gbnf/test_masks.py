"""Our masks against llama.cpp's, along random walks."""

import functools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.gbnf import states
from tests import oracle
from tests.ambiguity import Comparisons, is_cheap
from tests.strategies import grammars

STRING = r'[^"\\\x00-\x1F]'
OWN = {
    "choice": 'root ::= "happy" | "sad" | "angry" | "sadder"',
    "string": rf'root ::= "\"" ({STRING} | "\\" ["\\n])* "\"" ("," root)?',
    "bounded": r'root ::= "\"" char{3,9} "\"" root?' + f'\nchar ::= {STRING} | "\\\\" [nt]',
    "long-bound": r'root ::= [^\n]{1,200} "\n"',
    "long-minimum": r'root ::= [^\n]{40,} "\n"',
    "identifier": 'root ::= [a-zA-Z_] ([a-z] | [A-Z] | [0-9] | "_")* ("(" root ")" | " " root)?',
    "keywords": 'root ::= ("select" | "set" | [a-z]+) (" " root)?',
    "numbers": 'root ::= [1-9] [0-9]{0,4} ("." [0-9]{2})? (", " root)?',
    "marker": 'root ::= .* "VERDICT=" [01]',
    "scripts": 'root ::= ([а-яё ]{1,6} | [一-龥]+ "。" | [🐀-🐿]){1,8}',
    "not-accent": "root ::= [^é-ü]+",
    "pairs": "root ::= ([a-z ] [a-z ])* [a-m]",
    "ambiguous": 'root ::= ([a-z]+ " "?){1,6} "."',
    "counted-twice": 'root ::= ([a-z]{2,3} " "?){2,4} "."',
    "tokens": 'root ::= <[1]> !<[1,400-900]>{0,5} [a-z ]* <[400-900]> "x"',
    "any-token": 'root ::= ("a" | !<[1]>)* <[1]>',
}


@functools.cache
def whole_utf8(vocabulary):
    return np.array([p.decode(errors="ignore").encode() == p for p in vocabulary.pieces])


def walk(source, vocabulary, path, seed, steps, longest=None):
    """Whether the walk was made in full.

    Ambiguity costs llama.cpp exponential time, which `longest` bounds for a token.
    """
    rng = random.Random(seed)
    judge, cursor = oracle.Oracle(source, path), build(Source(source), vocabulary).start()
    whole, text = whole_utf8(vocabulary), b""
    short = np.fromiter(map(len, vocabulary.pieces), int) <= (longest or 1000)
    short[list(vocabulary.ends)] = True
    for _ in range(steps):
        if longest and not is_cheap(source, text, longest):
            return False
        ours, theirs = cursor.mask(), np.zeros_like(short)
        theirs[short] = judge.allows(np.flatnonzero(short))
        if text.decode(errors="ignore").encode() != text:
            theirs[list(vocabulary.ends)] = ours[list(vocabulary.ends)]  # See the last test.
        differing = np.flatnonzero((ours != theirs) & whole & short)
        assert not differing.size, (text, [vocabulary.pieces[t] for t in differing[:5]])
        # For the other tokens the exact language decides, and `advance` is its plain statement.
        for token in rng.choices(np.flatnonzero(~whole | ~short).tolist(), k=40):
            assert ours[token] == (cursor.advance(vocabulary.token(token)) is not None)
        options = [t for t in np.flatnonzero(ours & theirs).tolist() if t not in vocabulary.ends]
        if not options:
            break
        # Among three, the shortest: punctuation is rare in a vocabulary, and moves grammars on.
        token = min(rng.choices(options, k=3), key=lambda t: len(vocabulary.pieces[t]))
        judge.accept(token)
        cursor = cursor.advance(vocabulary.token(token))
        text += vocabulary.pieces[token]
    return True


@pytest.fixture(params=["sentencepiece", "byte-bpe"], scope="module")
def tokens(request, vocabularies, model):
    if request.param == "byte-bpe":
        return model.tokenizer, model.info.path
    return vocabularies("llama-spm"), oracle.vocabulary_path("llama-spm")


@pytest.mark.parametrize("name", OWN)
def test_own_grammars(tokens, name):
    walk(OWN[name], *tokens, seed=1, steps=12)


@pytest.mark.parametrize("name", ["json", "c", "chess", "japanese", "arithmetic"])
def test_llama_cpp_samples(tokens, name):
    walk((oracle.SAMPLES / f"{name}.gbnf").read_text(), *tokens, seed=2, steps=15)


def test_generated_grammars(tokens):
    walks = Comparisons()

    @settings(max_examples=40)
    @given(source=grammars(), seed=st.integers(0, 100))
    def compare(source, seed):
        walks.note(walk(source, *tokens, seed=seed, steps=5, longest=4))

    compare()
    walks.assert_skipped_under(0.1)


@pytest.mark.parametrize("name", ["string", "bounded", "scripts"])
def test_large_vocabulary(vocabularies, name):
    walk(OWN[name], vocabularies("llama-bpe"), oracle.vocabulary_path("llama-bpe"), 3, 6)


def test_masks_survive_a_cache_flush(tokens, monkeypatch):
    monkeypatch.setattr(states, "MAX_KEPT_FRAMES", 40)
    walk(OWN["bounded"], *tokens, seed=4, steps=8)


def test_a_named_token_is_never_read_as_text(model):
    source = 'root ::= [^\\n]* <|im_start|> "!"'
    walk(source, model.tokenizer, model.info.path, 5, 3)
    start = build(Source(source), model.tokenizer).start()
    after = start.advance(model.tokenizer.token(1))
    assert [terminal.label for terminal in after.expected()] == ['"!"']


@pytest.mark.parametrize(
    ("source", "byte", "ours"),
    [('root ::= [^"]', 0xF5, False), ("root ::= [^é]", 0xC3, True)],
)
def test_documented_differences_on_partial_characters(vocabularies, source, byte, ours):
    token = oracle.FIRST_BYTE_TOKEN + byte
    assert build(Source(source), vocabularies("llama-spm")).start().mask()[token] == ours
    assert oracle.Oracle(source).mask()[token] != ours


def test_unlike_llama_cpp_a_reply_cannot_end_inside_a_character(model):
    vocabulary, source = model.tokenizer, 'root ::= " " "🐢"?'
    token, end = vocabulary.pieces.index(b" \xf0\x9f"), min(vocabulary.ends)
    judge = oracle.Oracle(source, model.info.path)
    judge.accept(token)
    assert judge.mask()[end]
    assert (
        not build(Source(source), vocabulary).start().advance(vocabulary.token(token)).mask()[end]
    )
