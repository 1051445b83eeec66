"""Names without a rule, and what they most likely meant."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from gbnf_lab.grammar.analysis.entry import entry_rule
from gbnf_lab.grammar.analysis.facts import Facts
from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, error, excerpt, renaming
from gbnf_lab.grammar.fixes.conventions import usual_definition
from gbnf_lab.grammar.fixes.edits import rule_before
from gbnf_lab.grammar.llama.table import RuleTable
from gbnf_lab.grammar.syntax.names import bare, valid_spelling
from gbnf_lab.grammar.syntax.nodes import ROOT, Node, Reference, Repeat, Rule, Span
from gbnf_lab.text import nearest

# Finding the nearest name compares it with all others, so large grammars get fewer suggestions.
_MOST_COMPARISONS = 5_000


def missing_root(facts: Facts) -> Iterator[Diagnostic]:
    if ROOT in facts.rules or any(valid_spelling(name) == ROOT for name in facts.rules):
        return
    message = "There is no rule named root, which is where llama.cpp starts."
    if not facts.rules:
        yield error("missing-root", Span(0, 0), message)
        return
    name, is_sure = entry_rule(facts.uses)
    entry = facts.rules[name]
    added = rule_before(facts.source, entry, f"{ROOT} ::= {entry.name}")
    fix = Fix(f"Start at {excerpt(entry.name)}", (added,), is_sure)
    message += f" {excerpt(entry.name)} looks like the start."
    yield error("missing-root", entry.name_span, message, fix)


def undefined_rules(facts: Facts, table: RuleTable) -> Iterator[Diagnostic]:
    missing = [name for name, row in table.named.items() if not row.node and name != ROOT]
    if not missing:
        return
    last_defined = max(row.number for row in table.rows if row.node)
    by_bare_name = {bare(name): name for name in facts.rules}
    for index, name in enumerate(missing):
        uses = facts.references[name]
        # llama.cpp notices a gap in its table of rules, or a reference that it has kept.
        if table.named[name].number > last_defined and all(_is_dropped(facts, use) for use in uses):
            continue
        meant = by_bare_name.get(bare(name))
        if not meant and index * len(facts.rules) < _MOST_COMPARISONS and len(name) < 100:
            meant = nearest(name, facts.rules)
        message = f"No rule is named {excerpt(name)}."
        fix = _usual_meaning(facts, name)
        if meant and _likely_means(facts, name, meant, has_convention=fix is not None):
            fix = renaming([use.span for use in uses], meant)
            fix = fix if _is_respelling(facts, name, meant) else fix.as_guess()
        if meant:
            message += f" Did you mean {excerpt(meant)}?"
        elif not fix:
            message += " To match it as text, put it in quotes."
        yield error("undefined-rule", uses[0].span, message, fix)


def _is_dropped(facts: Facts, reference: Reference) -> bool:
    """Whether llama.cpp throws the reference away: in x{0}, or with an overwritten rule."""
    node: Node = reference
    while isinstance(node := facts.parents[node], Repeat):
        if node.minimum != node.maximum:
            return False
        if node.maximum == 0:
            return True
    owner = facts.parents[node]
    return isinstance(owner, Rule) and facts.rules[owner.name] is not owner


def _is_respelling(facts: Facts, name: str, meant: str) -> bool:
    """Whether only case and separators differ, and not as in `A ::= a` or `number ::= NUMBER`."""
    return bare(name) == bare(meant) and len(name) > 1 and name not in facts.uses[meant]


def _likely_means(facts: Facts, name: str, meant: str, *, has_convention: bool) -> bool:
    typed, other = bare(name), bare(meant)
    if typed == other:
        return True
    if has_convention or len(typed) < 4 or name in facts.uses[meant]:
        return False
    is_spare = meant not in facts.referenced and meant != ROOT
    likeness = SequenceMatcher(None, typed, other).ratio()
    # One changed character, as in step-1 and step-2, more often names a sibling than a typo.
    is_slip = sorted(typed) == sorted(other) or (len(typed) != len(other) and likeness > 0.85)
    return likeness >= 0.75 and (is_spare or is_slip)


def _usual_meaning(facts: Facts, name: str) -> Fix | None:
    if name.isdigit():
        edits = (Edit(use.span, f'"{name}"') for use in facts.references[name])
        # Beside another item, a number may be a count.
        sure = all(facts.parents[use].span == use.span for use in facts.references[name])
        return Fix("Put it in quotes", tuple(edits), sure)
    return usual_definition(facts, name)
