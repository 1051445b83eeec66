from pathlib import Path

import pytest

UNEVEN, EVEN = 'root::=a   "b"\r\na ::= "🐢"\r\n', 'root ::= a "b"\r\na    ::= "🐢"\r\n'


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("a.gbnf", EVEN, "🐢"),
        ("a.json", '{"enum": ["kiwi"]}', "kiwi"),
        ("a.regex", "a[b-f]", "[b-f]"),
    ],
)
def test_diagram_draws_each_dialect(lab, file, name, text, shown):
    printed = lab("diagram", file(name, text))
    assert (printed.status, printed.out[:4]) == (0, "<svg")
    assert shown in printed.out
    assert lab("diagram", name, "-o", "a.svg").status == 0
    assert Path("a.svg").read_text(encoding="utf-8") == printed.out


def test_diagram_refuses_wrong_usage(lab, file):
    assert "Did you mean root?" in lab("diagram", file("a.gbnf", EVEN), "--rule", "roof").err
    assert lab("diagram", "a.gbnf", "-o", "a.gbnf").status == 2
    assert Path("a.gbnf").read_bytes().decode() == EVEN
    assert lab("diagram", file("b.gbnf", "root ::= lost")).status == 1


def test_format_writes_unless_it_only_checks(lab, file):
    assert lab("format", "--check", file("a.gbnf", UNEVEN)).status == 1
    assert Path("a.gbnf").read_bytes().decode() == UNEVEN
    assert lab("format", "a.gbnf").status == 0
    assert Path("a.gbnf").read_bytes().decode() == EVEN
    assert lab("format", "--check", "a.gbnf").status == 0
    assert lab("format", "-", stdin=UNEVEN).out == EVEN


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [("a.gbnf", "root ::=  'a'", 1), ("a.md", "# Title  \n\n\n", 2), ("a.json", "{ }", 2)],
)
def test_format_leaves_what_is_not_sound_gbnf_and_goes_on(lab, file, name, text, status):
    assert lab("format", file(name, text), file("b.gbnf", UNEVEN)).status == status
    assert (Path(name).read_text(), Path("b.gbnf").read_bytes().decode()) == (text, EVEN)
