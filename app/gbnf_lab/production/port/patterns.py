"""Rewrites a pattern in the few constructs that every engine reads alike."""

import functools
from typing import NamedTuple

from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.expressions import (
    ANY_TEXT,
    EMPTY,
    NOTHING,
    Alternation,
    Chars,
    Concatenation,
    Expression,
    Lookaround,
    Nonterminal,
    Repetition,
    Text,
    lengths,
    rebuild,
    repeat,
    walk,
)
from gbnf_lab.grammar.regex.patterns import nonempty_rounds
from gbnf_lab.grammar.syntax.counts import write_counts
from gbnf_lab.production.engines.converter.patterns import pattern_faults, pattern_meaning
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.port.counts import MOST_REPEATS, count_ranges

_IN_BRACKETS = frozenset(".^$*+?(){}|")
_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r", "\\": r"\\", "[": r"\[", "]": r"\]"}
_DASH = charsets.of("-")
_MOST_LENGTH = 100_000
_ANY_CHARACTER = r"([^\n]|\n)"
_PLAIN_CHARACTER = r'[^"\\\x00-\x1F]'


class PortedPattern(NamedTuple):
    """A pattern that every engine takes, and what the rewrite lost."""

    pattern: str | None  # None if the keyword is to go.
    loss: str | None = None  # What it no longer asks for.


@functools.lru_cache(maxsize=256)
def port_pattern(pattern: str) -> PortedPattern:
    meaning = pattern_meaning(pattern)
    if meaning is None or meaning is NOTHING:
        return PortedPattern(None, "is removed, since no grammar can express it")
    looks_around = any(isinstance(item, Lookaround) for item in walk(meaning, into_rules=True))
    losses = ["its lookarounds and inner anchors"] * looks_around
    exact = _plain(meaning)
    for form, lost in ((exact, []), (_unbounded(exact), ["its large counts"])):
        lost = losses + lost
        if _is_any_text(form):
            return PortedPattern(None, "is removed with its lookarounds" if lost else None)
        text = f"^{_write(form)}$"
        faults = (fault for engine in Engine for fault in pattern_faults(text, engine))
        if len(text) <= _MOST_LENGTH and not any(fault.effect.is_failure for fault in faults):
            return PortedPattern(text, f"loses {' and '.join(lost)}" if lost else None)
    return PortedPattern(None, "is removed, since it is too large for the engines")


def with_plain_padding(pattern: str) -> str:
    """A ported pattern whose open ends take nothing that JSON must escape, which is tighter."""
    return pattern.replace(_ANY_CHARACTER, _PLAIN_CHARACTER)


def _is_any_text(item: Expression) -> bool:
    return all(part is ANY_TEXT for part in getattr(item, "items", [item]))


def _plain(item: Expression) -> Expression:
    """The item without names, assertions, and endless repeats of what can be empty."""
    if item is ANY_TEXT:
        return item
    if isinstance(item, Nonterminal):
        return _plain(item.body)
    if isinstance(item, Lookaround):
        return EMPTY
    item = rebuild(item, _plain)
    if isinstance(item, Repetition) and item.high is None and not lengths(item.item)[0]:
        return repeat(nonempty_rounds(item.item), 0, None)
    return item


def _unbounded(item: Expression) -> Expression:
    item = item if item is ANY_TEXT else rebuild(item, _unbounded)
    if isinstance(item, Repetition) and max(item.low, item.high or 0) > MOST_REPEATS // 8:
        return _plain(repeat(item.item, min(item.low, MOST_REPEATS), None))
    return item


def _write(item: Expression) -> str:
    if isinstance(item, Text):
        return "".join(map(_literal, item.text))
    if isinstance(item, Chars):
        return _set(item.members)
    if isinstance(item, Concatenation):
        return "".join(map(_write, item.items))
    if isinstance(item, Alternation):
        return f"({'|'.join(map(_write, item.options))})"
    assert isinstance(item, Repetition)
    atom, ranges = _atom(item.item), count_ranges(item.low, item.high)
    if len(ranges) == 1:
        return atom + write_counts(item.low, item.high)
    return f"({'|'.join(atom + write_counts(*one) for one in ranges)})"


def _atom(item: Expression) -> str:
    """The item as one unit for a repeat. Only a plain ASCII character is that by itself."""
    text = _write(item)
    if isinstance(item, Text) and len(item.text) == 1:
        return text if len(text) == 1 and text.isascii() and text != '"' else _bracketed(item.text)
    return text if isinstance(item, Chars | Alternation) else f"({text})"


def _literal(character: str) -> str:
    return _bracketed(character) if character in _IN_BRACKETS else _spelled(character)


def _bracketed(character: str) -> str:
    return f"[{_member(character)}]" if character != "-" else "[-]"


def _spelled(character: str) -> str:
    code = ord(character)
    if character in _ESCAPES or character.isprintable() or code > 0xFFFF:
        return _ESCAPES.get(character, character)
    return f"\\x{code:02X}" if code < 0x100 else f"\\u{code:04X}"


def _member(character: str) -> str:
    return f"\\x{ord(character):02X}" if character in "^-" else _spelled(character)


def _set(members: charsets.CharSet) -> str:
    if members == charsets.EVERY:
        return _ANY_CHARACTER
    if members == ~charsets.LINE_BREAKS:
        return "."
    is_negated = members < 0
    members = ~members if is_negated else members
    spans = "".join(
        _member(chr(low)) + "-" * (high > low + 1) + _member(chr(high)) * (high > low)
        for low, high in charsets.ranges(members & ~_DASH)
    )
    return f"[{'^' * is_negated}{spans}{'-' * bool(members & _DASH)}]"
