"""Cycles among rules."""

from collections.abc import Collection, Hashable, Iterable, Mapping


def components[Node: Hashable](graph: Mapping[Node, Iterable[Node]]) -> list[list[Node]]:
    """Strongly connected components, each before those that point to it.

    Tarjan's algorithm on an explicit stack, since rules can chain thousands deep.
    """
    found: list[list[Node]] = []
    lowest: dict[Node, int] = {}
    unplaced: list[Node] = []
    placed: set[Node] = set()
    for root in graph:
        if root in lowest:
            continue
        lowest[root] = 0
        unplaced.append(root)
        path = [(root, 0, iter(graph[root]))]
        while path:
            node, depth, targets = path[-1]
            for target in targets:
                if target not in lowest and target not in graph:
                    lowest[target] = 0
                    placed.add(target)
                    found.append([target])
                elif target not in lowest:
                    lowest[target] = len(unplaced)
                    path.append((target, len(unplaced), iter(graph[target])))
                    unplaced.append(target)
                    break
                elif target not in placed:
                    lowest[node] = min(lowest[node], lowest[target])
            else:
                path.pop()
                if lowest[node] == depth:
                    found.append(unplaced[depth:])
                    placed.update(found[-1])
                    del unplaced[depth:]
                else:
                    caller = path[-1][0]
                    lowest[caller] = min(lowest[caller], lowest[node])
    return found


def cycles[Node: Hashable](
    graph: Mapping[Node, Collection[Node]], known: list[list[Node]] | None = None
) -> list[list[Node]]:
    """The components, which may be `known` already, in which a node leads back to itself."""
    return [
        nodes
        for nodes in known or components(graph)
        if len(nodes) > 1 or nodes[0] in graph.get(nodes[0], ())
    ]


def reachable[Node: Hashable](
    graph: Mapping[Node, Iterable[Node]], starts: Iterable[Node]
) -> dict[Node, Node]:
    """Every node reached from the starts, with the one before it on a shortest way there."""
    found = {start: start for start in starts}
    queue = list(found)
    for node in queue:
        for target in graph.get(node, ()):
            if target not in found:
                found[target] = node
                queue.append(target)
    return found
