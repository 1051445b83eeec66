"""Escapes and regular expressions from other languages, respelled as GBNF."""

import re

from gbnf_lab.grammar.analysis.alphabet import characters
from gbnf_lab.grammar.diagnostics import Fix, guess, replace
from gbnf_lab.grammar.syntax.characters import read_class, write_member, write_members
from gbnf_lab.grammar.syntax.lexicon import ESCAPE
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import quote
lazy from gbnf_lab.grammar.regex.item import gbnf_item

_CONTROLS = {"0": 0, "a": 7, "b": 8, "v": 11, "f": 12, "e": 27}
_FOREIGN = r"\\(?:[xuU]\{[0-9A-Fa-f]{1,6}\}|[xuU][0-9A-Fa-f]{1,7}|[pP]\{\w+\}|.)"
_ANY_ESCAPE = re.compile(rf"{ESCAPE}|(?P<foreign>{_FOREIGN})", re.DOTALL)
# A hyphen beside a shorthand is itself, and would make a range once that is spelled out.
_CLASS_ESCAPE = re.compile(rf"(?P<shorthand>-?\\[dswDSW]-?)|{_ANY_ESCAPE.pattern}", re.DOTALL)
# The foreign escapes that can mean one thing only. In a string, "\(" or "\b" may well be LaTeX.
_SURE_IN_CLASS = re.compile(r"\\(?:[^\w\r\n]|[_dswDSW0abvfe]|[xuU]\{\w+\})")
_SURE_IN_STRING = re.compile(r"\\(?:[/'.*+?^]|[dswDSWvf](?![A-Za-z])|[xuU]\{\w+\})")
_SHORTHAND = re.compile(r"\\[dswDSW](?:[*+?]|\{[0-9,]+\})?")
_WINDOWS_PATH = re.compile(r'"[A-Za-z]:\\(?![dswDSW](?![A-Za-z]))')
_BACKSLASH = re.compile(r'\\([\\"])?')
_REPEAT_AHEAD = re.compile(r"[ \t]*(?:[*+?]|\{[0-9])")


class _UnclearError(Exception):
    """An escape that GBNF cannot spell, or whose meaning cannot be told."""


def first_foreign_escape(text: str) -> re.Match[str] | None:
    return next((found for found in _ANY_ESCAPE.finditer(text) if found["foreign"]), None)


def respell(terminal: str) -> str | None:
    """A string or class with only the escapes that GBNF has."""
    try:
        return _respell_class(terminal) if terminal[0] == "[" else _respell_string(terminal)
    except _UnclearError:
        return None


def respelling(source: str, span: Span) -> Fix | None:
    """The fix for the string or class at a span, which holds a foreign escape."""
    text = source[span.start : span.end]
    if _WINDOWS_PATH.match(text):
        return guess(span, _BACKSLASH.sub(lambda found: found[0] if found[1] else r"\\", text))
    if not (respelled := respell(text)):
        return None
    certain = _SURE_IN_CLASS if text[0] == "[" else _SURE_IN_STRING
    foreign = (found for found in _ANY_ESCAPE.finditer(text) if found["foreign"])
    sure = all(certain.match(text, found.start()) for found in foreign)
    if text[0] == "[" or not _is_pattern(text):
        return replace(span, respelled, sure=sure)
    if _REPEAT_AHEAD.match(source, span.end) and not _SHORTHAND.fullmatch(text[1:-1]):
        # llama-server writes INV-\d{4} as "INV-\d"{4,4}, so the count is for the last part alone.
        is_list = respelled[0] == "(" and not re.search("[(|]", text)
        return guess(span, respelled[1:-1] if is_list else respelled)
    rest = _ANY_ESCAPE.sub("", _SHORTHAND.sub("", text))
    return replace(span, respelled, sure=sure and not re.search(r"[.^$|()\[\]{}*+?]", rest))


def from_regex(pattern: str) -> str | None:
    """One GBNF item for a plain regular expression: no lookaround, flags or back references."""
    return gbnf_item(pattern)


def _meaning(escape: str) -> int | None:
    """The one character that a foreign escape stands for."""
    letter = escape[1]
    if letter in "pP" and len(escape) > 2:
        raise _UnclearError
    if len(escape) > 2:
        code = int(escape[2:].strip("{}"), 16)
        if code > 0x10FFFF:
            raise _UnclearError
        return code
    return _CONTROLS.get(letter) if letter.isalnum() else ord(letter)


def _shorthand_members(letter: str) -> str:
    return write_members(characters(read_class(_translate(f"\\{letter}"), Span(0, 0))))


def _respell_class(text: str) -> str:
    def member(found: re.Match[str]) -> str:
        if shorthand := found["shorthand"]:
            before, after = shorthand.replace("-", r"\x2D").rsplit("\\" + shorthand.strip("-")[1])
            return before + _shorthand_members(shorthand.strip("-")[1]) + after
        if not found["foreign"]:
            return found[0]
        code = _meaning(found[0])
        return "\\" + found[0] if code is None else write_member(code)

    return _CLASS_ESCAPE.sub(member, text)


def _respell_string(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        if not found["foreign"]:
            return found[0]
        # In "\begin" or "C:\files" the backslash is meant as itself.
        starts_word = len(found[0]) == 2 and text[found.start() + 1 : found.end() + 1].isalpha()
        code = None if starts_word else _meaning(found[0])
        return "\\" + found[0] if code is None else quote(chr(code))[1:-1]

    return _translate(text[1:-1]) if _is_pattern(text) else _ANY_ESCAPE.sub(character, text)


def _is_pattern(string: str) -> bool:
    return any(
        found[0][1] in "dswDSW" and not string[found.end()].isalpha()
        for found in _ANY_ESCAPE.finditer(string)
    )


def _translate(pattern: str) -> str:
    if not (item := from_regex(pattern)):
        raise _UnclearError
    return item
