"""Rewriting left recursion, and repeats of something empty, without changing the language."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gbnf_lab.grammar.analysis.facts import Facts, explore
from gbnf_lab.grammar.analysis.graphs import cycles, reachable
from gbnf_lab.grammar.diagnostics import Fix
from gbnf_lab.grammar.fixes.edits import as_sequence, body_of, remove_rule, rewrite, rewrite_body
from gbnf_lab.grammar.parsing.lexer import Lexer
from gbnf_lab.grammar.syntax.counts import write_counts
from gbnf_lab.grammar.syntax.lexicon import line_start, newline_of
from gbnf_lab.grammar.syntax.nodes import ROOT, Alternative, Node, Reference, Repeat, Rule, walk

# Inlining can multiply a rule. Past these bounds, the result would be of no use to a reader.
_DEEPEST = 150
_MOST_STEPS = 5_000
_LONGEST_TEXT = 50_000
_LINE_WIDTH = 100


class _TooTangledError(Exception):
    """A rewrite that would grow past its bounds."""


@dataclass(slots=True)
class _Split:
    """The non-empty texts of a node, as GBNF alternatives, by whether the rule begins them."""

    others: list[str] = field(default_factory=list)  # Those that it does not begin.
    tails: list[str] = field(default_factory=list)  # What comes after it, and is never empty.
    loose_tails: list[str] = field(default_factory=list)  # What comes after it, and may be empty.
    loose_items: list[Node] = field(default_factory=list)  # The items of those.

    def add(self, more: _Split, rest: str = "", loose_rest: Sequence[Node] | None = ()) -> None:
        """Adds texts with `rest` after them. `loose_rest` has its items, if it may be empty."""
        loose = self.tails if loose_rest is None else self.loose_tails
        pairs = (self.others, more.others), (self.tails, more.tails), (loose, more.loose_tails)
        for mine, theirs in pairs:
            mine += [f"{as_sequence(theirs)} {rest}".strip()] if rest and theirs else theirs
            if sum(map(len, theirs)) > _LONGEST_TEXT:
                raise _TooTangledError
        if more.loose_tails and loose_rest is not None:
            self.loose_items += *more.loose_items, *loose_rest


class _Splitter:
    """The sorter of a node's texts into those that one rule begins, and the others."""

    def __init__(self, facts: Facts, name: str, recursive: set[Node]) -> None:
        self._facts, self._name = facts, name
        self._recursive = recursive  # The nodes that can begin with the rule.
        self._steps_left = _MOST_STEPS

    def split(self, node: Node, depth: int = 0) -> _Split:
        facts, result = self._facts, _Split()
        self._steps_left -= 1
        if depth > _DEEPEST or self._steps_left < 0:
            raise _TooTangledError
        if isinstance(node, Reference) and node.name == self._name:
            result.loose_tails.append("")
        elif node not in self._recursive and node not in facts.nullable:
            result.others.append(facts.line(node))
        elif isinstance(node, Alternative):
            for index, item in enumerate(facts.edge(node)):
                after = node.items[index + 1 :]
                loose = after if facts.nullable.issuperset(after) else None
                result.add(self.split(item, depth + 1), " ".join(map(facts.line, after)), loose)
        elif isinstance(node, Repeat) and node.maximum != 0:
            minimum = 0 if node in facts.nullable else node.minimum - 1
            maximum = node.maximum and node.maximum - 1
            rest = "" if maximum == 0 else facts.line(node.item) + write_counts(minimum, maximum)
            loose = None if minimum else (node.item,) if rest else ()
            result.add(self.split(node.item, depth + 1), rest, loose)
        else:
            for child in facts.children(node):
                result.add(self.split(child, depth + 1))
        return result


def _turns(facts: Facts, items: Iterable[Node]) -> list[Node]:
    """Alternatives that are never empty, whose loop matches what a loop of these items does.

    In a loop, (a? b*) is as good as (a | b): Brüggemann-Klein's star normal form.
    """

    def parts(node: Node) -> Sequence[Node]:
        return facts.children(node) if node in facts.nullable else ()

    nodes = [node for item in items for node in explore(item, parts, _MOST_STEPS)]
    if len(nodes) >= _MOST_STEPS:
        raise _TooTangledError
    return sorted(set(nodes) - facts.nullable, key=lambda node: node.span)


def _group(alternatives: Iterable[str], newline: str = "") -> str:
    distinct = list(dict.fromkeys(alternatives))
    if newline and len(distinct) > 1 and sum(map(len, distinct)) > _LINE_WIDTH // 2:
        return f"({newline}  " + f" |{newline}  ".join(distinct) + f"{newline})"
    return f"({' | '.join(distinct)})"


def is_empty_loop(facts: Facts, node: Node) -> bool:
    return isinstance(node, Repeat) and node.maximum is None and node.item in facts.nullable


def without_empty_turns(facts: Facts, repeat: Repeat) -> Fix | None:
    """Rewrites a repeat of something that can be empty so that each turn reads a character."""
    if not facts.is_sound:
        return None
    try:
        nodes = _turns(facts, [repeat.item])
    except _TooTangledError:
        return None
    # Copying another such repeat from a rule could go on for ever, so that one comes first.
    copied = (part for node in set(nodes) - set(walk(repeat)) for part in walk(node))
    if any(is_empty_loop(facts, part) for part in copied):
        return None
    turns = list(dict.fromkeys(map(facts.line, nodes)))
    if sum(map(len, turns)) > _LONGEST_TEXT:
        return None
    is_item = len(turns) == 1 and len(Lexer(turns[0]).words) == 1
    text = f"{turns[0] if is_item else _group(turns)}*" if turns else '""'
    fix = rewrite(facts.source, facts.rule_of(repeat), repeat.span, text)
    return _without_orphans(facts, repeat, text, fix)


def _without_orphans(facts: Facts, replaced: Repeat | Rule, text: str, fix: Fix) -> Fix:
    """The fix, extended to remove the rules that only the replaced node had a use for."""
    kept = {ROOT, facts.rule_of(replaced).name, *(word.text for word in Lexer(text).words)}
    gone = [node for node in walk(replaced) if isinstance(node, Reference)]
    edits = list(fix.edits)
    lost = set(gone)
    for use in gone:
        if use.name in kept or not (rule := facts.rules.get(use.name)):
            continue
        inside = [node for node in facts.nodes[rule] if isinstance(node, Reference)]
        if all(other in lost or other in inside for other in facts.references[use.name]):
            kept.add(use.name)
            gone += inside
            lost.update(inside)
            edits += remove_rule(facts.source, rule, "").edits
    return Fix(fix.title, tuple(edits))


def as_loop(facts: Facts, names: Iterable[str]) -> Fix | None:
    """One step of Paull's algorithm on rules that begin with each other.

    Of the rules in order, the first that closes a cycle has the earlier ones written into it,
    and `a ::= a x | b` becomes `a ::= b x*`. Repeating the step removes every cycle.
    """
    if not facts.is_sound:
        return None
    # The rule defined first is usually the hub. Taking it last leaves the others as they are.
    rules = sorted({facts.rules[name] for name in names}, key=lambda rule: -rule.span.start)

    def first_nodes(count: int) -> dict[Node, tuple[Node, ...]]:
        def step(node: Node) -> tuple[Node, ...]:
            return () if isinstance(node, Reference) else facts.edge(node)

        return {node: facts.edge(node) for rule in rules[:count] for node in explore(rule, step)}

    def closes_cycle(count: int) -> bool:
        return bool(cycles(first_nodes(count)))

    count = bisect_left(range(len(rules) + 1), True, key=closes_cycle)
    if count > len(rules):
        return None
    rule = rules[count - 1]
    users: dict[Node, list[Node]] = {}
    for node, targets in first_nodes(count).items():
        for target in targets:
            users.setdefault(target, []).append(node)
    try:
        split = _Splitter(facts, rule.name, set(reachable(users, [rule]))).split(rule)
        tails = [*split.tails, *map(facts.line, _turns(facts, split.loose_items))]
    except _TooTangledError:
        return None
    return _loop(facts, rule, list(dict.fromkeys(split.others)), tails)


def _loop(facts: Facts, rule: Rule, others: list[str], tails: list[str]) -> Fix | None:
    source, start = facts.source, body_of(rule).start
    margin = source[line_start(source, start) : start]
    newline = newline_of(source) + (margin if margin.isspace() else "")
    can_be_empty = rule in facts.nullable
    if not others:
        text = '""' if can_be_empty else ""
    elif can_be_empty and set(others) == set(tails):
        text = _group(others, newline) + "*"
    else:
        text = others[0] if len(others) == 1 else _group(others, newline)
        text += f" {_group(tails, newline)}*" if tails else ""
        text = f"({text})?" if can_be_empty else text
    if not text or len(text) > _LONGEST_TEXT:
        return None
    fix = rewrite_body(facts.source, rule, text, f"Rewrite {rule.name} as a loop")
    return _without_orphans(facts, rule, text, fix)
