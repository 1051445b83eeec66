"""Backslash escapes as JSON and Python write them. The shell's $'…' has Python's."""

import json
import re
from collections.abc import Iterator

from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.production.extract import Run, unescaped

_ESCAPE = re.compile(
    r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|\r?\n|[\\'\"abfnrtv])"
)
_JSON_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u....|\\u....|\\.")


def decoded(text: str, span: Span) -> Iterator[Run]:
    """The runs of the text between a string's quotes. An unknown escape stays as it is."""
    return unescaped(text, span, _ESCAPE, _decode)


def json_decoded(text: str, span: Span) -> Iterator[Run]:
    """The runs of the text between the quotes of a valid JSON string."""
    return unescaped(text, span, _JSON_ESCAPE, lambda escape: json.loads(f'"{escape}"'))


def _decode(escape: str) -> str:
    return "" if escape.endswith("\n") else escape.encode().decode("unicode_escape")
