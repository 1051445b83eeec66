"""Repeats that let a model run on, or that slow llama.cpp down."""

from collections.abc import Iterator
from itertools import groupby

from gbnf_lab.grammar.analysis.facts import Facts, explore
from gbnf_lab.grammar.diagnostics import Diagnostic, Fix, Severity, excerpt, guess, warning
from gbnf_lab.grammar.fixes.edits import rewrite
from gbnf_lab.grammar.fixes.left_recursion import is_empty_loop, without_empty_turns
from gbnf_lab.grammar.fixes.loops import NEARBY, Loop, bound, is_loop
from gbnf_lab.grammar.limits import MAX_REPEATS, PORTABLE_REPEATS
from gbnf_lab.grammar.llama.refusals import lighter_repeat, span_to_mark, written_counts
from gbnf_lab.grammar.llama.table import RuleTable
from gbnf_lab.grammar.syntax.counts import write_counts
from gbnf_lab.grammar.syntax.nodes import (
    ROOT,
    Alternative,
    AnyChar,
    CharClass,
    Group,
    Item,
    Literal,
    Node,
    Repeat,
    Rule,
    Span,
    TokenSet,
)

_SHORTEST_CHAIN = 3


def unbounded_whitespace(facts: Facts) -> Iterator[Diagnostic]:
    candidates: list[Node] = [*facts.all(Repeat), *facts.in_use.values()]
    for loop in candidates:
        if not is_loop(loop, facts) or not _is_whitespace(facts, loop):
            continue
        if facts.rule_of(loop).name not in facts.in_use:
            continue
        fix = bound(facts, loop) if facts.is_sound else None
        if loop in facts.endings:
            message = (
                "Whitespace without a limit can follow a complete text, so a model may write it "
                "until it runs out of tokens, and never end."
            )
            yield warning(
                "trailing-whitespace", span_to_mark(loop), message, _trim(facts, loop) or fix
            )
        else:
            message = "This whitespace has no limit, and a model that is stuck can loop in it."
            yield warning("unbounded-whitespace", span_to_mark(loop), message, fix)


def _is_whitespace(facts: Facts, loop: Loop) -> bool:
    has_space = False
    for count, node in enumerate(explore(loop, facts.children, NEARBY), 1):
        if type(node) is Literal:
            ranges = tuple((code, code) for code in node.codes[:NEARBY])
        elif type(node) is CharClass and not node.negated:
            ranges = node.ranges
        elif count == NEARBY or isinstance(node, (CharClass, AnyChar, TokenSet)):
            return False
        else:
            continue
        if not all(0x09 <= low <= high <= 0x0D or low == high == 0x20 for low, high in ranges):
            return False
        has_space = has_space or bool(ranges)
    return has_space


def _trim(facts: Facts, loop: Loop) -> Fix | None:
    """Removes optional whitespace that ends root and serves nothing else."""
    before, after = facts.neighbours(loop)
    root = facts.rules[ROOT]
    is_last = before and not after and facts.parents[facts.parents[loop]] is root
    if not (is_last and facts.is_sound and loop in facts.nullable) or ROOT in facts.references:
        return None
    return rewrite(facts.source, root, Span(before[-1].span.end, loop.span.end), "").as_guess()


def empty_turns(facts: Facts) -> Iterator[Diagnostic]:
    for repeat in facts.all(Repeat):
        if is_empty_loop(facts, repeat):
            message = (
                f"{excerpt(facts.text(_empty_part(facts, repeat.item)))} can be empty inside this "
                "repeat. llama.cpp's check misses it: it is slow there, and older builds crash."
            )
            yield warning("empty-repeat", repeat.span, message, without_empty_turns(facts, repeat))


def _empty_part(facts: Facts, node: Node) -> Node:
    """The alternative of a group that makes it possibly empty, or else the node."""
    empty = (child for child in facts.children(node) if child in facts.nullable)
    return next((child for child in empty if isinstance(child, Alternative) and child.items), node)


def chained_optionals(facts: Facts) -> Iterator[Diagnostic]:
    def optional_text(item: Item) -> str | None:
        is_optional = type(item) is Repeat and (item.minimum, item.maximum) == (0, 1)
        return facts.text(item) if is_optional else None

    for sequence in facts.all(Alternative):
        if len(sequence.items) < _SHORTEST_CHAIN:
            continue
        for text, group in groupby(sequence.items, optional_text):
            if text and len(run := list(group)) >= _SHORTEST_CHAIN and isinstance(run[0], Repeat):
                span = Span(run[0].span.start, run[-1].span.end)
                counted = facts.line(run[0].item) + write_counts(0, len(run))
                message = (
                    f"llama.cpp keeps {len(run)} stacks alive for these optionals, one for each. "
                    f"{excerpt(counted)} matches the same texts with one."
                )
                fix = rewrite(facts.source, facts.rule_of(sequence), span, counted)
                is_safe = facts.is_sound and len(run) <= PORTABLE_REPEATS
                yield warning("chained-optionals", span, message, fix if is_safe else None)


def dropped_maximum(facts: Facts) -> Iterator[Diagnostic]:
    for repeat in facts.all(Repeat):
        if repeat.maximum is None and facts.source[repeat.span.end - 1] == "}":
            span, minimum, maximum = written_counts(facts, repeat)
            if maximum is not None and minimum <= MAX_REPEATS:
                message = (
                    f"llama.cpp drops a maximum above {MAX_REPEATS:,} without a word, "
                    "so this repeat has no limit. Some builds, such as b9222, refuse it."
                )
                fix = guess(span, write_counts(minimum, PORTABLE_REPEATS))
                # llama.cpp multiplies nested counts, and would refuse the product.
                is_outermost = isinstance(facts.parents.get(facts.parents[repeat]), Rule)
                is_plain = is_outermost and not isinstance(repeat.item, Group | Repeat)
                yield warning(
                    "dropped-maximum",
                    span,
                    message,
                    fix if is_plain and minimum < MAX_REPEATS else None,
                )


def counts_at_limit(facts: Facts, table: RuleTable) -> Iterator[Diagnostic]:
    for rule, repeat in table.at_limit:
        message = (
            f"This repeat makes exactly {MAX_REPEATS:,} rules. That loads here, but some "
            "llama.cpp builds, such as b9222, refuse it."
        )
        fix = lighter_repeat(facts, rule, repeat)
        yield Diagnostic(Severity.NOTE, "count-at-limit", repeat.span, message, fix)


CHECKS = unbounded_whitespace, empty_turns, chained_optionals, dropped_maximum
