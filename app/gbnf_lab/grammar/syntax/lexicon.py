"""The words of GBNF, as patterns for the lexer and the highlighter."""

import re
from collections.abc import Iterable

BOM = "\ufeff"
DEFINE = "::="
NAME = re.compile(r"[A-Za-z0-9-]+")
# What people take for a name. The lexer reads it whole, so that the parser can rename it.
LOOSE_NAME = r"[\w-]+(?<!-(?=>))"
LINE_BREAK = re.compile(r"\r\n?|\n")
COMMENT = r"\#[^\r\n]*+"
ESCAPE = r'\\(?:x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|[trn\\"\[\]-])'
STRING = r'"(?:[^"\\]++|\\.)*+"'
CLASS = r"\[(?:[^\]\\]++|\\.)*+\]"

_GAP = rf"(?:[ \t\r\n]|{COMMENT})*+"
COUNT = re.compile(rf"\{{{_GAP}([0-9]++){_GAP}(?:(,){_GAP}([0-9]*+){_GAP})?\}}")
_IDS = r"[0-9]++(?:-[0-9]++)?"

WORD = re.compile(
    rf"""[ \t]*+(?:
        (?P<name>{LOOSE_NAME})
      | (?P<string>{STRING})
      | (?P<newline>{LINE_BREAK.pattern})
      | (?P<bar>\|)
      | (?P<define>{DEFINE})
      | (?P<class>{CLASS})
      | (?P<open>\()
      | (?P<close>\))
      | (?P<repeat>[*+?]|{COUNT.pattern})
      | (?P<comment>{COMMENT})
      | (?P<any>\.)
      | (?P<token>!?<(?:\[{_IDS}(?:,{_IDS})*+\]|(?!\[)[^>]*+)>)
      | (?P<other>.)
    )""",
    re.VERBOSE | re.DOTALL,
)


def line_start(source: str, offset: int) -> int:
    start = source.rfind("\n", 0, offset) + 1
    return max(start, source.rfind("\r", start, offset) + 1, int(source.startswith(BOM)))


def line_end(source: str, offset: int) -> int:
    found = LINE_BREAK.search(source, offset)
    return found.start() if found else len(source)


def newline_of(source: str) -> str:
    """The line ending that added lines should have."""
    found = LINE_BREAK.search(source)
    return found[0] if found else "\n"


def read_number(digits: str) -> int:
    """The number, or some larger one than llama.cpp can hold. `int` refuses very long ones."""
    return int(digits.lstrip("0")[:21] or "0")


def one_line(text: str) -> str:
    """Valid GBNF items without the comments and line breaks between them."""
    if not LINE_BREAK.search(text):
        return text
    words = (
        (found.lastgroup or "", found[0].lstrip(" \t"))
        for found in WORD.finditer(text.rstrip(" \t"))
    )
    return join_words(word for word in words if word[0] not in ("comment", "newline"))


def join_words(words: Iterable[tuple[str, str]]) -> str:
    """Words, given as kind and text, with the usual spaces between them."""
    parts: list[str] = []
    previous = "open"
    for kind, text in words:
        tight = previous == "open" or kind in ("close", "repeat")
        parts.append(text if tight and (kind != "comment" or not parts) else " " + text)
        previous = kind
    return "".join(parts)
