"""Changes that answer what went wrong in a run. Each changes the language, so is a guess."""

from collections.abc import Iterable, Sequence

from gbnf_lab.grammar.analysis.facts import Facts, explore
from gbnf_lab.grammar.diagnostics import Fix, apply_edits, insertion, renaming
from gbnf_lab.grammar.fixes.edits import body_of, rule_before
from gbnf_lab.grammar.fixes.loops import bound, is_loop
from gbnf_lab.grammar.llama.refusals import LoadCheck
from gbnf_lab.grammar.syntax.names import mentions
from gbnf_lab.grammar.syntax.nodes import (
    ROOT,
    Alternative,
    AnyChar,
    CharClass,
    Grammar,
    Item,
    Literal,
    Node,
    Rule,
    Span,
    TokenSet,
)


def bound_repeats(grammar: Grammar, spans: Iterable[Span], turns: int | None = None) -> Fix | None:
    """Bounds the innermost loops that hold all the terminals at these spans."""
    facts, wanted = Facts(grammar), set(spans)
    terminals = [
        node
        for rule in facts.in_use.values()
        for node in facts.nodes[rule]
        if isinstance(node, Literal | CharClass | AnyChar | TokenSet)
        and any(node.span.start < end and start < node.span.end for start, end in wanted)
    ]
    if not terminals:
        return None
    shared = set.intersection(*(set(explore(terminal, facts.users)) for terminal in terminals))
    loops = {node for node in shared if is_loop(node, facts)}

    def step(node: Node) -> Sequence[Node]:
        return () if node in loops else facts.users(node)

    innermost = loops.intersection(explore(terminals[0], step))
    fixes = [
        bound(facts, loop, turns)
        for loop in sorted(innermost, key=lambda loop: loop.span)
        # A recursive rule is rewritten whole, which leaves no room for edits inside it.
        if isinstance(loop, Rule) or facts.rule_of(loop) not in innermost
    ]
    if not fixes:
        return None
    edits = tuple(edit for fix in fixes for edit in fix.edits)
    return _if_it_loads(grammar, Fix(fixes[0].title, edits, sure=False))


def prefix_root(grammar: Grammar, gbnf_text: str, title: str) -> Fix:
    """Makes every text start with these GBNF items."""
    facts, root = Facts(grammar), grammar.rules[ROOT]
    if ROOT in facts.references:
        # Root also occurs inside texts, where the prefix does not belong.
        inner = facts.fresh_names.like(f"{ROOT}-body")
        added = rule_before(grammar.source, root, f"{ROOT} ::= {gbnf_text} {inner}")
        return Fix(title, (added, *renaming(mentions(grammar)[ROOT], inner).edits), sure=False)
    start, end = body_of(root)
    prefix = gbnf_text if root.alternatives[0].items else f" {gbnf_text}"
    if len(root.alternatives) == 1:
        return Fix(title, (insertion(start, f"{prefix} "),), sure=False)
    return Fix(title, (insertion(start, f"{prefix} ("), insertion(end, ")")), sure=False)


def allow_end_before(grammar: Grammar, span: Span) -> Fix | None:
    """Makes a rule optional from the item at this span on, if that lets the text end there."""
    facts = Facts(grammar)
    while place := _top_level_place(facts, span):
        rule, alternative, item = place
        uses = facts.users(rule)
        # What opens a rule is better made optional where the rule is used.
        if item is alternative.items[0] and rule.name != ROOT and len(uses) == 1:
            span = uses[0].span
        elif rule in facts.endings:
            edits = insertion(item.span.start, "("), insertion(alternative.span.end, ")?")
            return _if_it_loads(grammar, Fix("Let the reply end here", edits, sure=False))
        else:
            break
    return None


def _top_level_place(facts: Facts, span: Span) -> tuple[Rule, Alternative, Item] | None:
    places = (
        (rule, alternative, item)
        for rule in facts.in_use.values()
        for alternative in rule.alternatives
        for item in alternative.items
        if item.span.start <= span.start < item.span.end
    )
    return next(places, None)


def _if_it_loads(grammar: Grammar, fix: Fix) -> Fix | None:
    """The fix, unless its copies or its group take the grammar past llama.cpp's limits."""
    return None if LoadCheck(apply_edits(grammar.source, fix.edits), None).errors else fix
