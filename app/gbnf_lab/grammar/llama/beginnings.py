"""What llama.cpp's rules begin with: its left recursion check, and what that check misses."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from gbnf_lab.grammar.analysis.graphs import components, cycles, reachable
from gbnf_lab.grammar.limits import MAX_DEPTH
from gbnf_lab.grammar.llama.table import RuleTable, Symbols, TableRow
from gbnf_lab.grammar.syntax.nodes import ROOT, Node

Graph = dict[TableRow, list[TableRow]]
SLOW_VISITS = 1e9
_FEWEST_FACTORED = 4  # llama.cpp factors out a common start from this many alternatives.


@dataclass(frozen=True, slots=True)
class Cycle:
    """Rows that begin with each other."""

    rows: list[TableRow]
    graph: Graph
    detected: bool  # By llama.cpp. If not, it expands the rules until memory runs out.
    on_load: bool


class SearchCost(NamedTuple):
    """How deep llama.cpp's left recursion check goes from a row, and how many rows it visits."""

    depth: int
    visits: float  # llama.cpp looks at a rule anew on every way that leads to it.


class Beginnings:
    """The rows with which each row can begin, as llama.cpp sees them and as they truly are."""

    def __init__(self, table: RuleTable, nullable: Container[Node]) -> None:
        self._table = table
        # llama.cpp only sees that a rule can be empty when one of its alternatives is.
        self._plainly_empty = {row for row in table.rows if not all(row.alternatives)}
        self._graph = _first_rows(table.rows, self._plainly_empty)
        self._empty = self._plainly_empty | {row for row in table.rows if row.node in nullable}
        self._true_graph = self._graph
        if len(self._empty) > len(self._plainly_empty):
            self._true_graph = _first_rows(table.rows, self._empty)
        self._components = components(self._true_graph)

    @cached_property
    def cycles(self) -> list[Cycle]:
        graph = self._true_graph
        if not (found := cycles(graph, self._components)):
            return []
        if detected := cycles(self._graph):
            return [Cycle(rows, self._graph, detected=True, on_load=True) for rows in detected]
        root = self._table.named.get(ROOT)
        at_start = reachable(graph, [root] if root else [])
        growing = (rows for rows in found if _grows(rows, self._empty))
        return [Cycle(rows, graph, detected=False, on_load=rows[0] in at_start) for rows in growing]

    @cached_property
    def searches(self) -> dict[TableRow, SearchCost]:
        """How llama.cpp's check goes from each row, provided that it finds no cycle."""
        if any(cycle.detected for cycle in self.cycles):
            return {}
        is_ordered = all(len(rows) == 1 for rows in self._components)
        order = self._components if is_ordered else components(self._graph)
        found = self._search(self._graph, order)
        # Factoring at most doubles a depth and never adds ways, so it rarely matters.
        if all(depth < MAX_DEPTH // 2 and visits < SLOW_VISITS for depth, visits in found.values()):
            return found
        factored = _factored(self._graph)
        graph = {row: _leading(runs, self._plainly_empty) for row, runs in factored.items()}
        return self._search(graph, components(graph))

    def _search(self, graph: Graph, order: list[list[TableRow]]) -> dict[TableRow, SearchCost]:
        found: dict[TableRow, SearchCost] = {}
        leaf = SearchCost(0, 1.0)
        for (row,) in order:
            if row not in graph:
                continue
            depth, visits = leaf
            for target in graph[row]:
                below = found.get(target, leaf)
                depth, visits = max(depth, below.depth + 1), visits + below.visits
            if row.copies > 1 and self._plainly_empty.issuperset(row.alternatives[0]):
                depth += row.copies - 1
            found[row] = SearchCost(depth, visits)
        return found


def _leading(alternatives: list[Symbols], empty: Container[TableRow]) -> list[TableRow]:
    found = []
    for run in alternatives:
        for part in run:
            if isinstance(part, tuple):
                break
            found.append(part)
            if part not in empty:
                break
    return found


def _first_rows(rows: list[TableRow], empty: Container[TableRow]) -> Graph:
    """Each row that begins with others, and those others."""
    return {row: found for row in rows if (found := _leading(row.alternatives, empty))}


def _grows(rows: list[TableRow], empty: set[TableRow]) -> bool:
    """Whether going round leaves something on llama.cpp's stack. If not, it sees the repeat."""
    members = set(rows)
    return any(
        not members.isdisjoint(
            _leading([run if row.copies > 1 else run[:-1] for run in row.alternatives], empty)
        )
        for row in rows
    )


def _factored(graph: Graph) -> dict[TableRow, list[Symbols]]:
    """The rows after llama.cpp has moved each common start out of its alternatives."""
    result: dict[TableRow, list[Symbols]] = {}
    for row, *_ in components(graph):
        runs = result[row] = row.alternatives
        if len(runs) < _FEWEST_FACTORED:
            continue
        targets = [
            result.get(run[0], []) for run in runs if len(run) == 1 and isinstance(run[0], TableRow)
        ]
        if len(targets) == len(runs) and all(len(target) == 1 for target in targets):
            runs = [target[0] for target in targets]
        common = list(takewhile(lambda parts: len(set(parts)) == 1, zip(*runs, strict=False)))
        if common:
            rest = TableRow(row.number, row.rule, row.node)
            result[rest] = [run[len(common) :] for run in runs]
            result[row] = [[*runs[0][: len(common)], rest]]
    return result
