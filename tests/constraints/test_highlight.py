import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gbnf_lab.constraints.dialects import Dialect
from gbnf_lab.constraints.highlight import highlighter

LINES = {
    Dialect.GBNF: [("root", "definition"), ("::=", "operator"), ("[a]", "class")],
    Dialect.LARK: [
        ("start", "definition"), (":", "operator"), ('"#"', "string"),
        ("/a+/i", "class"), ("<think>", "token"), ("b", "reference"),
        ("{1,2}", "repeat"), ("%json", "operator"), ("// why", "comment"),
    ],
    Dialect.KBNF: [
        ("start", "definition"), ("::=", "operator"), ("'(*'", "string"), ('#e"a"', "class"),
        ("b", "reference"), ("+", "repeat"), (";", "operator"), ("(* why *)", "comment"),
    ],
    Dialect.JSON: [
        ('"$ref"', "definition"), (":", "operator"), ('"#/a"', "reference"), ('"a"', "string"),
        ("-1.5", "token"), ("null", "token"),
    ],
    Dialect.REGEX: [
        ("(?:", "operator"), ("[a|]", "class"), ("\\p{L}", "escape"), ("{2,}", "repeat"),
    ],
}  # fmt: skip


@pytest.mark.parametrize("dialect", Dialect)
def test_kinds(dialect):
    line = " ".join(word for word, _ in LINES[dialect])
    found = [(line[start:end], kind) for start, end, kind in highlighter(dialect)(line)]
    assert found == LINES[dialect]


@pytest.mark.parametrize("dialect", [Dialect.LARK, Dialect.KBNF, Dialect.JSON])
def test_escapes_in_a_string_that_is_still_open(dialect):
    assert highlighter(dialect)('"a\\nb') == [(0, 2, "string"), (2, 4, "escape"), (4, 5, "string")]


@given(st.sampled_from(Dialect), st.text(" a1é\"'\\/#<>[](){}*:=,%", max_size=30))
def test_stretches_are_in_order_and_inside_the_line(dialect, line):
    stretches = highlighter(dialect)(line)
    assert all(0 <= start < end <= len(line) for start, end, _ in stretches)
    assert all(first[1] <= second[0] for first, second in pairwise(stretches))


def test_imports_no_engine():
    code = "import sys, gbnf_lab.constraints.highlight; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"llguidance", "kbnf", "numpy"} & set(loaded)
