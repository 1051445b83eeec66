"""Every reason that llama.cpp has to refuse a grammar."""

from collections.abc import Iterator
from itertools import chain, islice

from gbnf_lab.grammar.analysis.facts import Facts, TokenResolver
from gbnf_lab.grammar.analysis.graphs import reachable
from gbnf_lab.grammar.diagnostics import (
    Diagnostic,
    Fix,
    Severity,
    error,
    excerpt,
    replace,
)
from gbnf_lab.grammar.edit.edits import apart, rule_after
from gbnf_lab.grammar.edit.left_recursion import as_loop, past_the_check
from gbnf_lab.grammar.limits import MAX_DEPTH, MAX_DIAGNOSTICS, MAX_REPEATS
from gbnf_lab.grammar.llama.corners import Corners, Cycle
from gbnf_lab.grammar.llama.table import Row, Table
from gbnf_lab.grammar.llama.undefined import missing_root, undefined_rules
from gbnf_lab.grammar.syntax.body import read_counts, write_counts
from gbnf_lab.grammar.syntax.lexer import Lexer
from gbnf_lab.grammar.syntax.nodes import Group, Reference, Repeat, Rule, Span, TokenSet
from gbnf_lab.grammar.syntax.parser import parse
from gbnf_lab.grammar.syntax.pasted import pasted_by_mistake

_MOST_PIECES = 20


class LoadCheck:
    """A source, parsed and put through llama.cpp's checks."""

    def __init__(self, source: str, resolve: TokenResolver | None) -> None:
        grammar, self.syntax_errors = parse(source)
        if self.syntax_errors and (pasted := pasted_by_mistake(source)):
            grammar, self.syntax_errors = parse("").grammar, [pasted]
        self.facts = facts = Facts(grammar, resolve, is_sound=not self.syntax_errors)
        self.errors = list(self.syntax_errors)
        table = Table(grammar)
        self.corners = Corners(table)
        self.is_readable = bool(grammar.definitions) or not self.errors
        if self.is_readable:
            found = chain(
                missing_root(facts),
                undefined_rules(facts, table),
                _unknown_tokens(facts),
                _empty_repeats(facts, table),
                (_oversized(facts, *repeat) for repeat in table.oversized),
                _bad_beginnings(facts, self.corners),
            )
            self.errors += islice(found, MAX_DIAGNOSTICS - len(self.errors))
            self.errors.sort(key=lambda found: found.span.start)


def _bad_beginnings(facts: Facts, corners: Corners) -> Iterator[Diagnostic]:
    yield from (left_recursion(facts, cycle) for cycle in corners.cycles if cycle.on_load)
    row = max(corners.searches, key=lambda row: corners.searches[row].depth, default=None)
    if row and row.node and corners.searches[row].depth > MAX_DEPTH:
        message = (
            f"This begins with rules, groups or optional copies more than {MAX_DEPTH} "
            "levels deep, which llama.cpp refuses."
        )
        yield error("too-deep", place(row.node), message)


def place(node: Rule | Group | Repeat) -> Span:
    return node.name_span if isinstance(node, Rule) else node.span


def _unknown_tokens(facts: Facts) -> Iterator[Diagnostic]:
    if facts.resolve is None or "<" not in facts.source:
        return
    for token in facts.all(TokenSet):
        if token.name and facts.resolve.token_named(token.name) is None:
            message = f"{excerpt(token.name)} is not a single token in this model's vocabulary."
            if not (fix := as_reference(facts, token)) and not token.negated:
                message += " To match it as text, put it in quotes."
            yield error("unknown-token", token.span, message, fix)


def as_reference(facts: Facts, token: TokenSet) -> Fix | None:
    """For BNF's `<name>`, where a rule of that name is otherwise left unused."""
    name = (token.name or "")[1:-1]
    if token.negated or name not in facts.rules or name in facts.referenced:
        return None
    if facts.rule_of(token).name == name:
        return None
    return Fix(f"Refer to the rule {name}", (apart(facts.source, token.span, name),))


def _empty_repeats(facts: Facts, table: Table) -> Iterator[Diagnostic]:
    for repeat in table.empty_repeats:
        message = f"{excerpt(facts.text(repeat.item))} is empty, so there is nothing to repeat."
        fix = replace(Span(repeat.item.span.end, repeat.span.end), "", "Remove the operator")
        yield error("nothing-to-repeat", repeat.span, message, fix if facts.is_sound else None)


def written_counts(facts: Facts, repeat: Repeat) -> tuple[Span, int, int | None]:
    """A repeat's operator and its counts, before llama.cpp drops a large maximum."""
    start = repeat.item.span.end
    words = Lexer(facts.source[start : repeat.span.end]).words
    if not words or words[-1].kind != "repeat":
        return repeat.span, repeat.minimum, repeat.maximum
    return Span(start + words[-1].span.start, repeat.span.end), *read_counts(words[-1].text)


def _oversized(facts: Facts, rule: Rule, repeat: Repeat, weight: int) -> Diagnostic:
    fix = None
    if repeat.minimum > MAX_REPEATS:
        message = f"llama.cpp takes a minimum of at most {MAX_REPEATS:,}."
        _, minimum, maximum = written_counts(facts, repeat)
        pieces, rest = divmod(minimum, MAX_REPEATS)
        if facts.is_sound and pieces <= _MOST_PIECES:
            counts = [write_counts(MAX_REPEATS, MAX_REPEATS)] * pieces
            counts.append(write_counts(rest, maximum and maximum - pieces * MAX_REPEATS))
            text = " ".join(facts.line(repeat.item) + count for count in counts if count != "{0}")
            fix = replace(repeat.span, f"({text})", "Split the repeat")
    else:
        message = (
            f"llama.cpp multiplies this repeat by the rules inside it, which makes {weight:,}; "
            f"it allows {MAX_REPEATS:,}. A reference to a rule counts as one."
        )
        if facts.is_sound:
            name = facts.fresh_names.like(f"{rule.name}-item")
            text = facts.text(repeat.item)
            text = text if isinstance(repeat.item, Group) else f"({text})"
            added = rule_after(facts.source, rule, f"{name} ::= {text}")
            fix = Fix(
                f"Move it into a rule {name}", (apart(facts.source, repeat.item.span, name), added)
            )
    return error("repeat-limit", repeat.span, message, fix)


def left_recursion(facts: Facts, cycle: Cycle) -> Diagnostic:
    named = [row for row in cycle.rows if isinstance(row.node, Rule)]
    if not named:
        repeat = next(row.node for row in cycle.rows if isinstance(row.node, Repeat))
        message = (
            f"{excerpt(facts.text(repeat.item))} can be empty, so this repeat could go round "
            "without reading anything. llama.cpp refuses that as left recursion."
        )
        return error("empty-loop", repeat.span, message, past_the_check(facts, repeat))
    first = min(named, key=lambda row: row.node.span if row.node else Span(0, 0))
    path = [row.node for row in _way_round(cycle, first) if isinstance(row.node, Rule)]
    names = [excerpt(rule.name) for rule in (*path, path[0])]
    shown = " → ".join(names if len(names) <= 8 else [*names[:5], "…", *names[-2:]])
    message = f"{names[0]} can begin with itself ({shown})"
    if cycle.detected:
        code, message = "left-recursion", f"{message}, and llama.cpp refuses left recursion."
    else:
        when = "while loading" if cycle.on_load else "once a text gets here"
        code = "hidden-left-recursion"
        message += f" after items that can be empty. llama.cpp misses this, and hangs {when}."
    back = (
        node.span
        for node in facts.nodes[path[-1]]
        if isinstance(node, Reference) and node.name == path[0].name
    )
    span = next(back) if len(path) == 1 else path[0].name_span
    severity = Severity.ERROR if cycle.on_load else Severity.WARNING
    fix = as_loop(facts, [row.rule.name for row in named if row.rule])
    return Diagnostic(severity, code, span, message, fix)


def _way_round(cycle: Cycle, first: Row) -> list[Row]:
    """A shortest way from a row back to itself."""
    members = set(cycle.rows)
    graph = {row: [to for to in cycle.graph[row] if to in members] for row in cycle.rows}
    before = reachable(graph, [first])
    path = [next(row for row in before if first in graph[row])]
    while path[-1] is not first:
        path.append(before[path[-1]])
    return path[::-1]
