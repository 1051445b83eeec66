"""Rules that play no part, that cannot end, or that stall llama.cpp."""

from collections.abc import Iterator

from gbnf_lab.grammar.analysis.alphabet import characters
from gbnf_lab.grammar.analysis.facts import Facts
from gbnf_lab.grammar.analysis.graphs import cycles
from gbnf_lab.grammar.diagnostics import Diagnostic, Fix, excerpt, insertion, warning
from gbnf_lab.grammar.fixes.edits import body_of, remove_rule
from gbnf_lab.grammar.llama.beginnings import SLOW_VISITS, Beginnings
from gbnf_lab.grammar.llama.refusals import left_recursion, span_to_mark
from gbnf_lab.grammar.syntax.lexicon import one_line
from gbnf_lab.grammar.syntax.nodes import ROOT, AnyChar, CharClass, Literal, Node, Rule, TokenSet


def unused_rule(facts: Facts) -> Iterator[Diagnostic]:
    # One mistyped name can cut off most of a grammar. Until it is put right, name only the top.
    excused = facts.referenced if facts.referenced - facts.rules.keys() else ()
    for name, rule in facts.rules.items() if ROOT in facts.rules else ():
        if name not in facts.in_use and name not in excused:
            message = f"Nothing leads from root to {excerpt(name)}, so it has no effect."
            can_go = facts.is_sound and name not in facts.referenced
            fix = remove_rule(facts.source, rule, "Remove the rule").as_guess() if can_go else None
            yield warning("unused-rule", rule.name_span, message, fix)


def duplicate_rule(facts: Facts) -> Iterator[Diagnostic]:
    for rule in facts.grammar.definitions:
        if (winner := facts.rules[rule.name]) is not rule:
            message = (
                f"{excerpt(rule.name)} is defined again below. "
                "The last definition silently wins, so this one has no effect."
            )
            fix = _merge(facts, rule, winner) if facts.is_sound else None
            yield warning("duplicate-rule", rule.name_span, message, fix)


def _merge(facts: Facts, rule: Rule, winner: Rule) -> Fix:
    lost, kept = (one_line(facts.source[slice(*body_of(each))]).strip() for each in (rule, winner))
    if lost == kept:
        return remove_rule(facts.source, rule, "Remove this copy")
    added = f"{lost} | " if winner.alternatives[0].items else f" {lost} |"
    fix = remove_rule(facts.source, rule, "Merge them as alternatives")
    return Fix(fix.title, (*fix.edits, insertion(body_of(winner).start, added)), sure=False)


def never_finishes(facts: Facts) -> Iterator[Diagnostic]:
    classes = facts.all(CharClass)
    dead = {item for item in classes if item.ranges and not characters(item)}
    if not dead and not cycles(facts.uses):
        return
    leaves: list[Node] = [item for item in classes if item not in dead]
    leaves += *facts.all(Literal), *facts.all(AnyChar), *facts.all(TokenSet)
    # An undefined name has its own error.
    leaves += [
        use for name, uses in facts.references.items() if name not in facts.rules for use in uses
    ]
    finishing = facts.built_from(leaves)
    stuck = {name: facts.uses[name] for name, rule in facts.in_use.items() if rule not in finishing}
    # A rule that only waits for another one is not where the mistake is.
    looping = {name for cycle in cycles(stuck) for name in cycle}
    for name in stuck:
        rule = facts.rules[name]
        if name in looping or not dead.isdisjoint(facts.nodes[rule]):
            cause = "leads back to itself" if name in looping else "needs a class that is empty"
            message = (
                f"No text completes {excerpt(name)}: every way through it {cause}. "
                "A reply that gets here cannot end."
            )
            yield warning("never-finishes", rule.name_span, message)


def stalls(facts: Facts, beginnings: Beginnings) -> Iterator[Diagnostic]:
    yield from (left_recursion(facts, cycle) for cycle in beginnings.cycles if not cycle.on_load)
    row = max(beginnings.searches, key=lambda row: beginnings.searches[row].visits, default=None)
    if row and row.node and beginnings.searches[row].visits >= SLOW_VISITS:
        message = (
            "The rules from here on begin with the same rules in over a billion ways, and "
            'llama.cpp follows each. Factor out common starts: b "x" | b becomes b "x"?.'
        )
        yield warning("slow-to-load", span_to_mark(row.node), message)


CHECKS = unused_rule, duplicate_rule, never_finishes
