"""Other languages' notation that happens to be valid GBNF, with another meaning."""

import re
from collections.abc import Iterator
from itertools import pairwise

from gbnf_lab.grammar.characters import write_members
from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, excerpt, replace, warning
from gbnf_lab.grammar.facts import Facts
from gbnf_lab.grammar.foreign import spell_code_points
from gbnf_lab.grammar.lexicon import LOOSE_NAME
from gbnf_lab.grammar.nodes import Alternative, AnyChar, CharClass, Literal, Repeat, Span, TokenSet
from gbnf_lab.grammar.refusals import as_reference

CODE = "borrowed-notation"
_LONGEST_OPTION = 1000
_OPTION_PART = re.compile(
    r"""(?P<string>"(?:[^"\\\]\n]|\\.)+"|'[^'\]\n]+')"""
    rf"|(?P<name>{LOOSE_NAME}|<[\w -]+>)|(?P<open>\[)|(?P<close>\])|[\s|,(){{}}*+?]+"
)
_HAS_WORDS = re.compile(r"""\[\s*(?:["'<]|[\w-]{2})""")


def optional_in_brackets(facts: Facts) -> Iterator[Diagnostic]:
    for item in facts.all(CharClass):
        if closer := _option_end(facts, item):
            start = item.span.start
            is_repeated = facts.source[closer.end : closer.end + 1] in ("*", "+", "?")
            edits = Edit(Span(start, start + 1), "("), Edit(closer, ")" if is_repeated else ")?")
            message = "Square brackets match one character of a set. An option is written ( … )?."
            yield warning(CODE, item.span, message, Fix("Use parentheses", edits))


def _option_end(facts: Facts, item: CharClass) -> Span | None:
    """The closing bracket, if what stands before it reads as strings and names of rules."""
    source, offset = facts.source, item.span.start
    if not _HAS_WORDS.match(source, offset):
        return None
    depth, names, strings = 0, 0, []
    while part := _OPTION_PART.match(source, offset, item.span.start + _LONGEST_OPTION):
        offset = part.end()
        if part["name"] and part["name"] not in facts.rules:
            break
        names += bool(part["name"])
        strings += [part["string"][1:-1]] if part["string"] else []
        depth += bool(part["open"]) - bool(part["close"])
        if not depth:
            # ["'"] and ["-+"] are sets of characters, with needless quotes.
            has_text = any(text.strip()[:1].isalnum() or text in ("-", "+") for text in strings)
            return Span(offset - 1, offset) if names or has_text else None
    return None


def dotted_range(facts: Facts) -> Iterator[Diagnostic]:
    for alternative in facts.all(Alternative) if ".." in facts.source else ():
        solid = [item for item in alternative.items if not isinstance(item, AnyChar)]
        for low, high in pairwise(solid):
            match low, high.item if isinstance(high, Repeat) else high:
                case Literal(codes=(first,)), Literal(codes=(last,), span=Span(end=end)):
                    between = facts.source[low.span.end : high.span.start].strip()
                    if first < last and between in ("..", "..."):
                        span, meant = Span(low.span.start, end), write_members(((first, last),))
                        message = f"Each dot matches any character. A range is written [{meant}]."
                        yield warning(CODE, span, message, replace(span, f"[{meant}]"))


def code_points_in_class(facts: Facts) -> Iterator[Diagnostic]:
    for item in facts.all(CharClass) if "#x" in facts.source else ():
        if (meant := spell_code_points(facts.text(item))) != facts.text(item):
            message = "In GBNF, #x is just # and x. A code point is written \\xHH or \\uHHHH."
            yield warning(CODE, item.span, message, replace(item.span, meant))


def lazy_repeat(facts: Facts) -> Iterator[Diagnostic]:
    for repeat in facts.all(Repeat) if "+?" in facts.source else ():
        if facts.source.endswith("+?", 0, repeat.span.end):
            span = Span(repeat.span.end - 2, repeat.span.end)
            message = "GBNF has no lazy repeats: +? means the same as *, so it may be empty."
            yield warning(CODE, span, message, replace(span, "+"))


def rule_in_angle_brackets(facts: Facts) -> Iterator[Diagnostic]:
    for token in () if facts.resolve else facts.all(TokenSet):
        if fix := as_reference(facts, token):
            message = f"{excerpt(facts.text(token))} is a token of the model, not the rule."
            yield warning(CODE, token.span, message, fix)


CHECKS = (
    optional_in_brackets,
    dotted_range,
    code_points_in_class,
    lazy_repeat,
    rule_in_angle_brackets,
)
