"""Character classes that hold something else than their author thought."""

import re
from collections.abc import Iterator
from string import punctuation

from gbnf_lab.grammar.analysis.alphabet import intersect
from gbnf_lab.grammar.analysis.facts import Facts
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity, excerpt, guess, replace, warning
from gbnf_lab.grammar.parsing.escapes import respell
from gbnf_lab.grammar.syntax.characters import MEMBER, code_of, write_members
from gbnf_lab.grammar.syntax.nodes import CharClass, Literal, Ranges, Span

_NUMBERS = re.compile(r"\[(?:[0-9]+-[0-9]{2,}|[1-9][0-9]+-[0-9]+)\]")
_DOUBLED = re.compile(r"\\\\(x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|[ntrdsw](?![A-Za-z]))|\\.")
_SPACED = re.compile(r"\\.|(?<!-)(\w)(?: +- *|- +)(\w)(?!-)")
_BLOCKS = ((0x30, 0x39), (0x41, 0x5A), (0x61, 0x7A))


def empty_class(facts: Facts) -> Iterator[Diagnostic]:
    for item in facts.all(CharClass):
        if not item.ranges:
            message = "llama.cpp reads an empty class as nothing at all."
            fix = guess(item.span, "." if item.negated else '"[]"')
            yield warning("empty-class", item.span, message, fix)


def odd_class(facts: Facts) -> Iterator[Diagnostic]:
    """The first oddity of each class, since one mistake sets off the later checks too."""
    harmless = set()
    for item in facts.all(CharClass):
        if (text := facts.text(item)) not in harmless:
            found = _double_escape(item, text) or _numbers(item, text) or _spaced(item, text)
            if problems := [found] if found else list(_odd_ranges(item, text)):
                yield from problems
            else:
                harmless.add(text)


def _double_escape(item: CharClass, text: str) -> Diagnostic | None:
    doubled = [found for found in _DOUBLED.finditer(text) if found[1]]
    # ["\\n] could be a set of escape letters; [^\\n] and [\\t\\n] could not.
    is_alone = len(doubled) == 1 and text.strip("[^] ") == doubled[0][0]
    if not (is_alone or len(doubled) > 1 or any(len(found[1]) > 1 for found in doubled)):
        return None
    meant = respell(_DOUBLED.sub(lambda found: found[0][1:] if found[1] else found[0], text))
    message = (
        f"{doubled[0][0]} is a backslash and then {doubled[0][1]}, not one character. "
        "The class seems to be escaped twice."
    )
    return warning("double-escape", item.span, message, guess(item.span, meant) if meant else None)


def _numbers(item: CharClass, text: str) -> Diagnostic | None:
    if not _NUMBERS.fullmatch(text):
        return None
    message = f"A class matches one character, so {excerpt(text)} is not a range of numbers."
    return warning("suspicious-range", item.span, message)


def _spaced(item: CharClass, text: str) -> Diagnostic | None:
    spaced = (found for found in _SPACED.finditer(text) if found[1] and found[1] < found[2])
    if not (first := next(spaced, None)):
        return None
    meant = _SPACED.sub(lambda found: f"{found[1]}-{found[2]}" if found[1] else found[0], text)
    message = (
        f"A space in a class is a character like any other, so {first[0]} is not the range "
        f"from {first[1]} to {first[2]}."
    )
    return warning("suspicious-range", item.span, message, guess(item.span, meant))


def _odd_ranges(item: CharClass, text: str) -> Iterator[Diagnostic]:
    members = list(MEMBER.finditer(text, 1 + item.negated, len(text) - 1))
    marks = [member for member in members if member[1] in punctuation]
    # Among single marks, a lone range of marks is usually a hyphen that was meant as itself.
    is_list = len(marks) > 1 and sum(bool(member[2]) for member in marks) == 1
    for member in members:
        if member[2] and (found := _odd_range(member, is_list)):
            code, message, meant = found
            span = Span(item.span.start + member.start(), item.span.start + member.end())
            message = f"The range {excerpt(member[0])} {message}."
            yield warning(code, span, message, guess(span, write_members(meant)))


def _odd_range(member: re.Match[str], is_list: bool) -> tuple[str, str, Ranges] | None:
    """The code, what is wrong, and what was probably meant."""
    low, high = code_of(member[1]), code_of(member[2])
    with_hyphen = ((low, low), (ord("-"), ord("-")), (high, high))
    if low > high:
        meant: Ranges = _BLOCKS[:0:-1] if member[0] == "a-Z" else ((high, low),)
        has_mark = member[1] in punctuation or member[2] in punctuation
        return "reversed-range", "runs backwards and is empty", with_hyphen if has_mark else meant
    blocks = intersect(((low, high),), _BLOCKS)
    if len(blocks) > 1 and member[0].isascii() and (member[1] + member[2]).isalnum():
        return "suspicious-range", "also holds the punctuation that lies between", blocks
    if is_list and _is_accident(member[1], member[2]):
        message = f"holds {high - low + 1} characters; its hyphen does not stand for itself"
        return "suspicious-range", message, with_hyphen
    return None


def _is_accident(low: str, high: str) -> bool:
    if low not in punctuation or high not in punctuation or high == "~":
        return False
    return low + high not in (",.", "!/", ":@")


def escaped_hyphen(facts: Facts) -> Iterator[Diagnostic]:
    if "\\-" not in facts.source:
        return
    for items, meant in (facts.all(CharClass), r"\x2D"), (facts.all(Literal), "-"):
        for item in items:
            for found in re.finditer(r"\\.", facts.text(item)):
                if found[0] == "\\-":
                    span = Span(item.span.start + found.start(), item.span.start + found.end())
                    message = "This loads, but older llama.cpp builds refuse the escape \\-."
                    fix = replace(span, meant)
                    yield Diagnostic(Severity.NOTE, "escaped-hyphen", span, message, fix)


CHECKS = empty_class, odd_class, escaped_hyphen
