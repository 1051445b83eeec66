"""What the checks need to know about a grammar, each worked out once and only when asked for."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Protocol, cast

from gbnf_lab.grammar.analysis.graphs import reachable
from gbnf_lab.grammar.syntax.lexicon import one_line
from gbnf_lab.grammar.syntax.names import FreshNames, mentions
from gbnf_lab.grammar.syntax.nodes import (
    ROOT,
    Alternative,
    CharClass,
    Grammar,
    Group,
    Item,
    Literal,
    Node,
    Reference,
    Repeat,
    Rule,
    walk,
)

_NEIGHBOURS = 20


class TokenResolver(Protocol):
    """A vocabulary, as far as token terminals need one."""

    @property
    def size(self) -> int: ...

    def token_named(self, name: str) -> int | None:
        """The one token that a name such as `<think>` stands for, angle brackets included."""


class Facts:
    """A grammar with its analyses: who uses what, what can be empty, what can end a text."""

    def __init__(
        self, grammar: Grammar, resolve: TokenResolver | None = None, *, is_sound: bool = True
    ) -> None:
        self.grammar = grammar
        self.source = grammar.source
        self.rules = grammar.rules
        self.resolve = resolve
        self.is_sound = is_sound  # No syntax errors, so its text is safe to move around.

    def text(self, node: Node) -> str:
        return self.source[node.span.start : node.span.end]

    def line(self, node: Node) -> str:
        """The node's text, fit to stand anywhere in a rule."""
        return one_line(self.text(node))

    def all[Kind: Node](self, kind: type[Kind]) -> list[Kind]:
        """The nodes of one kind, in source order, in overwritten definitions too."""
        return cast(list[Kind], self._by_kind[kind])

    @cached_property
    def nodes(self) -> dict[Rule, list[Node]]:
        return {rule: list(walk(rule)) for rule in self.grammar.definitions}

    @cached_property
    def _by_kind(self) -> dict[type, list[Node]]:
        found: dict[type, list[Node]] = defaultdict(list)
        for nodes in self.nodes.values():
            for node in nodes:
                found[type(node)].append(node)
        return found

    @cached_property
    def uses(self) -> dict[str, list[str]]:
        """The names that each rule refers to, in any of its definitions."""
        found: dict[str, list[str]] = {name: [] for name in self.rules}
        for rule, nodes in self.nodes.items():
            found[rule.name] += [node.name for node in nodes if type(node) is Reference]
        return found

    @cached_property
    def referenced(self) -> set[str]:
        """The names that some other rule refers to."""
        return {name for user, names in self.uses.items() for name in names if name != user}

    @cached_property
    def in_use(self) -> dict[str, Rule]:
        """The rules that root leads to."""
        found = reachable(self.uses, [ROOT])
        return {name: rule for name, rule in self.rules.items() if name in found}

    @cached_property
    def fresh_names(self) -> FreshNames:
        return FreshNames(mentions(self.grammar))

    @cached_property
    def parents(self) -> dict[Node, Node]:
        found: dict[Node, Node] = {}
        choices: list[Rule | Group] = [*self.all(Rule), *self.all(Group)]
        for choice in choices:
            for alternative in choice.alternatives:
                found[alternative] = choice
                for item in alternative.items:
                    found[item] = alternative
        found.update((repeat.item, repeat) for repeat in self.all(Repeat))
        return found

    def rule_of(self, node: Node) -> Rule:
        while not isinstance(node, Rule):
            node = self.parents[node]
        return node

    def users(self, node: Node) -> Sequence[Node]:
        """The node's parent, or the references to a rule in force."""
        if isinstance(node, Rule):
            return self.references.get(node.name, ()) if self.rules[node.name] is node else ()
        return (self.parents[node],)

    def neighbours(self, node: Node) -> tuple[tuple[Item, ...], tuple[Item, ...]]:
        """The nearest items before and after the node in its sequence."""
        if not isinstance(parent := self.parents.get(node), Alternative):
            return (), ()
        items = parent.items
        index = bisect_left(items, node.span, key=lambda item: item.span)
        return items[max(index - _NEIGHBOURS, 0) : index], items[index + 1 : index + _NEIGHBOURS]

    @cached_property
    def endings(self) -> set[Node]:
        """The nodes with which a whole text can end."""
        if ROOT not in self.rules:
            return set()
        return set(explore(self.rules[ROOT], lambda node: self.edge(node, last=True)))

    @cached_property
    def references(self) -> dict[str, list[Reference]]:
        found = defaultdict(list)
        for reference in self.all(Reference):
            found[reference.name].append(reference)
        return dict(found)

    @cached_property
    def nullable(self) -> set[Node]:
        """The nodes that can match the empty text."""
        blank: list[Node] = [node for node in self.all(Literal) if not node.codes]
        return self.built_from(blank + [node for node in self.all(CharClass) if not node.ranges])

    def built_from(self, leaves: list[Node]) -> set[Node]:
        """The nodes that can match some text using these leaves alone."""
        parents, missing = self.parents, dict[Node, int]()
        pending = [*leaves, *(node for node in self.all(Repeat) if not node.minimum)]
        pending += [node for node in self.all(Alternative) if not node.items]
        found = set()
        while pending:
            if (node := pending.pop()) in found:
                continue
            found.add(node)
            if type(node) is Rule:
                pending += self.users(node)
            elif type(parent := parents[node]) is Alternative:
                missing[parent] = left = missing.get(parent, len(parent.items)) - 1
                if not left:
                    pending.append(parent)
            else:
                pending.append(parent)
        return found

    def children(self, node: Node) -> tuple[Node, ...]:
        """What the node is made of, looking through references."""
        if isinstance(node, Alternative):
            return node.items
        if isinstance(node, Reference):
            return (self.rules[node.name],) if node.name in self.rules else ()
        if isinstance(node, Repeat):
            return () if node.maximum == 0 else (node.item,)
        return node.alternatives if isinstance(node, (Group, Rule)) else ()

    def edge(self, node: Node, *, last: bool = False) -> tuple[Node, ...]:
        """The children that can match the node's first character, or its last."""
        children = self.children(node)
        if not isinstance(node, Alternative):
            return children
        children = children[::-1] if last else children
        solid = (index for index, child in enumerate(children) if child not in self.nullable)
        return children[: next(solid, len(children)) + 1]


def explore(
    start: Node, step: Callable[[Node], Sequence[Node]], most: int | None = None
) -> Iterator[Node]:
    """The start and the nodes that steps lead to, once each, nearest first, up to `most`."""
    queue, seen = [start], {start}
    for node in islice(queue, most):
        yield node
        for found in step(node)[:most]:
            if found not in seen:
                seen.add(found)
                queue.append(found)
