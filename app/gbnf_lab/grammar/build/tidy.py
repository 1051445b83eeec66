"""Turns a graph of rules into the ones worth writing, within llama.cpp's limits."""

from collections import defaultdict, deque
from collections.abc import Callable

from gbnf_lab.grammar.build.expressions import (
    NOTHING,
    Choice,
    Expression,
    Repeat,
    Rule,
    Sequence,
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


def tidy(root: Rule) -> dict[Rule, Expression]:
    """Each rule in use with its body, in reading order. Empty if the root matches nothing."""
    bodies = _reachable(root, lambda rule: rule.body)
    live = _live(bodies)
    return _reachable(root, _Tidier(root, live).body) if root in live else {}


def _references(body: Expression) -> list[Rule]:
    return [item for item in walk(body) if isinstance(item, Rule)]


def _reachable(root: Rule, body_of: Callable[[Rule], Expression]) -> dict[Rule, Expression]:
    bodies: dict[Rule, Expression] = {}
    pending = [root]
    while pending:
        if (rule := pending.pop()) not in bodies:
            bodies[rule] = body_of(rule)
            pending.extend(reversed(_references(bodies[rule])))
    return bodies


def _live(bodies: dict[Rule, Expression]) -> set[Rule]:
    """The rules that match some text."""
    live: set[Rule] = set()
    waiting: dict[Rule, list[Rule]] = defaultdict(list)

    def matches(item: Expression) -> bool:
        if isinstance(item, Rule):
            return item in live
        if isinstance(item, Repeat) and not item.low:
            return True
        return (any if isinstance(item, Choice) else all)(map(matches, children(item)))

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
    if isinstance(item, Repeat):
        return inner + 1 + (1 if item.high is None else item.high - item.low)
    return inner + isinstance(item, Rule | Choice | Sequence)


class _Tidier:
    def __init__(self, root: Rule, live: set[Rule]) -> None:
        self._root = self._current = root
        self._live = live
        self._blocks: dict[tuple[Expression, int], Rule] = {}
        # A root that only names another rule takes that rule's place.
        self._main = root
        while isinstance(self._main.body, Rule) and not self._main.body.is_shared:
            self._main = self._main.body

    def body(self, rule: Rule) -> Expression:
        self._current = rule
        if rule is self._root:
            return self._tidy(self._main.body)
        # Rules made here are tidy already, and are the only ones not known to be live.
        return self._tidy(rule.body) if rule in self._live else rule.body

    def _tidy(self, item: Expression) -> Expression:
        if isinstance(item, Rule):
            if item not in self._live:
                return NOTHING
            while isinstance(item.body, Rule):
                item = item.body
            return self._root if item is self._main else item
        item = rebuild(item, self._tidy)
        return self._repeat(item.item, item.low, item.high) if isinstance(item, Repeat) else item

    def _repeat(self, item: Expression, low: int, high: int | None) -> Expression:
        low, high = min(low, _LONGEST), None if high is None or high > _LONGEST else high
        count = high or low or 1
        if count <= MAX_REPEATS:
            if _rules_made(item) * count > MAX_REPEATS:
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

    def _named(self, item: Expression) -> Rule:
        if isinstance(item, Rule):
            return item
        name = "text" if isinstance(item, Text) else "part"
        return Rule(name, item, self._current, is_part=True)

    def _block(self, item: Rule, low: int, high: int) -> Rule:
        if (item, low) not in self._blocks:
            name = f"times-{high}" if low else f"up-to-{high}"
            self._blocks[item, low] = Rule(name, Repeat(item, low, high), item, is_part=True)
        return self._blocks[item, low]
