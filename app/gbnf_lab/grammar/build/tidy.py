"""Turns a graph of rules into the ones worth writing, within llama.cpp's limits."""

from collections import defaultdict, deque
from collections.abc import Callable

from gbnf_lab.grammar.build.expressions import (
    NOTHING,
    Alternation,
    Concatenation,
    Expression,
    Nonterminal,
    Repetition,
    Text,
    children,
    choice,
    minus,
    rebuild,
    repeat,
    sequence,
    walk,
)
from gbnf_lab.grammar.limits import MAX_REPEATS

_BLOCK = 1000
_LONGEST = 10**18  # No text is longer, and larger counts would nest blocks too deep.


def tidy(root: Nonterminal) -> dict[Nonterminal, Expression]:
    """Each rule in use with its body, in reading order. Empty if the root matches nothing."""
    live = live_rules(root)
    return _reachable(root, _Tidier(root, live).body) if root in live else {}


def _references(body: Expression) -> list[Nonterminal]:
    return [item for item in walk(body) if isinstance(item, Nonterminal)]


def _reachable(
    root: Nonterminal, body_of: Callable[[Nonterminal], Expression]
) -> dict[Nonterminal, Expression]:
    bodies: dict[Nonterminal, Expression] = {}
    pending = [root]
    while pending:
        if (rule := pending.pop()) not in bodies:
            bodies[rule] = body_of(rule)
            pending.extend(reversed(_references(bodies[rule])))
    return bodies


def live_rules(root: Nonterminal) -> set[Nonterminal]:
    """The rules within reach of the root that match some text."""
    bodies = _reachable(root, lambda rule: rule.body)
    live: set[Nonterminal] = set()
    waiting: dict[Nonterminal, list[Nonterminal]] = defaultdict(list)

    def matches(item: Expression) -> bool:
        if isinstance(item, Nonterminal):
            return item in live
        if isinstance(item, Repetition) and not item.low:
            return True
        return (any if isinstance(item, Alternation) else all)(map(matches, children(item)))

    queue, queued = deque(reversed(bodies)), set(bodies)
    while queue:
        queued.remove(rule := queue.popleft())
        if matches(bodies[rule]):
            live.add(rule)
            woken = set(waiting.pop(rule, ())) - live - queued
            queue.extend(woken)
            queued |= woken
        else:
            for needed in _references(bodies[rule]):
                waiting[needed].append(rule)
    return live


def _rules_made(item: Expression) -> int:
    """At most how many rules llama.cpp creates or first meets while it reads the item."""
    inner = sum(map(_rules_made, children(item)))
    if isinstance(item, Repetition):
        return inner + 1 + (1 if item.high is None else item.high - item.low)
    return inner + isinstance(item, Nonterminal | Alternation | Concatenation)


class _Tidier:
    """The rewriter of bodies: it drops dead rules and aliases, and splits large counts."""

    def __init__(self, root: Nonterminal, live: set[Nonterminal]) -> None:
        self._root = self._current = root
        self._live = live
        self._blocks: dict[tuple[Expression, int], Nonterminal] = {}
        # A root that only names another rule takes that rule's place.
        self._main = root
        while isinstance(only := self._main.body, Nonterminal) and not (
            only.is_shared or only.keeps_name
        ):
            self._main = only

    def body(self, rule: Nonterminal) -> Expression:
        self._current = rule
        if rule is self._root:
            return self._tidy(self._main.body)
        # Rules made here are tidy already, and are the only ones not known to be live.
        return self._tidy(rule.body) if rule in self._live else rule.body

    def _tidy(self, item: Expression) -> Expression:
        if isinstance(item, Nonterminal):
            if item not in self._live:
                return NOTHING
            while isinstance(item.body, Nonterminal):
                item = item.body
            return self._root if item is self._main else item
        item = rebuild(item, self._tidy)
        return (
            self._repeat(item.item, item.low, item.high) if isinstance(item, Repetition) else item
        )

    def _repeat(self, item: Expression, low: int, high: int | None) -> Expression:
        low, high = min(low, _LONGEST), None if high is None or high > _LONGEST else high
        count = high or low or 1
        # Some builds, such as b9222, refuse the limit itself.
        if count < MAX_REPEATS:
            if _rules_made(item) * count >= MAX_REPEATS:
                item = self._named(item)
            return repeat(item, low, high)
        item = self._named(item)
        block = self._block(item, _BLOCK, _BLOCK)
        blocks, rest = divmod(low or count, _BLOCK)
        if low:
            exactly = sequence(self._repeat(block, blocks, blocks), repeat(item, rest, rest))
            return sequence(exactly, self._repeat(item, 0, minus(high, low)))
        return choice(
            sequence(self._repeat(block, 0, blocks - 1), self._block(item, 0, _BLOCK - 1)),
            sequence(self._repeat(block, blocks, blocks), repeat(item, 0, rest)),
        )

    def _named(self, item: Expression) -> Nonterminal:
        if isinstance(item, Nonterminal):
            return item
        name = "text" if isinstance(item, Text) else "part"
        return Nonterminal(name, item, self._current, is_part=True)

    def _block(self, item: Nonterminal, low: int, high: int) -> Nonterminal:
        if (item, low) not in self._blocks:
            name = f"times-{high}" if low else f"up-to-{high}"
            self._blocks[item, low] = Nonterminal(
                name, Repetition(item, low, high), item, is_part=True
            )
        return self._blocks[item, low]
