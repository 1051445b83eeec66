"""One suite for the three constraints. Each language is written once in every dialect."""

import functools
import random

import numpy as np
import pytest

from gbnf_lab.constraints.dialects import Dialect, Source, build, diagnose
from gbnf_lab.constraints.judge import Verdict, feed, judge
from gbnf_lab.constraints.protocol import END_OF_TEXT, NO_ID, Token, plain
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request, Sampling
from gbnf_lab.generation.runner import Runner
from gbnf_lab.grammar.diagnostics import GrammarError
from tests.scripted import ScriptedModel

DIALECTS = (Dialect.GBNF, Dialect.LARK, Dialect.KBNF)
LANGUAGES = {
    "age": (
        'root ::= "age: " [0-9]+ "."',
        'start: "age: " /[0-9]+/ "."',
        'start ::= "age: " #"[0-9]+" ".";',
    ),
    "choice": (
        'root ::= "yes" | "né" | "no"',
        'start: "yes" | "né" | "no"',
        'start ::= "yes" | "né" | "no";',
    ),
    "nested": ('root ::= "(" root* ")"', 'start: "(" start* ")"', 'start ::= "(" start* ")";'),
    "line": ('root ::= [^;\\x00<]* ";"', "start: /[^;\\x00<]*;/", 'start ::= #"[^;\\u0000<]*;";'),
    "list": (
        'root ::= ("ab" | "c")* "."',
        'start: ("ab" | "c")* "."',
        'start ::= ("ab" | "c")* ".";',
    ),
    "twins": (
        'root ::= "a" [0-9]+ "b" | "c" [0-9]+ "d"',
        'start: "a" N "b" | "c" N "d"\nN: /[0-9]+/',
        'start ::= "a" n "b" | "c" n "d"; n ::= #"[0-9]+";',
    ),
    "undefined": (
        'root ::= a\na ::= "é" gone',
        'start: a\na: "é" gone',
        'start ::= a;\na ::= "é" gone;',
    ),
}
ENDS = (256, 258)
WORDS = ["age", "age:", ": ", " 1", "12", "1.", "1x", "né", "é;", "()", "))", "((", "ab", "ab", ""]


@functools.cache
def small_vocabulary():
    """Two end tokens, a control token, two tokens alike and an empty one."""
    scripted = ScriptedModel(words=WORDS).tokenizer
    return Vocabulary(scripted.pieces, ENDS, [*ENDS, 257], scripted.tokenize)


@pytest.fixture(params=DIALECTS)
def source(request):
    return lambda name: Source(LANGUAGES[name][DIALECTS.index(request.param)], request.param)


def after(constraint, text):
    return constraint.start().advance(plain(text))


def labels(terminals):
    return [terminal.label for terminal in terminals]


@pytest.mark.parametrize(
    ("language", "text", "verdict", "offset"),
    [
        ("age", "age: 36.", Verdict.MATCH, 8),
        ("age", "", Verdict.INCOMPLETE, 0),
        ("age", "age: 3", Verdict.INCOMPLETE, 6),
        ("age", "age: x", Verdict.MISMATCH, 5),
        ("age", "age: 3..", Verdict.MISMATCH, 7),
        ("choice", "né", Verdict.MATCH, 2),
        ("choice", "nè", Verdict.MISMATCH, 1),
        ("nested", "(()(()))", Verdict.MATCH, 8),
        ("nested", "(()x", Verdict.MISMATCH, 3),
        ("line", "日本語 🙂;", Verdict.MATCH, 6),
        ("line", "é" * 300 + "<", Verdict.MISMATCH, 300),
    ],
)
def test_judges_text_without_a_model(source, language, text, verdict, offset):
    judgement = judge(build(source(language)), text)
    assert (judgement.verdict, judgement.offset) == (verdict, offset)


@pytest.mark.parametrize("language", ["age", "choice", "nested", "line", "list"])
def test_masks_agree_with_advance_and_with_gbnf(source, language):
    vocabulary, chance = small_vocabulary(), random.Random(1)
    tokens = [vocabulary.token(token) for token in range(vocabulary.size)]
    # The second is never asked for a mask, so it cannot answer from one.
    cursors = [build(source(language), vocabulary).start() for _ in range(2)]
    cursors.append(build(Source(LANGUAGES[language][0]), vocabulary).start())
    for _ in range(5):
        masked, stepped, reference = cursors
        allowed = [token for token in tokens if stepped.advance(token)]
        assert np.flatnonzero(masked.mask()).tolist() == [token.id for token in allowed]
        assert np.array_equal(masked.mask(), reference.mask())
        assert not masked.mask().flags.writeable
        token = chance.choice(allowed)
        cursors = [cursor.advance(token) for cursor in cursors]


def test_every_end_token_is_allowed_only_when_complete(source):
    vocabulary = small_vocabulary()
    constraint = build(source("choice"), vocabulary)
    early, done = after(constraint, "ye"), after(constraint, "yes")
    assert np.flatnonzero(done.mask()).tolist() == list(ENDS)
    assert labels(done.expected()) == [END_OF_TEXT]
    for end in map(vocabulary.token, ENDS):
        assert done.advance(end).complete
        assert early.advance(end) is None
        assert early.refusal(end).found == "the end token"


def test_a_kept_cursor_is_a_rewind(source):
    constraint = build(source("twins"), small_vocabulary())
    first, second = after(constraint, "a1"), after(constraint, "c1")
    for cursor, closer, other in [(first, "b", "d"), (second, "d", "b")] * 2:
        assert cursor.mask()[[ord(closer), ord(other)]].tolist() == [True, False]
        assert cursor.advance(plain(closer)).complete
        assert not cursor.complete


def test_plain_text_mixes_with_tokens(source):
    vocabulary = small_vocabulary()
    start = build(source("choice"), vocabulary).start()
    parts = [plain(""), vocabulary.token(ord("n")), Token(NO_ID, b"\xc3"), vocabulary.token(0xA9)]
    assert feed(start, parts).cursor.complete
    assert not feed(start, parts[:-1]).cursor.complete


def test_a_refusal_names_the_character_and_what_could_stand_there(source):
    refusal = after(build(source("age")), "age:").refusal(plain(" é"))
    assert (refusal.offset, refusal.reason) == (1, 'found "é", expected [0-9]')


def test_forced_text_and_completion(source):
    constraint = build(source("age"))
    assert after(constraint, "a").forced() == b"ge: "
    assert after(constraint, "age: ").forced() == b""
    rest = after(constraint, "ag").completion()
    assert len(rest) == len("e: 0.")
    assert judge(constraint, "ag" + rest).verdict is Verdict.MATCH


def test_long_texts(source):
    constraint = build(source("list"))
    assert judge(constraint, "abc" * 10_000 + "x").offset == 30_000
    fed = feed(constraint.start(), [plain("ab")] * 1100 + [plain(".")])
    assert fed.cursor.complete


def test_an_error_points_at_its_cause(source):
    broken = source("undefined")
    with pytest.raises(GrammarError, match="line 2"):
        build(broken)
    span = diagnose(broken)[0].span
    assert broken.text[span.start : span.end] == "gone"


def test_generates_from_an_accepted_prompt(source):
    request = Request(source("age"), "age: 4", accept_prompt=True, sampling=Sampling(0, 1, 8))
    branch = generate(Runner(ScriptedModel("x")), request)
    assert branch.text[0] in "0123456789."
    expected = Verdict.MATCH if branch.complete else Verdict.INCOMPLETE
    assert judge(build(source("age")), "age: 4" + branch.text).verdict is expected
    assert branch.steps[0].rejected_mass > 0.1
    assert any(candidate.refusal for candidate in branch.steps[0].candidates)
