"""Deterministic automata, for what GBNF cannot say directly: "and", "not" and assertions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from gbnf_lab.convert.limits import MAX_STATES, Budget, TooComplex
from gbnf_lab.grammar.build.charsets import EVERY, CharSet, weight
from gbnf_lab.grammar.build.expressions import (
    EMPTY,
    NOTHING,
    Expression,
    Nonterminal,
    chars,
    choice,
    repeat,
    sequence,
)

_INLINE_DEPTH = 4


@dataclass(frozen=True, slots=True, eq=False)
class Automaton:
    """A deterministic automaton over characters, which starts at state 0.

    Each state comes after one that leads to it, and can reach an accepting one.
    """

    edges: tuple[dict[int, CharSet], ...]  # For each state, the characters that lead to a target.
    accepting: frozenset[int]

    @property
    def is_empty(self) -> bool:
        return not self.accepting


def explore[State: Hashable](
    start: State,
    moves: Callable[[State], Iterable[tuple[CharSet, State]]],
    accepts: Callable[[State], bool],
    budget: Budget,
    limit: int = MAX_STATES,
) -> Automaton:
    """The automaton of the states that can be reached from the start."""
    states, numbers = [start], {start: 0}
    edges: list[dict[int, CharSet]] = []
    sources: dict[int, list[int]] = defaultdict(list)
    for number, state in enumerate(states):
        if number > limit:
            raise TooComplex
        row: dict[int, CharSet] = {}
        edges.append(row)
        for members, target in moves(state):
            if members:
                budget.spend(2 + weight(members))
                if (index := numbers.setdefault(target, len(states))) == len(states):
                    states.append(target)
                row[index] = row.get(index, 0) | members
                sources[index].append(number)
    accepting = [number for number, state in enumerate(states) if accepts(state)]
    useful, pending = set(accepting), list(accepting)
    while pending:
        found = set(sources[pending.pop()]) - useful
        useful |= found
        pending += found
    kept = {old: new for new, old in enumerate(sorted(useful | {0}))}
    return Automaton(
        tuple({kept[to]: on for to, on in edges[old].items() if to in useful} for old in kept),
        frozenset(kept[old] for old in accepting),
    )


def _total(automaton: Automaton, state: int | None) -> list[tuple[int | None, CharSet]]:
    """A state's edges, and one to None for all other characters."""
    row = {} if state is None else automaton.edges[state]
    return [*row.items(), (None, ~sum(row.values()))]


def product(
    first: Automaton, second: Automaton, wanted: bool, budget: Budget, limit: int = MAX_STATES
) -> Automaton:
    """The texts of the first that the second takes too, or if not `wanted`, that it refuses."""

    def moves(state: tuple[int, int | None]) -> Iterable[tuple[CharSet, tuple[int, int | None]]]:
        others = _total(second, state[1])[: -1 if wanted else None]
        budget.spend(len(first.edges[state[0]]) * len(others) // 4)
        for target, members in first.edges[state[0]].items():
            for other, other_members in others:
                yield members & other_members, (target, other)

    def accepts(state: tuple[int, int | None]) -> bool:
        return state[0] in first.accepting and (state[1] in second.accepting) == wanted

    start: tuple[int, int | None] = (0, 0)
    return explore(start, moves, accepts, budget, limit)


def of_length(low: int, high: int | None) -> Automaton:
    last = low if high is None else high
    if last > MAX_STATES:
        raise TooComplex
    end = {last: EVERY} if high is None else {}
    edges = (*({count + 1: EVERY} for count in range(last)), end)
    return Automaton(edges, frozenset(range(low, last + 1)))


def of_words(words: Iterable[str], depth: int | None, budget: Budget) -> Automaton:
    """A trie. A word longer than `depth` stands for every text that starts as it does."""
    branches: list[dict[str, int]] = [{}]
    accepting, cut = set(), set()
    for word in words:
        state = 0
        for character in word[:depth]:
            state = branches[state].setdefault(character, len(branches))
            if state == len(branches):
                budget.spend(2 + weight(1 << ord(character)))
                branches.append({})
        accepting.add(state)
        if word[:depth] != word:
            cut.add(state)
    edges = (
        {state: EVERY} if state in cut else {to: 1 << ord(on) for on, to in row.items()}
        for state, row in enumerate(branches)
    )
    return Automaton(tuple(edges), frozenset(accepting))


def minimize(automaton: Automaton, budget: Budget) -> Automaton:
    """Merges states with the same future, by splitting groups until none splits."""
    edges = automaton.edges
    groups = [int(state in automaton.accepting) for state in range(len(edges))]

    def signature(state: int) -> tuple[int, frozenset[tuple[int, CharSet]]]:
        merged: dict[int, CharSet] = {}
        for target, members in edges[state].items():
            merged[groups[target]] = merged.get(groups[target], 0) | members
        return groups[state], frozenset(merged.items())

    def moves(state: int) -> Iterable[tuple[CharSet, int]]:
        return ((members, groups[target]) for target, members in edges[state].items())

    size = sum(2 + weight(members) for row in edges for members in row.values())
    # Long chains take one round a state, and have little to gain.
    for _ in range(min(64, 50_000 // (size + 1))):
        budget.spend(size // 2)
        # A group is known by its first state.
        firsts: dict[Hashable, int] = {}
        count = len(set(groups))
        groups = [firsts.setdefault(signature(state), state) for state in range(len(edges))]
        if len(firsts) == count:
            return explore(0, moves, automaton.accepting.__contains__, budget, len(edges))
    return automaton


def pay_for_writing(automaton: Automaton, budget: Budget) -> None:
    budget.spend(12 * sum(map(len, automaton.edges)))


def to_expression(
    automaton: Automaton,
    owner: Nonterminal,
    spell: Callable[[CharSet], Expression] = chars,
    spell_to_end: Callable[[CharSet], Expression] | None = None,
) -> Expression:
    """One rule for each state that is entered from several places; the others are written inline.

    `spell_to_end` gives a shorter way to write a character that any text may follow.
    """
    if automaton.is_empty:
        return NOTHING
    edges = automaton.edges
    entries = Counter(to for state, row in enumerate(edges) for to in row if to != state)
    entries[0] += 1
    written: dict[int, Expression] = {}
    rules = {
        state: Nonterminal(str(number), parent=owner, is_part=True)
        for number, state in enumerate(sorted(s for s in entries if entries[s] > 1 and edges[s]), 1)
    }
    depths = [0] * len(edges)

    def step(members: CharSet, target: int) -> Expression:
        if spell_to_end and edges[target] == {target: EVERY}:
            return spell_to_end(members)
        return sequence(spell(members), rules.get(target) or written.get(target, EMPTY))

    for state in reversed(range(len(edges))):
        onward = {to: on for to, on in edges[state].items() if to != state}
        options = [step(members, target) for target, members in onward.items()]
        if state in automaton.accepting:
            options.append(EMPTY)
        body = choice(*options)
        if loop := edges[state].get(state):
            body = sequence(repeat(spell(loop), 0, None), body)
        depth = max((depths[target] for target in onward), default=0) + (len(options) > 1)
        if state in rules:
            rules[state].body = body
        elif state and depth > _INLINE_DEPTH:
            written[state] = Nonterminal("rest", body, owner, is_part=True)
        else:
            written[state], depths[state] = body, depth
    return rules.get(0) or written[0]
