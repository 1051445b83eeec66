import sys

import pytest

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.constraints.engines import constraint as engines
from gbnf_lab.constraints.engines.host import MAX_GRAMMARS
from gbnf_lab.constraints.judge import Verdict, judge
from gbnf_lab.constraints.kbnf import KbnfConstraint
from gbnf_lab.constraints.protocol import plain
from gbnf_lab.errors import LabError
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.grammar.diagnostics import GrammarError
from tests.scripted import ScriptedModel


def test_a_generation_finishes_as_soon_as_start_is_complete():
    request = Request(Source('start ::= #"[0-9]+";', Dialect.KBNF), "Count.")
    branch = generate(Runner(ScriptedModel("12345", words=["12"])), request)
    assert (branch.text, branch.complete) == ("12", True)
    assert branch.stop_reason is StopReason.GRAMMAR_FINISHED


@pytest.mark.parametrize(("text", "complete"), [("A", True), ("AB", False), ("ABC", True)])
def test_a_token_can_run_past_the_finish(text, complete):
    cursor = KbnfConstraint('start ::= "A" | "ABC";').start().advance(plain(text))
    assert (cursor.finished, cursor.complete) == (True, complete)
    assert cursor.advance(plain("C")) is None


@pytest.mark.parametrize(
    ("body", "good", "bad"),
    [
        ('#e".*AA"', "xAA", "xAAx"),
        ('#ex"b" "!"', "a!", "b!"),
        ('#substrs"abc" "!"', "bc!", "ac!"),
    ],
)
def test_its_own_kinds_of_terminal(body, good, bad):
    constraint = KbnfConstraint(f"start ::= {body};")
    assert judge(constraint, good).verdict is Verdict.MATCH
    assert judge(constraint, bad).verdict is Verdict.MISMATCH


def test_line_endings_and_a_byte_order_mark_make_no_difference():
    assert judge(KbnfConstraint('\ufeffstart ::= "a\r\nb";\r\n'), "a\nb").verdict is Verdict.MATCH


@pytest.mark.parametrize(
    ("source", "word", "message"),
    [
        ('\ufeffa ::= "é";\r\nstart ::= a ) "\\n\u200b";\r\n', ")", 'end with ";"'),
        ('start ::= "a" #"(";', '#"("', "regular expression"),
        ('start ::= "\\q";', '"\\q"', "unknown escape"),
        ('start ::= "a" (* why *) "b";', "(* why *)", "between rules"),
        ('start ::= "(*"; (* open', "(*", "never closed"),
        ('start ::= #"\\\\bx";', '#"\\\\bx"', "word boundaries"),
        ('root ::= "a";', "root", "`start` is not defined"),
    ],
)
def test_errors_are_located(source, word, message):
    with pytest.raises(GrammarError) as caught:
        KbnfConstraint(source)
    [found] = caught.value.diagnostics
    assert source[found.span.start : found.span.end] == word
    assert message in found.message


@pytest.mark.parametrize(
    ("body", "message"),
    [("(" * 50_000 + '"a"' + ")" * 50_000, "crashed"), ('#"(a|b)*a(a|b){40}"', "no answer")],
    ids=["crash", "hang"],
)
def test_other_grammars_outlive_one_that_brings_kbnf_down(body, message, monkeypatch, capfd):
    cursor = KbnfConstraint('start ::= "abc";').start().advance(plain("a"))
    assert cursor.forced() == b"bc"
    if message == "no answer":
        monkeypatch.setattr(engines, "LOAD_SECONDS", 0.05)
    with pytest.raises(GrammarError, match=message):
        KbnfConstraint(f"start ::= {body};")
    assert cursor.advance(plain("bc")).complete
    assert capfd.readouterr() == ("", "")


def test_a_cursor_outlives_its_compiled_grammar():
    texts = [f"{number}!" for number in range(MAX_GRAMMARS + 2)]
    cursors = [KbnfConstraint(f'start ::= "{text}";').start() for text in texts]
    assert [cursor.completion() for cursor in cursors] == texts


def test_says_how_to_install_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "kbnf", None)
    with pytest.raises(LabError, match="pip install 'kbnf>="):
        KbnfConstraint('start ::= "a";')
