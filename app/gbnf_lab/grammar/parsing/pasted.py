"""Recognising what people hand over in place of a grammar."""

import json
import re

from gbnf_lab.grammar.diagnostics import Diagnostic, error, excerpt, replace
from gbnf_lab.grammar.parsing.foreign import DOUBLED_COUNT
from gbnf_lab.grammar.parsing.lexer import reads_well
from gbnf_lab.grammar.parsing.other_text import kind_of_text
from gbnf_lab.grammar.syntax.lexicon import BOM, DEFINE, LINE_BREAK, line_end
from gbnf_lab.grammar.syntax.nodes import Span

_PATH = re.compile(
    r"""["']?(?:(?:~|\.{0,2}|[A-Za-z]:)[/\\].*\w|[\w -][\w ./\\-]*\.[A-Za-z]\w+)["']?"""
)
_ESCAPED = re.compile(r'\\([\\"])')
_DOUBLED_BRACE = re.compile(r"([{}])\1")
_FIRST_RULE = re.compile(rf"(?<![\w-])[\w-]++[ \t]*+{DEFINE}")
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
    if kind := kind_of_text(text):
        message = f"This seems to be {kind}, not a grammar."
        if rule := _FIRST_RULE.search(source):
            message += " Save the rules that begin here as a file of their own."
        first_line = Span(start, line_end(source, start))
        return error("not-a-grammar", Span(*rule.span()) if rule else first_line, message)
    if DEFINE in text and "\n" not in text and (unquoted := _unquoted(text)):
        message = "This grammar is still escaped as a JSON string."
        return error("quoted-grammar", span, message, replace(span, unquoted, "Unescape it"))
    if DEFINE in text and (meant := _without_backslashes(text) or _with_single_braces(text)):
        message = "This grammar is still escaped as a string in a program."
        return error("quoted-grammar", span, message, replace(span, meant, "Unescape it"))
    return None


def _without_backslashes(text: str) -> str | None:
    """The text with one level of escapes taken off, if that is what closes its strings."""
    escapes = _ESCAPED.findall(text)
    # A string in a program escapes either all its quotes or none.
    if '\\"' not in text or escapes.count('"') not in (0, text.count('"')):
        return None
    meant = _ESCAPED.sub(r"\1", text)
    was_sound, is_sound = (all(map(reads_well, LINE_BREAK.split(each))) for each in (text, meant))
    return meant if is_sound and not was_sound else None


def _with_single_braces(text: str) -> str | None:
    """The text of a format string, which gives itself away by a count such as {{2}}."""
    if not re.search(DOUBLED_COUNT, text) or re.search("[{}]", _DOUBLED_BRACE.sub("", text)):
        return None
    return _DOUBLED_BRACE.sub(r"\1", text)


def _unquoted(text: str) -> str | None:
    try:
        unquoted = str(json.loads(text if text[0] == '"' else f'"{text}"'))
        unquoted.encode()
    except ValueError:
        return None
    return None if unquoted == text else unquoted
