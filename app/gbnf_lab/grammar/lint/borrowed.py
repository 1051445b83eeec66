"""Other languages' notation that happens to be valid GBNF, with another meaning."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from string import ascii_lowercase

from gbnf_lab.grammar.analysis.facts import Facts
from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, excerpt, guess, replace, warning
from gbnf_lab.grammar.fixes.conventions import CONVENTIONAL
from gbnf_lab.grammar.limits import MAX_DIAGNOSTICS
from gbnf_lab.grammar.llama.refusals import as_reference
from gbnf_lab.grammar.parsing.foreign import spell_code_points
from gbnf_lab.grammar.syntax.characters import write_any_case, write_members
from gbnf_lab.grammar.syntax.lexicon import LOOSE_NAME, STRING
from gbnf_lab.grammar.syntax.nodes import (
    AnyChar,
    CharClass,
    Literal,
    Reference,
    Repeat,
    Span,
    TokenSet,
)
from gbnf_lab.text import quote

CODE = "borrowed-notation"
_DOTS = "These dots match any three characters. Write out what they stand for."
_MARKS = frozenset("-+.,;:!? ")
_LONGEST_OPTION = 1000
_OPTION_PART = re.compile(
    r"""(?P<string>"(?:[^"\\\]\n]|\\.)+"|'[^'\]\n]+')"""
    rf"|(?P<name>{LOOSE_NAME}|<[\w -]+>)|(?P<open>\[)|(?P<close>\])|[\s|,(){{}}*+?]+"
)
_UP_TO = re.compile(r" *(?:\.\.\.?|-|\| *\.\.\.? *\|) *")
_HAS_WORDS = re.compile(r"""\[\s*(?:["'<]|[^\W\d]\w)""")
_INNER_QUOTES = re.compile(r'"[^"\\\r\n]*+(?:"\w[\w -]*+(?<=\w)"[^"\\\r\n]*+)++"(?![^\s)|*+?])')
_QUOTED_CLASS = re.compile(r"\[(?=[^\[\]]*(?:a-z|A-Z|0-9))[^\[\]]++\]|\[\^[^\[\]]++\][*+]")
_CODE_POINT = re.compile(r"[ \t]*(#x(?:[0-9A-F]{1,6}|[0-9][0-9a-f]{1,5}))(?![\w-])")
_REPEAT = re.compile(r"[*+?]|\{[0-9]")


def optional_in_brackets(facts: Facts) -> Iterator[Diagnostic]:
    for item in facts.all(CharClass):
        if (closer := _option_end(facts, item)) and not _is_named_set(facts, item):
            start = item.span.start
            is_repeated = bool(_REPEAT.match(facts.source, closer.end))
            edits = Edit(Span(start, start + 1), "("), Edit(closer, ")" if is_repeated else ")?")
            message = "Square brackets match one character of a set. EBNF's option is ( … )?."
            # ["abc"] may be a set with needless quotes, and [x]+ makes no sense as an option.
            sure = not is_repeated and not re.fullmatch(r'\["\w{2,}"\]', facts.text(item))
            yield warning(CODE, item.span, message, Fix("Use parentheses", edits, sure))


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
            has_text = any(text.strip()[:1].isalnum() or text in _MARKS for text in strings)
            return Span(offset - 1, offset) if names or has_text else None
    return None


def _is_named_set(facts: Facts, item: CharClass) -> bool:
    """Whether the class is a set of letters that only happens to spell a rule's name."""
    name = facts.text(item)[1:-1]
    if name not in facts.rules or len(set(name)) < len(name):
        return False
    # As an option, yn ::= [yn] would be left recursion.
    if facts.rule_of(item).name == name and not facts.neighbours(item)[0]:
        return True
    if "".join(dict.fromkeys(name.lower())) in ascii_lowercase:
        return True
    return len(name) <= 3 and name in facts.referenced and name.lower() not in CONVENTIONAL


def ellipsis(facts: Facts) -> Iterator[Diagnostic]:
    """Finds three dots as a last alternative, which stand for more of the same."""
    for dot in facts.all(AnyChar) if "..." in facts.source else ():
        dots = facts.parents[dot]
        is_whole = dots.span.start == dot.span.start and facts.text(dots) == "..."
        if is_whole and facts.children(facts.parents[dots])[-1] is dots:
            yield warning(CODE, dots.span, _DOTS)


def spelled_range(facts: Facts) -> Iterator[Diagnostic]:
    """Finds ranges such as "a".."z", "a"-"z" and "0" | ... | "9"."""
    if ".." not in facts.source and "-" not in facts.references:
        return
    for low, high in pairwise(facts.all(Literal)):
        between = _UP_TO.fullmatch(facts.source, low.span.end, high.span.start)
        if between and len(low.codes) == len(high.codes) == 1 and low.codes < high.codes:
            # A list only shortens to a class where its ends are whole alternatives.
            is_whole = not any((*facts.neighbours(low), *facts.neighbours(high)))
            if "-" not in facts.rules and (is_whole or "|" not in between[0]):
                span = Span(low.span.start, high.span.end)
                meant = f"[{write_members(((low.codes[0], high.codes[0]),))}]"
                message = f"A range is written {meant}. A dot matches any character."
                yield warning(CODE, span, message, replace(span, meant))


def quote_in_quotes(facts: Facts) -> Iterator[Diagnostic]:
    """Finds two triple quotes, which balance and make a string of all that lies between."""
    for literal in facts.all(Literal) if '"""' in facts.source else ():
        start, end = literal.span
        if literal.codes and facts.source[start - 2 : start] == facts.source[end : end + 2] == '""':
            spans = Span(start - 2, start + 1), Span(end - 1, end + 2)
            fix = Fix("Escape the quotes", tuple(Edit(span, r'"\""') for span in spans))
            message = r'Three quotes are an empty string and the start of another. Write "\"".'
            yield warning(CODE, spans[0], message, fix)


def word_in_quotes(facts: Facts) -> Iterator[Diagnostic]:
    """Finds strings such as ""name"", where a host language has used up the backslashes."""
    end = 0
    for literal in facts.all(Literal) if '""' in facts.source else ():
        if literal.span.start < end:
            continue
        if not (found := _INNER_QUOTES.match(facts.source, literal.span.start)):
            continue
        end, parts = found.end(), found[0][1:-1].split('"')
        words = " ".join(parts[1::2]).split()
        # Without an empty string at one end, this is just "("name")" written tightly.
        if not (parts[0] and parts[-1]) and not any(word in facts.rules for word in words):
            span = Span(*found.span())
            message = r"The second quote ends this string. A quote inside one is written \"."
            yield warning(CODE, span, message, replace(span, quote(found[0][1:-1])))


def any_case(facts: Facts) -> Iterator[Diagnostic]:
    for flag in () if "i" in facts.rules else facts.references.get("i", ()):
        before = facts.neighbours(flag)[0]
        literal = before[-1] if before else None
        if not isinstance(literal, Literal) or literal.span.end != flag.span.start:
            continue
        if literal.codes and max(literal.codes) < 0x80:
            letters = write_any_case("".join(map(chr, literal.codes)))
            span = Span(literal.span.start, flag.span.end)
            message = "GBNF strings have no flag to ignore case. Use a class for each letter."
            yield warning(CODE, span, message, replace(span, letters))


def code_points_in_class(facts: Facts) -> Iterator[Diagnostic]:
    for item in facts.all(CharClass) if "#x" in facts.source else ():
        if (meant := spell_code_points(facts.text(item))) != facts.text(item):
            message = "In GBNF, #x is just # and x. A code point is written \\xHH or \\uHHHH."
            yield warning(CODE, item.span, message, replace(item.span, meant))


def class_in_quotes(facts: Facts) -> Iterator[Diagnostic]:
    """Finds a class in a string. It has no fix, as a grammar may write regular expressions."""
    for literal in facts.all(Literal):
        found = _QUOTED_CLASS.search(facts.source, *literal.span)
        if found and re.fullmatch(STRING, facts.text(literal)):  # Not a stand-in for broken text.
            message = f"In quotes, {excerpt(found[0])} is plain text. A class stands outside them."
            yield warning(CODE, Span(*found.span()), message)


def lazy_repeat(facts: Facts) -> Iterator[Diagnostic]:
    for repeat in facts.all(Repeat) if "+?" in facts.source else ():
        if facts.source.endswith("+?", 0, repeat.span.end):
            span = Span(repeat.span.end - 2, repeat.span.end)
            message = "GBNF has no lazy repeats: +? means the same as *, so it may be empty."
            yield warning(CODE, span, message, guess(span, "+"))


def infix_operator(facts: Facts) -> Iterator[Diagnostic]:
    """Finds a sign that was meant as text, as in a textbook's `sum ::= term + sum`."""
    for repeat in facts.all(Repeat) if " + " in facts.source or " * " in facts.source else ():
        end = repeat.span.end
        after = facts.neighbours(repeat)[1]
        is_spaced = facts.source[end - 2 : end + 1] in (" + ", " * ")
        if is_spaced and isinstance(repeat.item, Reference) and after:
            span, sign = Span(end - 1, end), facts.source[end - 1]
            message = (
                f"This {sign} repeats {excerpt(repeat.item.name)}. "
                f"To match it as BNF does, write {quote(sign)}."
            )
            yield warning(CODE, span, message, guess(span, quote(sign)))


def code_point_as_comment(facts: Facts) -> Iterator[Diagnostic]:
    for rule in facts.grammar.definitions if "#x" in facts.source else ():
        if found := _CODE_POINT.match(facts.source, rule.span.end):
            span = Span(*found.span(1))
            message = f"In GBNF, {found[1]} starts a comment, so the rest of the line is ignored."
            yield warning(CODE, span, message, replace(span, f'"{spell_code_points(found[1])}"'))


def rule_in_angle_brackets(facts: Facts) -> Iterator[Diagnostic]:
    for token in () if facts.resolve else facts.all(TokenSet):
        if fix := as_reference(facts, token):
            message = f"{excerpt(facts.text(token))} is a token of the model, not the rule."
            yield warning(CODE, token.span, message, fix)


_CHECKS = (
    optional_in_brackets,
    ellipsis,
    spelled_range,
    quote_in_quotes,
    word_in_quotes,
    any_case,
    code_points_in_class,
    class_in_quotes,
    lazy_repeat,
    infix_operator,
    code_point_as_comment,
    rule_in_angle_brackets,
)


def borrowed_notation(facts: Facts) -> list[Diagnostic]:
    found = (diagnostic for check in _CHECKS for diagnostic in check(facts))
    return list(islice(found, MAX_DIAGNOSTICS))


def casts_doubt(borrowed: list[Diagnostic]) -> bool:
    """Whether some of it is unclear, so that a grammar made to load might mean the wrong thing."""
    return any(not found.fix.sure if found.fix else found.message == _DOTS for found in borrowed)
