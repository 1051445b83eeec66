"""The commands that need no model."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gbnf_lab.places import BUNDLED
from tests import oracle

PAIR = 'root ::= "é" [0-9] "," [0-9]\n'
BROKEN = '# Kept.\nroot ::= tea_kind\ntea_kind ::= "green"\n'


def test_check_shows_the_place_the_code_and_the_fix(lab, file):
    result = lab("check", file("tea.gbnf", BROKEN))
    assert result.status == 1
    assert all(part in result.out for part in ("tea.gbnf:2:", "| root ::= tea_kind", "^", "fix:"))


def test_check_as_json_goes_on_past_an_unreadable_file(lab, file):
    result = lab("check", "missing.gbnf", file("tea.gbnf", BROKEN), "--json")
    unreadable, first, *_ = result.json["diagnostics"]
    assert (result.status, unreadable["code"]) == (2, "unreadable")
    assert (first["file"], first["severity"], first["line"]) == ("tea.gbnf", "error", 2)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_fix_keeps_comments_and_line_endings(lab, file, newline):
    name = file("tea.GBNF", BROKEN.replace("\n", newline))
    assert lab("check", name, "--fix").status == 0
    assert Path(name).read_bytes().decode() == BROKEN.replace("_", "-").replace("\n", newline)


def test_fix_converts_a_schema_given_as_a_grammar(lab, file):
    assert lab("check", name := file("a.gbnf", '{"type": "boolean"}\n'), "--fix").status == 0
    assert [oracle.accepts(Path(name).read_text(), text) for text in ("true", "1")] == [True, False]


def test_fix_leaves_a_grammar_that_loads(lab, file):
    result = lab("check", name := file("a.gbnf", text := 'root ::= "a" [ \\n]*\n'), "--fix")
    assert (result.status, Path(name).read_text()) == (0, text)
    assert "warning" in result.out


@pytest.mark.parametrize(
    ("text", "status", "verdict", "offset", "expected"),
    [
        ("é1,2", 0, "match", 4, ["the end"]),
        ("é1", 1, "incomplete", 2, ['","']),
        ("é1,x", 1, "mismatch", 3, ["[0-9]"]),
    ],
)
def test_match(lab, file, text, status, verdict, offset, expected):
    grammar = file("pair.gbnf", "\ufeff" + PAIR)
    for result in (
        lab("match", grammar, "--text", text, "--json"),
        lab("match", grammar, file("text.txt", "\ufeff" + text), "--json"),
        lab("match", grammar, "--json", stdin=text),
    ):
        found = result.json
        assert (result.status, found["verdict"]) == (status, verdict)
        assert (found["offset"], found["expected"]) == (offset, expected)


def test_match_names_an_invisible_cause(lab, file):
    result = lab("match", file("pair.gbnf", PAIR), stdin="é1,2\r\n")
    assert (result.status, "without its final line break" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("name", "grammar"),
    [
        ("a.regex", "\\d+\n"),
        ("a.json", '{"type": "integer"}'),
        ("a.lark", "start: /[0-9]+/"),
        ("a.kbnf", 'start ::= #"[0-9]{2}";'),
    ],
)
def test_the_dialect_follows_the_extension(lab, file, name, grammar):
    statuses = [lab("match", file(name, grammar), "--text", text).status for text in ("42", "x")]
    assert statuses == [0, 1]


def test_samples_are_seeded_and_match(lab, file):
    command = "sample", file("pair.gbnf", PAIR), "-n", 7, "--json", "--seed"
    texts = lab(*command, 3).json["samples"]
    assert texts == lab(*command, 3).json["samples"] != lab(*command, 4).json["samples"]
    assert [oracle.accepts(PAIR, text) for text in texts] == [True] * 7


def test_convert_warns_on_stderr(lab, file):
    result = lab("convert", file("a.json", '{"type": "array", "uniqueItems": true}'))
    assert (result.status, oracle.accepts(result.out, "[1, 2]")) == (0, True)
    assert result.err.startswith("warning: ")
    assert "/uniqueItems" in result.err


def test_every_bundled_example_holds(lab):
    result = lab("test", BUNDLED / "presets", "--json")
    assert (result.status, result.json["failed"]) == (0, 0)
    assert len(result.json["presets"]) == len(lab("presets", "--json").json["presets"])


def test_a_failing_example_fails_the_test_and_the_junit_file(lab, file):
    preset = file("a.yaml", 'grammar: root ::= "yes"\nexamples: {accept: [yes, "<\\e&"]}')
    assert lab("test", preset, "--junit", "report.xml").status == 1
    suite = ElementTree.parse("report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")


def test_messages_spell_out_escape_sequences(lab, file):
    result = lab("check", file("\x1b[2J.gbnf", "root ::= \x1b[31m"))
    assert result.status == 1
    assert "\x1b" not in result.out + result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["match", "missing.gbnf", "--text", "a"], "No such file"),
        (["sample", "sentimnt"], "Did you mean sentiment?"),
        (["check", "."], "Is a directory"),
        (["check", "utf16.gbnf"], "not UTF-8"),
        (["check", "huge.gbnf"], "over the limit"),
        (["sample", "colours-lark"], "Only for GBNF"),
        (["run", "--prompt", "Hi"], "No grammar"),
        (["run", "sentiment", "--temperature", "-1"], "temperature"),
        (["sentiment"], "No terminal"),
    ],
)
def test_wrong_usage_is_a_message_and_status_2(lab, file, arguments, message):
    file("utf16.gbnf", PAIR.encode("utf-16"))
    file("huge.gbnf", "#" * (3 << 20))
    result = lab(*arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("match", "~nobody-at-all/a.gbnf", "--text", "a"), "No such file"),
        (("match", "a" * 300 + ".gbnf"), "too long"),
        (("match", "a" * 300), "too long"),
        (("test", "a" * 300), "too long"),
        (("match", "sentiment", "--text", "caf\udce9"), "not UTF-8"),
        (("convert", "sentiment.gbnf"), "No such file"),
        (("chek", "a.gbnf"), "No such command"),
    ],
)
def test_odd_arguments_get_a_message(lab, arguments, cause):
    result = lab(*arguments)
    assert (result.status, cause in result.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "```json\n{}\n```", "Markdown fence"),
        ("a.regex", "\n", "empty"),
        ("a.regex", "[0-9] \n", "whitespace is part of the pattern"),
        ("a.yaml", "sampling:\n\tseed: 1\n", "not tabs"),
        ("a.yaml", "name:\xa0a\ngrammar: b\n", "non-breaking space"),
    ],
)
def test_slips_in_typing_are_named(lab, file, name, text, cause):
    result = lab("check", file(name, text))
    assert cause in result.out + result.err


def test_blank_lines_around_a_regex_are_no_part_of_it(lab, file):
    assert (
        lab("match", file("a.regex", "\ufeff\r\n[0-9]{3}\r\n \r\n\r\n"), "--text", "123").status
        == 0
    )


def test_a_conversation_stands_for_its_grammar_and_is_no_schema(lab):
    saved = Path(__file__).parents[1] / "storage" / "formats" / "conversation-1.chat.json"
    assert [lab("match", saved, "--text", text).status for text in ("Rome", "{}")] == [0, 1]


def test_a_pipe_is_written_to_and_not_replaced(lab):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert lab("export", "sentiment", "-o", "pipe").status == 0
    assert b"root ::=" in os.read(reader, 4096)
    os.close(reader)


def test_check_applies_schema_flags_whatever_the_extension(lab, file):
    command = "check", file("a.gbnf", r"(?=\n)."), "--dialect", "regex"
    assert (lab(*command).status, lab(*command, "--dot-all").status) == (1, 0)


def test_check_names_a_file_as_it_was_given(lab, file):
    Path("link.json").symlink_to(file("real.json", "{"))
    assert lab("check", "link.json", "--json").json["diagnostics"][0]["file"] == "link.json"
