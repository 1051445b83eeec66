"""Negated classes and dots that let through more, or less, than was meant."""

import re
from collections.abc import Iterator

from gbnf_lab.grammar.analysis.alphabet import characters, contains
from gbnf_lab.grammar.analysis.facts import Facts, explore
from gbnf_lab.grammar.analysis.overlap import onward_steps
from gbnf_lab.grammar.diagnostics import Diagnostic, Fix, excerpt, guess, warning
from gbnf_lab.grammar.fixes.edits import apart, rule_after
from gbnf_lab.grammar.fixes.loops import NEARBY, is_free_text
from gbnf_lab.grammar.syntax.characters import read_string, write_members
from gbnf_lab.grammar.syntax.nodes import (
    Alternative,
    AnyChar,
    CharClass,
    Item,
    Literal,
    Node,
    Ranges,
    Repeat,
    Rule,
)
from gbnf_lab.text import quote

_NEGATED_WORD = re.compile(r'\[\^(?:"((?:[^"\\]|\\.){2,})"|(</?[\w|]{2,}>))\]')
_LONGEST_WORD = 40
_QUOTE, _NEWLINE, _BACKSLASH = map(ord, '"\n\\')


def negated_word(facts: Facts) -> Iterator[Diagnostic]:
    for item in facts.all(CharClass):
        if item.negated and (found := _NEGATED_WORD.fullmatch(facts.text(item))):
            word = read_string(f'"{found[1] or found[2]}"', item.span).codes
            if not any(char.isalpha() for char in re.sub(r"\\(?:x..|.)", "", found[0])):
                continue
            message = (
                f"A class bans single characters, so this bans each one of "
                f"{excerpt(found[0][2:-1])} wherever it stands, not the sequence."
            )
            repeat = facts.parents[item]
            fix = None
            if isinstance(repeat, Repeat) and repeat.maximum is None:
                fix = _text_without(facts, repeat, repeat.minimum, word, ())
            yield warning("negated-word", item.span, message, fix)


def swallowed_marker(facts: Facts) -> Iterator[Diagnostic]:
    for repeat in facts.all(Repeat):
        if repeat.maximum is None and is_free_text(char := _unwrapped(facts, repeat.item)):
            for place, following in _places(facts, repeat):
                yield from _swallowed(facts, place, following, repeat.minimum, char)


def _swallowed(
    facts: Facts, place: Item, following: list[Node], minimum: int, char: CharClass | AnyChar
) -> Iterator[Diagnostic]:
    if not following or not isinstance(marker := following[0], Literal) or not marker.codes:
        return
    allowed = characters(char)
    # Any later character that the free text cannot match does force the ending.
    required = (code for node in following if isinstance(node, Literal) for code in node.codes)
    if all(contains(allowed, code) for code in required):
        message = (
            f"{excerpt(facts.text(place))} also matches {excerpt(facts.text(marker))}, so the "
            "model can write that and go on: the ending is never forced."
        )
        banned = char.ranges if isinstance(char, CharClass) else ()
        fix = _text_without(facts, place, minimum, marker.codes, banned)
        yield warning("swallowed-marker", place.span, message, fix)


def _unwrapped(facts: Facts, node: Node) -> Node:
    """The item itself, behind any references and parentheses that hold nothing else."""
    for _ in range(NEARBY):
        if isinstance(node, Repeat) or len(children := facts.children(node)) != 1:
            break
        node = children[0]
    return node


def _places(facts: Facts, item: Item) -> Iterator[tuple[Item, list[Node]]]:
    """Where the item, or a wrapper of it, stands in a sequence, with the items after it."""

    def wrappers(node: Node) -> list[Node]:
        users = facts.users(node)[:NEARBY]
        return [
            user
            for user in users
            if not isinstance(user, Repeat) and len(facts.children(user)) == 1
        ]

    for node in explore(item, wrappers, NEARBY):
        if not isinstance(node, Rule | Alternative):
            yield node, [_unwrapped(facts, after) for after in facts.neighbours(node)[1]]


def _text_without(
    facts: Facts, place: Item, minimum: int, word: tuple[int, ...], banned: Ranges
) -> Fix | None:
    """Replaces free text with text that lacks a word: one rule for each length of it just seen."""
    if minimum > 1 or len(word) > _LONGEST_WORD or max(word) > 0x10FFFF or not facts.is_sound:
        return None
    if len(word) == 1:
        others = write_members((*banned, (word[0], word[0])))
        return guess(place.span, f"[^{others}]{'+' if minimum else '*'}")
    rule = facts.rule_of(place)
    names = [facts.fresh_names.like(f"{rule.name}-text") for _ in word]
    choices = []
    for seen in range(len(word)):
        onward = onward_steps(word, seen)
        others = write_members((*banned, *((code, code) for code in onward)))
        steps = [f"{quote(chr(code))} {names[n]}" for code, n in onward.items() if n < len(word)]
        choices.append(" | ".join([f"[^{others}] {names[0]}", *steps]))
    lines = [f"{name} ::= ({choice})?" for name, choice in zip(names, choices, strict=True)]
    start = apart(facts.source, place.span, f"({choices[0]})" if minimum else names[0])
    title = f"Match any text without {excerpt(quote(''.join(map(chr, word))))}"
    return Fix(title, (start, rule_after(facts.source, rule, *lines)), sure=False)


def raw_control_characters(facts: Facts) -> Iterator[Diagnostic]:
    has_braces = any(ord("{") in literal.codes for literal in facts.all(Literal))
    for item in facts.all(CharClass):
        if not item.negated or not contains(item.ranges, _QUOTE) or contains(item.ranges, _NEWLINE):
            continue
        is_json = has_braces or contains(item.ranges, _BACKSLASH)
        if is_json and any(_is_quoted(facts, node) for node in explore(item, facts.users, NEARBY)):
            message = (
                "This string can hold raw line breaks and other control characters, "
                "which JSON does not allow."
            )
            text = facts.text(item)
            end = len(text) - (2 if text.endswith("-]") and text[-3] != "\\" else 1)
            fix = guess(item.span, rf"{text[:end]}\x00-\x1F{text[end:]}")
            yield warning("raw-control-characters", item.span, message, fix)


def _is_quoted(facts: Facts, node: Node) -> bool:
    match facts.neighbours(node):
        case (*_, Literal(codes=(*_, opening))), (Literal(codes=(closing, *_)), *_):
            return opening == closing == _QUOTE
    return False


CHECKS = negated_word, swallowed_marker, raw_control_characters
