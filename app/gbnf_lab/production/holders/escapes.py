"""Backslash escapes as Python writes them. The shell's $'…' has the same."""

import re
from collections.abc import Iterator

from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.production.holders.extract import Run, unescaped

_ESCAPE = re.compile(
    r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|[0-3]?[0-7]{1,2}|\r?\n|[\\'\"abfnrtv])"
)


def decoded(text: str, span: Span) -> Iterator[Run]:
    """The runs of the text between a string's quotes. An unknown escape stays as it is."""
    return unescaped(text, span, _ESCAPE, _decode)


def _decode(escape: str) -> str:
    return "" if escape.endswith("\n") else escape.encode().decode("unicode_escape")
