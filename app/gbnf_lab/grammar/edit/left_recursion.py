"""Rewriting left recursion, and repeats of something empty, without changing the language."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

from gbnf_lab.grammar.analysis.facts import Facts, explore
from gbnf_lab.grammar.analysis.graphs import cycles, reachable
from gbnf_lab.grammar.diagnostics import Fix, insertion
from gbnf_lab.grammar.edit.edits import as_sequence, body_of, rewrite, rewrite_body
from gbnf_lab.grammar.syntax.body import write_counts
from gbnf_lab.grammar.syntax.lexicon import line_start, newline_of
from gbnf_lab.grammar.syntax.nodes import Alternative, Node, Reference, Repeat, Rule

# Inlining can multiply a rule. Past these bounds, the result would be of no use to a reader.
_DEEPEST = 150
_STEPS_FOR_A_RULE = 5_000
_STEPS_FOR_A_REPEAT = 100
_LONGEST_TEXT = 50_000
_LINE_WIDTH = 100


class _TooTangledError(Exception):
    pass


@dataclass(slots=True)
class _Split:
    """The non-empty texts of a node, as GBNF alternatives, by whether the rule begins them."""

    tails: list[str] = field(default_factory=list)  # What comes after the rule.
    others: list[str] = field(default_factory=list)

    def add(self, more: "_Split", rest: str = "") -> None:
        for mine, theirs in (self.tails, more.tails), (self.others, more.others):
            mine += [f"{as_sequence(theirs)} {rest}".strip()] if rest and theirs else theirs
            if sum(map(len, theirs)) > _LONGEST_TEXT:
                raise _TooTangledError


class _Splitter:
    def __init__(self, facts: Facts, name: str | None, recursive: set[Node]) -> None:
        self._facts, self._name = facts, name
        self._recursive = recursive  # The nodes that can begin with the rule.
        self._steps_left = _STEPS_FOR_A_RULE if name else _STEPS_FOR_A_REPEAT

    def split(self, node: Node, depth: int = 0) -> _Split:
        facts, result = self._facts, _Split()
        self._steps_left -= 1
        if depth > _DEEPEST or self._steps_left < 0:
            raise _TooTangledError
        if isinstance(node, Reference) and node.name == self._name:
            result.tails.append("")
        elif node not in self._recursive and node not in facts.nullable:
            result.others.append(facts.line(node))
        elif isinstance(node, Alternative):
            for index, item in enumerate(facts.edge(node)):
                rest = " ".join(map(facts.line, node.items[index + 1 :]))
                result.add(self.split(item, depth + 1), rest)
        elif isinstance(node, Repeat) and node.maximum != 0:
            minimum = 0 if node in facts.nullable else node.minimum - 1
            maximum = node.maximum and node.maximum - 1
            rest = "" if maximum == 0 else facts.line(node.item) + write_counts(minimum, maximum)
            result.add(self.split(node.item, depth + 1), rest)
        else:
            for child in facts.children(node):
                result.add(self.split(child, depth + 1))
        return result


def _group(alternatives: Iterable[str], newline: str = "") -> str:
    distinct = list(dict.fromkeys(alternatives))
    if newline and len(distinct) > 1 and sum(map(len, distinct)) > _LINE_WIDTH // 2:
        return f"({newline}  " + f" |{newline}  ".join(distinct) + f"{newline})"
    return f"({' | '.join(distinct)})"


def past_the_check(facts: Facts, repeat: Repeat) -> Fix | None:
    """For a repeat of something empty that llama.cpp refuses."""
    # Writing out a rule that refers to others could copy this very repeat, and so on for ever.
    inlined = (
        node for node in explore(repeat.item, facts.edge, _DEEPEST) if node in facts.nullable
    )
    rule = facts.rule_of(repeat)
    if not any(
        isinstance(node, Rule) and (node is rule or set(facts.uses[node.name]) - {node.name})
        for node in inlined
    ):
        return without_empty_turns(facts, repeat)
    start, end = repeat.item.span
    edits = insertion(start, "("), insertion(end, ")")
    return Fix("Add parentheses, which llama.cpp accepts", edits) if facts.is_sound else None


def without_empty_turns(facts: Facts, repeat: Repeat) -> Fix | None:
    """Rewrites a repeat of something that can be empty so that each turn reads a character."""
    if not facts.is_sound:
        return None
    try:
        others = _Splitter(facts, None, set()).split(repeat.item).others
    except _TooTangledError:
        return None
    inner = repeat.item
    if isinstance(inner, Repeat) and inner.item not in facts.nullable and inner.maximum != 0:
        text = facts.line(inner.item) + "*"
    else:
        text = _group(others) + "*" if others else '""'
    return rewrite(facts.source, facts.rule_of(repeat), repeat.span, text)


def as_loop(facts: Facts, names: Iterable[str]) -> Fix | None:
    """One step of Paull's algorithm on rules that begin with each other.

    Of the rules in order, the first that closes a cycle has the earlier ones written into it,
    and `a ::= a x | b` becomes `a ::= b x*`. Repeating the step removes every cycle.
    """
    if not facts.is_sound:
        return None
    # The rule defined first is usually the hub. Taking it last leaves the others as they are.
    rules = sorted({facts.rules[name] for name in names}, key=lambda rule: -rule.span.start)

    def corners(count: int) -> dict[Node, tuple[Node, ...]]:
        def step(node: Node) -> tuple[Node, ...]:
            return () if isinstance(node, Reference) else facts.edge(node)

        return {node: facts.edge(node) for rule in rules[:count] for node in explore(rule, step)}

    def closes_cycle(count: int) -> bool:
        return bool(cycles(corners(count)))

    count = bisect_left(range(len(rules) + 1), True, key=closes_cycle)
    if count > len(rules):
        return None
    rule = rules[count - 1]
    users: dict[Node, list[Node]] = {}
    for node, targets in corners(count).items():
        for target in targets:
            users.setdefault(target, []).append(node)
    try:
        split = _Splitter(facts, rule.name, set(reachable(users, [rule]))).split(rule)
    except _TooTangledError:
        return None
    return _loop(facts, rule, split)


def _loop(facts: Facts, rule: Rule, split: _Split) -> Fix | None:
    source, start = facts.source, body_of(rule).start
    margin = source[line_start(source, start) : start]
    newline = newline_of(source) + (margin if margin.isspace() else "")
    can_be_empty = rule in facts.nullable
    others, tails = list(dict.fromkeys(split.others)), [tail for tail in split.tails if tail]
    if not others:
        text = '""' if can_be_empty else ""
    elif can_be_empty and others == tails:
        text = _group(others, newline) + "*"
    else:
        text = others[0] if len(others) == 1 else _group(others, newline)
        text += f" {_group(tails, newline)}*" if tails else ""
        text = f"({text})?" if can_be_empty else text
    return (
        rewrite_body(facts.source, rule, text, f"Rewrite {rule.name} as a loop") if text else None
    )
