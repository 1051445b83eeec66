import pytest

from gbnf_lab.grammar.edit.repair import repair
from gbnf_lab.grammar.lint import lint
from gbnf_lab.grammar.parsing.other_text import kind_of_text

TEXTS = [
    ("Python", "from pydantic import BaseModel\n\nclass Ticket(BaseModel):\n    title: str\n"),
    ("Python", 'GRAMMAR = r"""\nroot ::= \'a\' | b_c\nb_c ::= "b"\n"""\n'),
    ("TypeScript", "export interface Ticket {\n  title: string;\n}\n"),
    ("TypeScript", "const grammar = `\nroot ::= 'a'\n`;\n"),
    ("program", '#include <stdio.h>\nint main() { puts("a"); }\n'),
    ("shell", "#!/bin/sh\nname='x'\necho $name\n"),
    ("Markdown", "# Notes\n\n```gbnf\nroot ::= 'a'\n```\n"),
    ("Markdown", "Here's a grammar:\n\n```\nroot ::= 'a'\n```\n\n```python\nimport os\n```\n"),
    ("Markdown", "# Plan\n\n- buy the milk\n- see [this](there)\n"),
    ("log", 'parse: error parsing grammar: unknown escape at \\d\nroot ::= "\\d"\n'),
    ("log", "2026-01-02 10:00:01 INFO started\n"),
    ("prose", "Dear all,\nthe meeting is on Monday.\nNote: bring 'snacks'.\n"),
    ("prose", "We tried this one.\nIt did not load.\nroot ::= 'a'\nWhat is wrong with it?\n"),
    ("settings", "name = 'demo'\nversion = '1.0'\n"),
    ("settings", "host: example\nport: 80\n"),
    ("settings", "CC := gcc\nX ::= foo\n"),
    ("Makefile", "CC := gcc\nX ::= foo\nall: a.o\n\t$(CC) -o all a.o\n"),
    ("SQL", "SELECT * FROM t WHERE a = 1;\n"),
    ("YAML", "prompt: hi\ngrammar: |\n  root ::= 'a'\n"),
    ("table", "id,name\n1,'Ann'\n"),
    ("HTML", "<!DOCTYPE html>\n<p>root ::= 'a'</p>\n"),
]


@pytest.mark.parametrize(("kind", "text"), TEXTS)
def test_is_named_once_and_never_repaired(kind, text):
    for saved in text, "\ufeff" + text.replace("\n", "\r\n"):
        (found,) = lint(saved)
        assert (found.code, found.fix) == ("not-a-grammar", None)
        assert kind in found.message
        assert repair(saved, unsafe=True) == (saved, [])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "root",
        '"yes" | "no"',
        "answer = 'yes' | 'no'",
        "root ::= (\n  class name ':'\n  import name list\n  let name be\n  print it out\n)",
        "let ::= 'let'\nimport ::= 'import'\ntype ::= 'a = b'\nERROR ::= 'e'",
        "/* This is a\nlong comment in\nmany lines of\nplain English words */\nroot ::= 'a'",
    ],
)
def test_a_broken_grammar_is_still_a_grammar(text):
    assert kind_of_text(text) is None
