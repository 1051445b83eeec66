"""Reading and writing the characters of strings and classes."""

import re
import sys
from functools import lru_cache

from gbnf_lab.grammar.syntax.lexicon import ESCAPE
from gbnf_lab.grammar.syntax.nodes import CharClass, Literal, Ranges, Span
from gbnf_lab.text import escape_code_point, quote

_CHARACTER = re.compile(rf"{ESCAPE}|.", re.DOTALL)
MEMBER = re.compile(rf"({_CHARACTER.pattern})(?:-({_CHARACTER.pattern}))?", re.DOTALL)
_CONTROLS = {"t": 9, "n": 10, "r": 13}


def code_of(written: str) -> int:
    """The code point of one character or one valid escape."""
    if len(written) > 2:
        return int(written[2:], 16)
    return ord(written) if len(written) == 1 else _CONTROLS.get(written[1], ord(written[1]))


def read_string(text: str, span: Span) -> Literal:
    return Literal(_codes(text), span)


@lru_cache(maxsize=1024)
def _codes(text: str) -> tuple[int, ...]:
    body = text[1:-1]
    return tuple(map(code_of, _CHARACTER.findall(body)) if "\\" in body else map(ord, body))


def read_class(text: str, span: Span) -> CharClass:
    return CharClass(_ranges(text), text[1] == "^", span)


@lru_cache(maxsize=256)
def _ranges(text: str) -> Ranges:
    members = MEMBER.findall(text, 1 + (text[1] == "^"), len(text) - 1)
    return tuple((code_of(low), code_of(high or low)) for low, high in members)


def write_member(code: int) -> str:
    """A character as it may stand anywhere in a class, in older llama.cpp builds too."""
    if code > sys.maxunicode or chr(code) in "^-":
        return escape_code_point(code)
    char = chr(code)
    if char in "[]":
        return "\\" + char
    if char == '"':
        return char
    return quote(char)[1:-1] if char.isprintable() or code < 0x80 else escape_code_point(code)


def write_members(ranges: Ranges) -> str:
    return "".join(
        write_member(low) + ("" if low == high else "-" + write_member(high))
        for low, high in ranges
    )


def write_any_case(text: str) -> str:
    """One item for a text whose ASCII letters may have either case."""
    items = [
        f"[{part.lower()}{part.upper()}]" if part.isascii() and part.isalpha() else quote(part)
        for part in re.findall("[A-Za-z]|[^A-Za-z]+", text)
    ]
    return items[0] if len(items) == 1 else f"({' '.join(items)})"
