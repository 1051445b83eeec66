"""Recognising what people hand over in place of a grammar."""

import json
import re

from gbnf_lab.grammar.diagnostics import Diagnostic, error, excerpt, replace
from gbnf_lab.grammar.lexicon import BOM, DEFINE
from gbnf_lab.grammar.nodes import Span

_PATH = re.compile(
    r"""["']?(?:(?:~|\.{0,2}|[A-Za-z]:)[/\\].*\w|[\w -][\w ./\\-]*\.[A-Za-z]\w+)["']?"""
)
_JSON_OBJECT = re.compile(r'\{\s*(?:\}\Z|"[^"\n]*"\s*:)')


def pasted_by_mistake(source: str) -> Diagnostic | None:
    """For a source that does not parse, the one error that explains all the others."""
    text = source.removeprefix(BOM).strip()
    start = source.find(text)
    span = Span(start, start + len(text))
    if _JSON_OBJECT.match(text):
        message = "This is JSON, not GBNF. If it is a JSON Schema, convert it to a grammar."
        return error("schema-as-grammar", Span(start, start + 1), message)
    if DEFINE not in text and len(text) < 1000 and _PATH.fullmatch(text) and text[:2] != "//":
        message = f"{excerpt(text)} is a file's path, not a grammar. Open the file instead."
        return error("path-as-grammar", span, message)
    if DEFINE in text and "\n" not in text and (unquoted := _unquoted(text)):
        message = "This grammar is still escaped as a JSON string."
        return error("quoted-grammar", span, message, replace(span, unquoted, "Unescape it"))
    return None


def _unquoted(text: str) -> str | None:
    try:
        unquoted = str(json.loads(text if text[0] == '"' else f'"{text}"'))
        unquoted.encode()
    except ValueError:
        return None
    return None if unquoted == text else unquoted
