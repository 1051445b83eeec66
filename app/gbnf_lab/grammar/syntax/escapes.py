"""Escapes and regular expressions from other languages, respelled as GBNF."""

import re

from gbnf_lab.grammar.analysis.alphabet import characters
from gbnf_lab.grammar.syntax.characters import read_class, write_member, write_members
from gbnf_lab.grammar.syntax.lexicon import CLASS, ESCAPE
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import quote

_SHORTHANDS = {"d": "0-9", "s": r" \t\n\r", "w": "a-zA-Z0-9_"}
_CONTROLS = {"0": 0, "a": 7, "b": 8, "v": 11, "f": 12, "e": 27}
_FOREIGN = r"\\(?:[xuU]\{[0-9A-Fa-f]{1,6}\}|[xuU][0-9A-Fa-f]{1,7}|[pP]\{\w+\}|.)"
_ANY_ESCAPE = re.compile(rf"{ESCAPE}|(?P<foreign>{_FOREIGN})", re.DOTALL)
# A hyphen beside a shorthand is itself, and would make a range once that is spelled out.
_CLASS_ESCAPE = re.compile(rf"(?P<shorthand>-?\\[dswDSW]-?)|{_ANY_ESCAPE.pattern}", re.DOTALL)
_REGEX_PART = re.compile(
    rf"(?P<class>{CLASS})|(?P<escape>{ESCAPE}|{_FOREIGN})|(?P<open>\((?:\?:|\?P?<\w+>)?)"
    r"|(?P<repeat>[*+?]|\{[0-9]+,?[0-9]*\})[?+]?|(?P<plain>.)",
    re.DOTALL,
)


class _UnclearError(Exception):
    """GBNF has no spelling for this, or its meaning cannot be told."""


def first_foreign_escape(text: str) -> re.Match[str] | None:
    return next((found for found in _ANY_ESCAPE.finditer(text) if found["foreign"]), None)


def respell(terminal: str) -> str | None:
    """A string or class with only the escapes that GBNF has."""
    try:
        return _respell_class(terminal) if terminal[0] == "[" else _respell_string(terminal)
    except _UnclearError:
        return None


def from_regex(pattern: str) -> str | None:
    """One GBNF item for a plain regular expression: no lookaround, flags or back references."""
    try:
        return _translate(pattern)
    except _UnclearError:
        return None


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
    members = _SHORTHANDS[letter.lower()]
    if letter.islower():
        return members
    return write_members(characters(read_class(f"[^{members}]", Span(0, 0))))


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

    if any(
        found[0][1] in "dswDSW" and not text[found.end()].isalpha()
        for found in _ANY_ESCAPE.finditer(text)
    ):
        return _translate(text[1:-1])
    return _ANY_ESCAPE.sub(character, text)


def _translate(pattern: str) -> str:
    parts = list(_REGEX_PART.finditer(pattern.removeprefix("^")))
    if parts and parts[-1][0] == "$":
        parts.pop()
    words: list[str] = []
    depth, in_string = 0, False
    for index, part in enumerate(parts):
        word = _regex_word(part)
        depth += (word == "(") - (word == ")")
        repeated = index + 1 < len(parts) and parts[index + 1]["repeat"]
        if depth < 0 or (part["repeat"] and (not words or words[-1] in "(|")):
            raise _UnclearError
        if in_string and word[0] == '"' and not repeated:
            words[-1] = words[-1][:-1]
            words.append(word[1:])
        else:
            joined = part["repeat"] or word == ")" or not words or words[-1] == "("
            words += [word] if joined else [" ", word]
        in_string = word[0] == '"'
    if depth or not words:
        raise _UnclearError
    return f"({''.join(words)})" if " " in words else "".join(words)


def _regex_word(part: re.Match[str]) -> str:
    text = part[0]
    match part.lastgroup:
        case "class":
            return _respell_class(text)
        case "open":
            return "("
        case "repeat":
            return part["repeat"]
        case "escape" if text[1] in "dswDSW":
            return f"[{'^' * text[1].isupper()}{_SHORTHANDS[text[1].lower()]}]"
        case "escape" if text[1] in "xuUtnr" or not text[1].isalnum():
            return quote(text[1]) if text[1] in "[]-" else _respell_string(f'"{text}"')
        case "plain" if text not in "^$[\\":
            return {".": r"[^\n]", "|": "|", ")": ")"}.get(text, quote(text))
    raise _UnclearError
