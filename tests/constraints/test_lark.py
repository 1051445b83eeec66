import numpy as np
import pytest

from gbnf_lab.constraints.judge import Verdict, feed, judge
from gbnf_lab.constraints.lark import LarkConstraint
from gbnf_lab.constraints.protocol import VocabularyNeededError, plain
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import GrammarError
from tests.scripted import END, ScriptedModel

VOCABULARY = ScriptedModel().tokenizer


def token(name):
    return VOCABULARY.token(VOCABULARY.token_named(name))


def allowed(cursor):
    return [VOCABULARY.token(token).text for token in np.flatnonzero(cursor.mask())]


def problem(source, tokenizer=None):
    with pytest.raises(GrammarError) as caught:
        LarkConstraint(source, tokenizer)
    [found] = caught.value.diagnostics
    return source[found.span.start : found.span.end], found.message


@pytest.mark.parametrize(
    ("body", "text", "labels"),
    [
        ('"true"', "t", ['"rue"']),
        ('"ab" | "é"', "", ['"a"', '"é"']),
        ("/[a-f0-9_]+/", "a", ["[0-9_a-f]", "the end"]),
        ('/[^"]/', "", ['[^"]']),
        ("/(?s:.)/", "", ["any character"]),
        ("/[α-ω]/", "", ["[α-ω]"]),
        ("/[a一-龥]/", "", ['"a"', "some non-ASCII characters"]),
    ],
)
def test_labels(body, text, labels):
    judgement = judge(LarkConstraint(f"start: {body}"), text)
    assert [terminal.label for terminal in judgement.expected] == labels


def test_a_refused_character_is_never_among_those_expected():
    assert judge(LarkConstraint("start: /[^é]/"), "é").reason == 'found "é", expected [^é]'


def test_embedded_json():
    constraint = LarkConstraint('start: "n=" %json {"type": "integer", "maximum": 20}')
    assert judge(constraint, "n=17").verdict is Verdict.MATCH
    assert judge(constraint, "n=21").offset == 3


def test_forced_text_allows_every_spelling():
    assert allowed(LarkConstraint('start: "yes!"', VOCABULARY).start()) == ["y", "yes"]


def test_named_tokens_whether_control_or_not():
    constraint = LarkConstraint("start: <think> /[^!]*/ </think> <|user|>", VOCABULARY)
    assert constraint.reads_tokens
    start = constraint.start()
    assert allowed(start) == ["<think>"]
    assert start.refusal(plain("<think>")).reason == 'found "<", expected <think>'
    assert judge(constraint, "<think>hm</think><|user|>", VOCABULARY).verdict is Verdict.MATCH
    assert allowed(feed(start, [token("<think>"), token("</think>")]).cursor) == ["<|user|>"]


def test_an_end_token_can_be_named():
    cursor = LarkConstraint(f'start: "a" {END}', VOCABULARY).start().advance(plain("a"))
    assert allowed(cursor) == [END]
    assert not cursor.complete
    assert cursor.advance(token(END)).complete


def test_a_control_token_is_not_text():
    start = LarkConstraint("start: /.*/", VOCABULARY).start()
    assert start.advance(token("<|user|>")) is None
    assert start.refusal(token("<|user|>")).found == 'the special token "<|user|>"'
    assert "<|user|>" not in allowed(start)


def test_only_token_terminals_need_a_model():
    with pytest.raises(VocabularyNeededError):
        LarkConstraint("start: <think>")
    assert problem("start: <think> gone")[0] == "gone"
    assert not LarkConstraint('start: "<a>" /<b>/ // <c>').reads_tokens


def test_a_dead_end_has_an_empty_mask():
    start = LarkConstraint('start: "a" loop | "b"\nloop: loop "x"', VOCABULARY).start()
    stuck = start.advance(plain("a"))
    assert allowed(stuck) == []
    assert stuck.expected() == ()
    assert start.advance(plain("b")).complete


def test_stop_and_max_tokens_can_be_rewound():
    source = 'start: a b "."\na[stop="!"]: /[a-z]*/\nb[max_tokens=2]: /[0-9]+/'
    constraint = LarkConstraint(source)
    verdicts = [judge(constraint, text).verdict for text in ("ab!12.", "ab!12345.", "c!1.")]
    assert verdicts == [Verdict.MATCH, Verdict.MISMATCH, Verdict.MATCH]


@pytest.mark.parametrize(
    ("source", "word", "message"),
    [
        ('start: "é" "é" )', ")", "expecting rule"),
        ('\ufeffstart: a\r\n\r\na: "x" gone\r\n', "gone", "unknown name"),
        ('start: "a" /\\d(/', "/\\d(/", "unclosed group"),
        ('start: %json {} b\nb: %json {"type":', "%json", "failed to parse"),
        ("start: <|user|> <nope>", "<nope>", "not one token"),
        ("start: <[1-9999]>", "<[1-9999]>", "ids end at"),
        ("start: <|user|> <think> gone", "gone", "unknown name"),
        ("start: " + "(" * 5000, "(", "too deeply nested"),
        ('start: "\udc80"', "\udc80", "not valid Unicode"),
    ],
    ids=range(9),
)
def test_errors_are_located(source, word, message):
    found = problem(source, VOCABULARY)
    assert found[0] == word
    assert message in found[1]


def test_a_limit_is_an_error_and_not_a_mismatch(capfd):
    constraint = LarkConstraint("start: /a{9999999}/")
    with pytest.raises(LabError, match="llguidance gave up"):
        judge(constraint, "a" * 300_000)
    assert judge(constraint, "aa").verdict is Verdict.INCOMPLETE
    assert capfd.readouterr() == ("", "")
