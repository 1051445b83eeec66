"""Finding and changing rules from a place in the editor."""

from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import (
    Edit,
    Fix,
    GrammarError,
    apply_edits,
    excerpt,
    insertion,
    renaming,
)
from gbnf_lab.grammar.parsing.lexer import Lexer
from gbnf_lab.grammar.parsing.parser import parse
from gbnf_lab.grammar.syntax.lexicon import BOM, NAME, newline_of
from gbnf_lab.grammar.syntax.names import FreshNames, mentions
from gbnf_lab.grammar.syntax.nodes import ROOT, Grammar, Reference, Rule, walk


def rule_at(grammar: Grammar, offset: int) -> Rule | None:
    """The definition that the cursor is in, or just after."""
    holding = (rule for rule in grammar.definitions if rule.span.start <= offset <= rule.span.end)
    return next(holding, None)


def name_at(grammar: Grammar, offset: int) -> str | None:
    """The name, defined or used, that the cursor is in, or just after."""
    if not (rule := rule_at(grammar, offset)):
        return None
    if offset <= rule.name_span.end:
        return rule.name
    references = (node for node in walk(rule) if isinstance(node, Reference))
    return next((use.name for use in references if use.span.start <= offset <= use.span.end), None)


def rename(grammar: Grammar, old: str, new: str) -> Fix:
    _check_name(new)
    places = mentions(grammar)
    if old not in places:
        raise LabError("Cannot rename", f"The grammar has no name {excerpt(old)}.")
    if new != old and new in grammar.rules:
        raise LabError("Cannot rename", f"There already is a rule named {new}.")
    return renaming(places[old], new)


def insert_rules(source: str, other_source: str, name: str) -> Fix:
    """Appends another grammar with its root as `name`. Names already taken get a number."""
    _check_name(name)
    other, errors = parse(other_source)
    if errors:
        raise GrammarError(other_source, errors)
    grammar = parse(source).grammar
    # The source may already refer to the name, waiting for this definition.
    taken = set(mentions(grammar)) - ({name} - set(grammar.rules))
    name = FreshNames(taken).like(name)
    taken.add(name)
    theirs = mentions(other)
    fresh = FreshNames(taken | set(theirs))
    renames: list[Edit] = []
    for old, spans in theirs.items():
        if old == ROOT or old in taken:
            renames += renaming(spans, name if old == ROOT else fresh.like(old)).edits
    newline = newline_of(source)
    text = _with_line_ends(apply_edits(other_source, renames).removeprefix(BOM), newline)
    gap = "" if not source.strip() else newline if source.endswith(newline) else newline * 2
    edits = [insertion(len(source), gap + text.strip() + newline)]
    if grammar.definitions and not (last := grammar.definitions[-1]).alternatives[-1].items:
        edits.insert(0, insertion(last.span.end, ' ""'))  # Or it would run on into the new rules.
    return Fix(f"Insert {name}", tuple(edits))


def _with_line_ends(source: str, newline: str) -> str:
    """The source with these line endings, except inside strings and classes."""
    breaks = (word for word in Lexer(source).words if word.kind == "newline")
    return apply_edits(source, (Edit(word.span, newline) for word in breaks))


def _check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise LabError("Not a rule name", "Names take only ASCII letters, digits and hyphens.")
