"""From source text to a `Grammar`, reading on past mistakes."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from gbnf_lab.grammar.diagnostics import (
    Diagnostic,
    Edit,
    Fix,
    error,
    excerpt,
    insertion,
    renaming,
    replace,
)
from gbnf_lab.grammar.limits import MAX_DIAGNOSTICS, MAX_GRAMMAR_BYTES
from gbnf_lab.grammar.parsing.body import BodyParser, is_hopeless
from gbnf_lab.grammar.parsing.lexer import Lexeme, Lexer
from gbnf_lab.grammar.syntax.lexicon import DEFINE, NAME, newline_of
from gbnf_lab.grammar.syntax.names import FreshNames, mentions, valid_spelling
from gbnf_lab.grammar.syntax.nodes import Grammar, Rule, Span
from gbnf_lab.text import quote


class Parsed(NamedTuple):
    """A grammar, as far as it could be read, and its syntax errors."""

    grammar: Grammar
    diagnostics: list[Diagnostic]


class _Head(NamedTuple):
    """Where the name and the operator of a definition are among the words."""

    name: int
    operator: int


def parse(source: str) -> Parsed:
    """The grammar, as far as it can be made out, and its syntax errors. Never raises."""
    if len(source.encode(errors="replace")) > MAX_GRAMMAR_BYTES:
        message = f"The grammar is over gbnf-lab's limit of {MAX_GRAMMAR_BYTES:,} bytes."
        return Parsed(Grammar(source, ()), [error("too-large", Span(0, 0), message)])
    lexer = Lexer(source)
    if errors := lexer.errors:
        lexer.recover()
    else:
        parsed = _parse_words(source, lexer)
        errors = parsed.diagnostics
        if not errors or errors[0].code == "too-deep" or not lexer.recover():
            return parsed
    recovered = _parse_words(source, lexer)
    return Parsed(recovered.grammar, recovered.diagnostics or errors)


def _parse_words(source: str, lexer: Lexer) -> Parsed:
    # A grammar that was only read in part is left empty: checks on it would only mislead.
    if len(lexer.errors) >= MAX_DIAGNOSTICS:
        return Parsed(Grammar(source, ()), lexer.errors)
    words = [word for word in lexer.words if word.kind != "comment"]
    heads = list(_heads(words))
    errors = list(_before_first_rule(words[: heads[0].name] if heads else words))
    rules: list[Rule] = []
    has_native_rules = DEFINE in source
    ends = [head.name for head in heads[1:]] + [len(words)]
    for head, end in zip(heads, ends, strict=False):
        name, operator = words[head.name], words[head.operator]
        errors += _check_head(source, words, head, has_native_rules)
        body = BodyParser(name, operator, words[head.operator + 1 : end], end < len(words))
        errors += body.errors
        if errors and is_hopeless(errors):
            rules.clear()
            break
        rules.append(Rule(name.text, body.alternatives, name.span, Span(name.span.start, body.end)))
    grammar = Grammar(source, tuple(rules))
    if not all(map(NAME.fullmatch, {word.text for word in words if word.kind == "name"})):
        errors += islice(_invalid_names(grammar), MAX_DIAGNOSTICS)
    errors = sorted(lexer.errors + errors, key=lambda found: found.span.start)
    return Parsed(grammar, errors[:MAX_DIAGNOSTICS])


def _heads(words: list[Lexeme]) -> Iterator[_Head]:
    for operator in [index for index, word in enumerate(words) if word.kind == "define"]:
        name = operator - 1
        while name > 0 and words[name].kind == "newline":
            name -= 1
        if name >= 0 and words[name].kind == "name":
            starts_line = name == 0 or words[name - 1].kind == "newline"
            if starts_line or words[operator].text.endswith(":="):
                yield _Head(name, operator)


def _before_first_rule(words: list[Lexeme]) -> Iterator[Diagnostic]:
    if stray := [word for word in words if word.kind != "newline"]:
        message = f"Expected a rule here: a name, then {DEFINE}, then what it matches."
        yield error("expected-rule", stray[0].span, message)


def _check_head(
    source: str, words: list[Lexeme], head: _Head, has_native_rules: bool
) -> Iterator[Diagnostic]:
    name, operator = words[head.name], words[head.operator]
    if head.name and words[head.name - 1].kind != "newline":
        message = f"{excerpt(name.text)} starts a new rule, which needs a line of its own."
        start = Span(name.span.start, name.span.start)
        fix = replace(start, newline_of(source), "Break the line")
        yield error("rules-share-line", name.span, message, fix)
    if head.operator > head.name + 1:
        message = f"{DEFINE} must be on the same line as the rule's name."
        fix = Fix("Move it up", (insertion(name.span.end, f" {DEFINE}"), Edit(operator.span, "")))
        yield error("wrong-operator", operator.span, message, fix)
    elif operator.text != DEFINE:
        message = f"A rule is defined with {DEFINE}, not {operator.text}."
        space = " " * (name.span.end == operator.span.start)
        # Among proper rules, a line such as "Note: words" is more likely a remark.
        sure = not (has_native_rules and operator.text == ":")
        fix = replace(operator.span, space + DEFINE, sure=sure)
        yield error("wrong-operator", operator.span, message, fix)


def _invalid_names(grammar: Grammar) -> Iterator[Diagnostic]:
    places = mentions(grammar)
    invalid = [name for name in places if not NAME.fullmatch(name)]
    spellings = {name: valid_spelling(name) for name in invalid}
    fresh = FreshNames(grammar.rules)
    for name, spelling in spellings.items():
        # Two defined rules must stay two; an undefined name may well mean the valid one.
        new = fresh.like(spelling) if name in grammar.rules or spelling == "rule" else spelling
        valid_part = NAME.match(name)
        skipped = valid_part.end() if valid_part else 0
        first = places[name][0]
        cause = {"_": "an underscore", "<": "angle brackets"}.get(
            name[skipped], quote(name[skipped])
        )
        yield error(
            "invalid-name",
            Span(first.start + skipped, first.end),
            f"{excerpt(name)} has {cause}. Names take only ASCII letters, digits and hyphens.",
            renaming(places[name], new),
        )
