"""The way that a token or a whole text took through a grammar."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from gbnf_lab.constraints.gbnf.derivation import Derivation
from gbnf_lab.constraints.protocol import Terminal
from gbnf_lab.grammar.syntax.nodes import Span


@dataclass(frozen=True)
class LitRoute:
    """The parts of a grammar that a diagram draws heavy."""

    terminals: frozenset[Span] = frozenset()
    calls: frozenset[tuple[str, str]] = frozenset()  # A rule, and one that it went into.
    alternatives: frozenset[Span] | None = None  # Those taken, which only a whole text tells.


NO_ROUTE = LitRoute()


def token_route(matched: Iterable[Terminal]) -> LitRoute:
    """The route of a token, from the terminals that it matched."""
    terminals = list(matched)
    return LitRoute(
        frozenset(terminal.span for terminal in terminals if terminal.span),
        frozenset(call for terminal in terminals for call in pairwise(terminal.path)),
    )


def text_route(derivation: Derivation) -> LitRoute:
    """The route of a whole text. A rule that it passes several times shows all the passes."""
    trees = [derivation.tree]
    for tree in trees:
        trees += tree.children
    return LitRoute(
        frozenset(span for tree in trees for span in tree.terminals),
        frozenset((tree.rule, child.rule) for tree in trees for child in tree.children),
        derivation.alternatives,
    )
