"""Edits that respect what stands around them: comments, neighbouring names and line endings."""

from gbnf_lab.grammar.diagnostics import Edit, Fix, insertion, replace
from gbnf_lab.grammar.parsing.lexer import Lexer
from gbnf_lab.grammar.syntax.lexicon import NAME, line_end, line_start, newline_of
from gbnf_lab.grammar.syntax.nodes import Rule, Span


def apart(source: str, span: Span, text: str) -> Edit:
    """Replaces a span, with a space wherever two names would run together."""
    before = bool(text and span.start and NAME.fullmatch(source[span.start - 1] + text[0]))
    after = bool(text and span.end < len(source) and NAME.fullmatch(text[-1] + source[span.end]))
    return Edit(span, " " * before + text + " " * after)


def rule_before(source: str, rule: Rule, *lines: str) -> Edit:
    newline = newline_of(source)
    return insertion(line_start(source, rule.span.start), newline.join(lines) + newline)


def rule_after(source: str, rule: Rule, *lines: str) -> Edit:
    """Adds lines below a rule, past any comment that ends it."""
    newline = newline_of(source)
    added = newline + newline.join(lines)
    end = line_end(source, rule.span.end)
    if rule.alternatives[-1].items:
        return insertion(end, added)
    # The last rule of a file may end in | or ::=, and would then run on into the new one.
    return Edit(Span(rule.span.end, end), ' ""' + source[rule.span.end : end] + added)


def body_of(rule: Rule) -> Span:
    return Span(rule.alternatives[0].span.start, rule.span.end)


def rewrite(source: str, rule: Rule, span: Span, text: str, title: str = "") -> Fix:
    """Replaces part of a rule, and moves any comments in that part above the rule."""
    words = Lexer(source[span.start : span.end]).words
    edits = [apart(source, span, text)]
    if comments := [word.text for word in words if word.kind == "comment"]:
        edits.insert(0, rule_before(source, rule, *comments))
    return Fix(replace(span, text, title).title, tuple(edits))


def rewrite_body(source: str, rule: Rule, text: str, title: str) -> Fix:
    # An empty first alternative stands right against the operator.
    space = "" if rule.alternatives[0].items else " "
    return rewrite(source, rule, body_of(rule), space + text, title)


def remove_rule(source: str, rule: Rule, title: str) -> Fix:
    """Removes a rule and its line. Comments stay."""
    end = line_end(source, rule.span.end)
    span = rule.span
    if not source[span.end : end].strip():
        end += len(newline_of(source[end : end + 2])) if end < len(source) else 0
        span = Span(line_start(source, span.start), end)
    return rewrite(source, rule, span, "", title)


def as_sequence(alternatives: list[str]) -> str:
    """Alternatives, given as GBNF, as something that other items can follow."""
    distinct = list(dict.fromkeys(alternatives))
    if len(distinct) == 1:
        return distinct[0]
    return f"({' | '.join(filter(None, distinct))}){'?' * ('' in distinct)}"
