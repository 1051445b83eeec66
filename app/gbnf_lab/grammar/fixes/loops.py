"""Loops without a bound, written as repeats or as right recursion, and putting a bound on them."""

from typing import TypeGuard

from gbnf_lab.grammar.analysis.facts import Facts, explore
from gbnf_lab.grammar.diagnostics import Fix
from gbnf_lab.grammar.fixes.edits import as_sequence, rewrite, rewrite_body
from gbnf_lab.grammar.limits import PORTABLE_REPEATS
from gbnf_lab.grammar.parsing.lexer import Lexer
from gbnf_lab.grammar.syntax.counts import write_counts
from gbnf_lab.grammar.syntax.nodes import (
    Alternative,
    AnyChar,
    CharClass,
    Group,
    Node,
    Reference,
    Repeat,
    Rule,
    Span,
)

Loop = Repeat | Rule

NEARBY = 100  # How many nodes a check may look at around one place, so that checks stay linear.
_TURNS = 20
_FREE_TEXT_TURNS = 80
_DEEPEST = 30


def is_loop(node: Node, facts: Facts) -> TypeGuard[Loop]:
    if isinstance(node, Repeat):
        return node.maximum is None
    if isinstance(node, Rule) and node.name in facts.uses[node.name]:
        return any(_unwind(facts, node, node.name)[0])
    return False


def is_free_text(node: Node) -> TypeGuard[CharClass | AnyChar]:
    return isinstance(node, AnyChar) or (
        isinstance(node, CharClass) and node.negated and bool(node.ranges)
    )


def bound(facts: Facts, loop: Loop, turns: int | None = None) -> Fix:
    is_wide = any(map(is_free_text, explore(loop, facts.children, NEARBY)))
    turns = _FREE_TEXT_TURNS if is_wide else min(turns or _TURNS, PORTABLE_REPEATS)
    if isinstance(loop, Repeat):
        maximum = turns if loop.minimum < turns else loop.minimum
        operator = Span(loop.item.span.end, loop.span.end)
        counts = write_counts(loop.minimum, maximum)
        return rewrite(
            facts.source, facts.rule_of(loop), operator, counts, f"Allow at most {maximum}"
        ).as_guess()
    heads, ends = _unwind(facts, loop, loop.name)
    turn = " | ".join(dict.fromkeys(filter(None, heads)))
    if len(Lexer(turn).words) > 1:
        turn = f"({turn})"
    text = f"{turn}{write_counts(0, turns)} {as_sequence(ends or [''])}".strip()
    title = f"Allow at most {turns} turns of {loop.name}"
    return rewrite_body(facts.source, loop, text, title).as_guess()


def _unwind(facts: Facts, node: Node, name: str, depth: int = 0) -> tuple[list[str], list[str]]:
    """As GBNF: what comes before the rule where the node ends with it, and its other ways."""
    if isinstance(node, Reference) and node.name == name:
        return [""], []
    if depth > _DEEPEST:
        return [], [facts.line(node)]
    heads: list[str] = []
    ends: list[str] = []
    if isinstance(node, Rule | Group):
        for alternative in node.alternatives:
            more_heads, more_ends = _unwind(facts, alternative, name, depth + 1)
            heads += more_heads
            ends += more_ends
    elif isinstance(node, Repeat) and (node.minimum, node.maximum) == (0, 1):
        heads, ends = _unwind(facts, node.item, name, depth + 1)
        ends.append("")
    elif isinstance(node, Alternative) and node.items:
        start = " ".join(map(facts.line, node.items[:-1]))
        heads, ends = (
            [f"{start} {as_sequence(texts)}".strip()] if texts else []
            for texts in _unwind(facts, node.items[-1], name, depth + 1)
        )
    if heads:
        return heads, ends
    text = facts.line(node)
    return [], ["" if text == '""' else text]
