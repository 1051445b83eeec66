"""A proof that two grammars are equal, made one rule at a time.

It covers what a refactoring usually does, and holds however ambiguous the grammars are.
"""

from dataclasses import replace

from gbnf_lab.constraints.diff.moves import Quoting
from gbnf_lab.constraints.diff.reader import GrammarReader
from gbnf_lab.constraints.diff.search import DifferenceSearch
from gbnf_lab.constraints.gbnf.program import GrammarProgram
from gbnf_lab.convert.limits import Budget, OutOfWork
from gbnf_lab.grammar.syntax.nodes import (
    ROOT,
    Alternative,
    CharClass,
    Grammar,
    Group,
    Literal,
    Node,
    Reference,
    Repeat,
    Rule,
    TokenSet,
    walk,
)

_BODY = "(body)"  # A name that no rule can have.

NamePair = tuple[str, str]


def are_equal_by_rule(first: Grammar, second: Grammar, budget: Budget) -> bool:
    """Whether each rule equals its counterpart, given that the rules which they use do."""
    pending, paired = [(ROOT, ROOT)], {(ROOT, ROOT)}
    for name, other_name in pending:
        one, other = first.rules[name], second.rules[other_name]
        if (used := _written_alike(one, other)) is None:
            bodies = _alone(one, first, second), _alone(other, second, first)
            if not _are_equal(*bodies, budget):
                return False
            shared = bodies[0].rules.keys() & bodies[1].rules.keys() - {_BODY}
            used = [(name, name) for name in sorted(shared)]
        pending += (names for names in dict.fromkeys(used) if names not in paired)
        paired.update(used)
    return True


def _written_alike(one: Rule, other: Rule) -> list[NamePair] | None:
    """The references that stand at the same places, or None if anything else differs."""
    used = []
    for mine, theirs in zip(walk(one), walk(other), strict=True):
        if type(mine) is not type(theirs) or _content(mine) != _content(theirs):
            return None
        if isinstance(mine, Reference) and isinstance(theirs, Reference):
            used.append((mine.name, theirs.name))
    return used


def _alone(rule: Rule, grammar: Grammar, other: Grammar) -> Grammar:
    """The rule and its private helpers. A rule that both grammars have is a mere symbol in it."""
    rules, seen = [replace(rule, name=_BODY)], set()
    for current in rules:
        for name in (node.name for node in walk(current) if isinstance(node, Reference)):
            if name not in seen:
                seen.add(name)
                used = grammar.rules[name]
                symbol = Alternative((TokenSet((), name, False, used.span),), used.span)
                rules.append(replace(used, alternatives=(symbol,)) if name in other.rules else used)
    return Grammar(grammar.source, tuple(rules))


def _are_equal(first: Grammar, second: Grammar, budget: Budget) -> bool:
    one, other = (
        GrammarReader(GrammarProgram(grammar, _BODY), budget) for grammar in (first, second)
    )
    try:
        return not any(DifferenceSearch((one, other), None).partings(Quoting.NOT_JSON))
    except OutOfWork:
        return False


def _content(node: Node) -> object:
    """What a node says by itself, with the number of its children."""
    match node:
        case Rule() | Group():
            return len(node.alternatives)
        case Alternative():
            return len(node.items)
        case Repeat():
            return node.minimum, node.maximum
        case Literal():
            return node.codes
        case CharClass():
            return node.ranges, node.negated
        case TokenSet():
            return node.ranges, node.name, node.negated
    return None
