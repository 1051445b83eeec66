"""The shortest way to finish a grammar from a matcher state."""

import heapq
import itertools
import math

from gbnf_lab.constraints.gbnf.program import GrammarProgram, remaining_items
from gbnf_lab.constraints.gbnf.states import MatchState
from gbnf_lab.grammar.syntax.nodes import Item
from gbnf_lab.runtime import checkpoint


def shortest_completion(program: GrammarProgram, state: MatchState) -> str | None:
    """The shortest ending, by Dijkstra's search. A frame costs the rest of its routine."""
    order = itertools.count()
    reached: dict[MatchState, tuple[MatchState, list[Item]] | None] = {}
    pending: list[tuple[float, int, MatchState, tuple[MatchState, list[Item]] | None]] = [
        (0, -1, state, None)
    ]
    while pending:
        cost, _, current, step = heapq.heappop(pending)
        checkpoint()
        if current in reached:
            continue
        reached[current] = step
        if not current.frames:
            parts = []
            while step:
                parts.append(step[1])
                step = reached[step[0]]
            return program.shortest.text(itertools.chain(*reversed(parts)))
        ways = [(list(remaining_items(place)), below) for place, below in current.frames]
        for items, below in sorted(ways, key=lambda way: [item.span for item in way[0]]):
            if (total := cost + sum(map(program.shortest.length, items))) < math.inf:
                heapq.heappush(pending, (total, next(order), below, (current, items)))
    return None
