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
    guess,
    replace,
)
from gbnf_lab.grammar.fixes.edits import apart, rule_after
from gbnf_lab.grammar.fixes.left_recursion import as_loop, without_empty_turns
from gbnf_lab.grammar.limits import MAX_DEPTH, MAX_DIAGNOSTICS, MAX_REPEATS, PORTABLE_REPEATS
from gbnf_lab.grammar.llama.beginnings import Beginnings, Cycle
from gbnf_lab.grammar.llama.table import RuleTable, TableRow
from gbnf_lab.grammar.llama.undefined import missing_root, undefined_rules
from gbnf_lab.grammar.parsing.lexer import Lexer
from gbnf_lab.grammar.parsing.parser import parse
from gbnf_lab.grammar.syntax.counts import read_counts, write_counts
from gbnf_lab.grammar.syntax.nodes import (
    ROOT,
    Grammar,
    Group,
    Reference,
    Repeat,
    Rule,
    Span,
    TokenSet,
)
lazy from gbnf_lab.grammar.notations.translate import other_notation
lazy from gbnf_lab.grammar.parsing.pasted import pasted_by_mistake

_MOST_PIECES = 20


class LoadCheck:
    """A source, parsed and put through llama.cpp's checks."""

    def __init__(self, source: str, resolve: TokenResolver | None) -> None:
        grammar, self.syntax_errors = parse(source)
        self._check(grammar, resolve)
        if self._may_be_foreign() and (cause := _one_cause(source, self.syntax_errors)):
            self.syntax_errors = [cause]
            self._check(Grammar("", ()), resolve)

    def _check(self, grammar: Grammar, resolve: TokenResolver | None) -> None:
        self.facts = facts = Facts(grammar, resolve, is_sound=not self.syntax_errors)
        self.errors = list(self.syntax_errors)
        self.table = table = RuleTable(grammar)
        self.beginnings = Beginnings(table, facts.nullable)
        self.is_readable = bool(grammar.definitions) or not self.errors
        if self.is_readable:
            found = chain(
                missing_root(facts),
                undefined_rules(facts, table),
                _unknown_tokens(facts),
                _empty_repeats(facts, table),
                (_oversized(facts, *repeat) for repeat in table.oversized),
                _bad_beginnings(facts, self.beginnings),
            )
            self.errors += islice(found, MAX_DIAGNOSTICS - len(self.errors))
            self.errors.sort(key=lambda found: found.span.start)

    def _may_be_foreign(self) -> bool:
        """Whether it may be another notation. ABNF's 1*x and EBNF's a - b parse, and fail later."""
        if self.syntax_errors or not self.errors:
            return bool(self.errors)
        facts = self.facts
        has_stop = ROOT not in facts.rules and facts.source.rstrip().endswith((".", ";"))
        undefined = facts.references.keys() - facts.rules.keys()
        return has_stop or any(name == "-" or name[0].isdigit() for name in undefined)


def _one_cause(source: str, errors: list[Diagnostic]) -> Diagnostic | None:
    """The error that explains all the others: the source is not GBNF at all."""
    if errors and errors[0].code == "too-large":
        return None
    return (pasted_by_mistake(source) if errors else None) or other_notation(source)


def _bad_beginnings(facts: Facts, beginnings: Beginnings) -> Iterator[Diagnostic]:
    yield from (left_recursion(facts, cycle) for cycle in beginnings.cycles if cycle.on_load)
    row = max(beginnings.searches, key=lambda row: beginnings.searches[row].depth, default=None)
    if row and row.node and beginnings.searches[row].depth > MAX_DEPTH:
        message = (
            f"This begins with rules, groups or optional copies more than {MAX_DEPTH} "
            "levels deep, which llama.cpp refuses."
        )
        yield error("too-deep", span_to_mark(row.node), message)


def span_to_mark(node: Rule | Group | Repeat) -> Span:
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
    """The fix for BNF's `<name>`, where a rule of that name is otherwise left unused."""
    name = (token.name or "")[1:-1]
    if token.negated or name not in facts.rules or name in facts.referenced:
        return None
    if facts.rule_of(token).name == name:
        return None
    return Fix(f"Refer to the rule {name}", (apart(facts.source, token.span, name),))


def _empty_repeats(facts: Facts, table: RuleTable) -> Iterator[Diagnostic]:
    for repeat in table.empty_repeats:
        message = f"{excerpt(facts.text(repeat.item))} is empty, so there is nothing to repeat."
        operator = Span(repeat.item.span.end, repeat.span.end)
        # Nobody repeats nothing on purpose, so the slip may be in the item.
        fix = guess(operator, "", "Remove the operator")
        yield error("nothing-to-repeat", repeat.span, message, fix if facts.is_sound else None)


def written_counts(facts: Facts, repeat: Repeat) -> tuple[Span, int, int | None]:
    """A repeat's operator and its counts, before llama.cpp drops a large maximum."""
    start = repeat.item.span.end
    words = Lexer(facts.source[start : repeat.span.end]).words
    if not words or words[-1].kind != "repeat":
        return repeat.span, repeat.minimum, repeat.maximum
    return Span(start + words[-1].span.start, repeat.span.end), *read_counts(words[-1].text)


def _oversized(facts: Facts, rule: Rule, repeat: Repeat, weight: int) -> Diagnostic:
    if repeat.minimum > MAX_REPEATS:
        message = f"llama.cpp takes a minimum of at most {MAX_REPEATS:,}."
    else:
        message = (
            f"llama.cpp multiplies this repeat by the rules inside it, which makes {weight:,}; "
            f"it allows {MAX_REPEATS:,}. A reference to a rule counts as one."
        )
    return error("repeat-limit", repeat.span, message, lighter_repeat(facts, rule, repeat))


def lighter_repeat(facts: Facts, rule: Rule, repeat: Repeat) -> Fix | None:
    """The same texts, from counts that every build takes."""
    if not facts.is_sound:
        return None
    if (repeat.maximum or repeat.minimum) <= PORTABLE_REPEATS:
        name = facts.fresh_names.like(f"{rule.name}-item")
        text = facts.text(repeat.item)
        text = text if isinstance(repeat.item, Group) else f"({text})"
        added = rule_after(facts.source, rule, f"{name} ::= {text}")
        moved = apart(facts.source, repeat.item.span, name)
        return Fix(f"Move it into a rule {name}", (moved, added))
    _, minimum, maximum = written_counts(facts, repeat)
    pieces, rest = divmod(minimum, PORTABLE_REPEATS)
    if pieces > _MOST_PIECES:
        return None
    counts = [write_counts(PORTABLE_REPEATS, PORTABLE_REPEATS)] * pieces
    most = maximum and maximum - pieces * PORTABLE_REPEATS
    if most == MAX_REPEATS:
        counts += write_counts(rest, PORTABLE_REPEATS), "?"
    else:
        counts.append(write_counts(rest, most))
    text = " ".join(facts.line(repeat.item) + count for count in counts if count != "{0}")
    # llama.cpp drops a maximum that is still too large, and the author's would be lost with it.
    sure = most is None or most <= MAX_REPEATS
    return replace(repeat.span, f"({text})", "Split the repeat", sure=sure)


def left_recursion(facts: Facts, cycle: Cycle) -> Diagnostic:
    named = [row for row in cycle.rows if isinstance(row.node, Rule)]
    if not named:
        repeat = next(row.node for row in cycle.rows if isinstance(row.node, Repeat))
        message = (
            f"{excerpt(facts.text(repeat.item))} can be empty, so this repeat could go round "
            "without reading anything. llama.cpp refuses that as left recursion."
        )
        return error("empty-loop", repeat.span, message, without_empty_turns(facts, repeat))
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


def _way_round(cycle: Cycle, first: TableRow) -> list[TableRow]:
    """A shortest way from a row back to itself."""
    members = set(cycle.rows)
    graph = {row: [to for to in cycle.graph[row] if to in members] for row in cycle.rows}
    before = reachable(graph, [first])
    path = [next(row for row in before if first in graph[row])]
    while path[-1] is not first:
        path.append(before[path[-1]])
    return path[::-1]
