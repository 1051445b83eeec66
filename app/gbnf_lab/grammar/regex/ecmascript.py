"""Respells an ECMAScript pattern so that Python's regex parser reads the same meaning."""

import functools
import re
import sys
from dataclasses import dataclass

lazy import numpy as np
lazy import regex

from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import quote, shorten

MAX_PATTERN_LENGTH = 50_000
MAX_PATTERN_DEPTH = 48

_ESCAPE = r"""\\(?: u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2} | [ux]\{[0-9a-fA-F]+\}
    | u[0-9a-fA-F]{4} | x[0-9a-fA-F]{2} | c[A-Za-z]
    | [pP](?:\{[^}]{0,80}\}|[A-Z]) | 0[0-7]{0,2} | . )"""
_TOKEN = re.compile(
    rf"""(?P<reference> \\[1-9][0-9]? | \\k<\w+> | \(\?P=\w+\) )
    | (?P<escape> {_ESCAPE} )
    | (?P<set> \[ (?: \[:[a-z]+:\] | \\. | [^\]\\] )*+ \] )
    | (?P<name> \(\?P?<[\w$]+> )
    | (?P<behind> \(\?<[=!] )
    | (?P<ahead> \(\?[=!] )
    | (?P<foreign> \(\?[>(] | (?:[*+?]|\{{[0-9]+,?[0-9]*\}})\+ )
    | (?P<flags> \(\?[a-zA-Z-]+[:)] )
    | (?P<count> \{{[0-9]+,?[0-9]*\}} )
    | .""",
    re.VERBOSE | re.DOTALL,
)
_SET_MEMBER = re.compile(rf"{_ESCAPE} | \[:[a-z]+:\] | .", re.VERBOSE | re.DOTALL)
_SHORTHANDS = {"d": charsets.DIGITS, "w": charsets.WORD, "s": charsets.SPACES}
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ASSERTIONS = {r"\b": r"\b", r"\B": r"\B", r"\A": r"\A", r"\Z": r"\Z", r"\z": r"\Z"}
_MAX_WEIGHT = 4 * MAX_PATTERN_LENGTH
_MAX_COUNT_DIGITS = 9


class PatternError(Exception):
    """A pattern that is malformed, or that no grammar can express."""

    def __init__(self, span: Span, reason: str) -> None:
        super().__init__(reason)
        self.span = span
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Respelled:
    """A pattern in Python's syntax, with the way back to places in the original."""

    pieces: tuple[tuple[str, Span], ...]  # Each with its place in the original.
    group_names: tuple[str | None, ...]
    obstacle: PatternError | None  # Why the pattern can be matched, but not written as a grammar.
    weight: int  # Its length, with more for large classes.

    @property
    def text(self) -> str:
        return "".join(piece for piece, _ in self.pieces)

    def origin(self, offset: int) -> Span:
        for piece, span in self.pieces:
            if (offset := offset - len(piece)) < 0:
                return span
        return self.pieces[-1][1]


def respell(source: str) -> Respelled:
    if len(source) > MAX_PATTERN_LENGTH:
        raise PatternError(Span(0, 1), f"a pattern may have {MAX_PATTERN_LENGTH:,} characters")
    pieces: list[tuple[str, Span]] = []
    names: list[str | None] = []
    obstacle = None
    open_groups: list[str | None] = []
    weight = 0
    for token in _TOKEN.finditer(source):
        text, kind, span = token[0], token.lastgroup, Span(*token.span())
        looks_ahead = kind == "ahead" or text in ("$", r"\b", r"\B", r"\Z", r"\z")
        if reason := _obstacle(text, kind, looks_ahead and "behind" in open_groups):
            obstacle = obstacle or PatternError(span, reason)
        if kind == "name":
            names.append(text[text.index("<") + 1 : -1])
        elif text == "(" and not source.startswith("?", span.end):
            names.append(None)
        if text.startswith("(") and not text.endswith(")"):
            open_groups.append(kind)
        elif text == ")" and open_groups:
            open_groups.pop()
        try:
            pieces.append((piece := _piece(text, kind, names), span))
        except ValueError as error:
            raise PatternError(span, str(error)) from error
        if len(open_groups) > MAX_PATTERN_DEPTH:
            raise PatternError(span, f"groups may nest {MAX_PATTERN_DEPTH} deep")
        weight += len(piece) + charsets.weight(charsets.of(max(piece)))
        if weight > _MAX_WEIGHT:
            raise PatternError(span, "the pattern's character classes are too large")
    if re.match(r"\^\(\?[a-z]+\)", source):  # Python wants flags first, but ^(?i) is common.
        pieces[:2] = pieces[1::-1]
    return Respelled(tuple(pieces), tuple(names), obstacle, weight)


def _obstacle(text: str, kind: str | None, looks_both_ways: bool) -> str | None:
    if kind == "reference":
        return f"a grammar cannot express the backreference {quote(text)}"
    if kind == "foreign":
        return "a grammar cannot express atomic groups, possessive repeats or conditions"
    if kind == "flags" and set(text[2:-1]) - set("ims-"):
        return f"{quote(text)} is not supported; the flags are i, m and s"
    return "a lookbehind that also looks ahead is not supported" if looks_both_ways else None


def _piece(text: str, kind: str | None, names: list[str | None]) -> str:
    if kind == "name":
        return "("
    if kind == "reference" and not text[1].isdigit():
        if (name := re.split("[<=]", text)[1][:-1]) not in names:
            raise ValueError(f"no earlier group is named {quote(name)}")
        return f"(?:\\{names.index(name) + 1})"
    if kind == "set":
        return _set(text)
    if kind == "escape":
        return _ASSERTIONS.get(text) or _spell(_member(text))
    if kind == "count" and max(map(len, text[1:-1].split(","))) > _MAX_COUNT_DIGITS:
        raise ValueError(f"a repeat count may have {_MAX_COUNT_DIGITS} digits")
    if text == "[":
        raise ValueError('this character class has no closing "]"')
    return r"\{" if text == "{" else text  # Python alone reads {,3} as a count.


def _set(text: str) -> str:
    negated = text.startswith("[^")
    written = _SET_MEMBER.findall(text[1 + negated : -1])
    members = index = 0
    while index < len(written):
        first = _member(written[index])
        if index + 2 < len(written) and written[index + 1] == "-":
            last = _member(written[index + 2])
            if first.bit_count() == last.bit_count() == 1:
                if first > last:
                    backwards = "".join(written[index : index + 3])
                    raise ValueError(f"the range {quote(backwards)} runs backwards")
                first = charsets.span(first.bit_length() - 1, last.bit_length() - 1)
            else:  # Beside a shorthand, as in [\w-.], a dash is itself.
                first |= last | charsets.of("-")
            index += 2
        members |= first
        index += 1
    return _spell(members, negated=negated)


def _member(text: str) -> charsets.CharSet:
    """The characters that one character, escape or POSIX class stands for."""
    if len(text) == 1:
        return charsets.of(text)
    letter, rest = text[1], text[2:].strip("{}")
    if text.startswith("["):
        return _property(text) & charsets.span(0, 0x7F)
    if letter.lower() in _SHORTHANDS or (letter in "pP" and rest):
        members = _property(rf"\p{{{rest}}}") if rest else _SHORTHANDS[letter.lower()]
        return ~members if letter.isupper() else members
    if letter in "ux" and rest:
        if "\\" in rest:
            return charsets.of(bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be"))
        if int(rest, 16) > sys.maxunicode:
            raise ValueError(f"{quote(shorten(text, 20))} is beyond Unicode")
        return 1 << int(rest, 16)
    if letter == "0":
        return 1 << int(text[1:], 8)
    if letter == "c" and rest:
        return 1 << ord(rest) % 32
    if letter.isascii() and letter.isalnum() and letter not in _CONTROLS:
        # Other dialects give \h or \Q a meaning, so reading them as plain letters would mislead.
        raise ValueError(f"{quote(text)} is not a known escape")
    return charsets.of(_CONTROLS.get(letter, letter))


@functools.lru_cache(maxsize=64)
def _property(name: str) -> charsets.CharSet:
    try:
        runs = regex.finditer(f"[{name}]+", _every_character())
    except regex.error as error:
        raise ValueError(f"{quote(name)} is not a known class of characters") from error
    return sum(charsets.span(run.start(), run.end() - 1) for run in runs)


@functools.cache
def _every_character() -> str:
    return np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _spell(members: charsets.CharSet, *, negated: bool = False) -> str:
    if members == 0:
        members, negated = charsets.EVERY, not negated
    inside = "".join(
        re.escape(chr(low)) + (f"-{re.escape(chr(high))}" if high > low else "")
        for low, high in charsets.ranges(members)
    )
    return f"[{'^' * negated}{inside}]"


def escape_literal(text: str) -> str:
    """The text as an ECMAScript pattern, which refuses some escapes that `re.escape` writes."""
    return re.sub(r"[.^$|()*+?\[\]{}\\]", r"\\\g<0>", text)
