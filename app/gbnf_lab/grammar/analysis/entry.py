"""Where a grammar without a root was meant to start."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gbnf_lab.grammar.analysis.graphs import reachable
from gbnf_lab.grammar.syntax.names import bare
from gbnf_lab.grammar.syntax.nodes import ROOT

_MOST_CANDIDATES = 20
_ENTRY_NAMES = (ROOT, "start", "main")


class EntryRule(NamedTuple):
    """The rule at which a grammar seems to start, and whether that is sure."""

    name: str
    is_sure: bool


def entry_rule(uses: Mapping[str, Sequence[str]]) -> EntryRule:
    """The likeliest start among rules, which are given in order with the names that they use."""
    referenced = {name for user, names in uses.items() for name in names if name != user}
    by_bare_name = {bare(name): name for name in uses}
    for usual in _ENTRY_NAMES:
        name = by_bare_name.get(usual)
        if name and (name not in referenced or usual == ROOT):
            return EntryRule(name, is_sure=True)
    tops = [name for name in uses if name not in referenced][:_MOST_CANDIDATES]
    reach = {name: reachable(uses, [name]).keys() & uses for name in (next(iter(uses)), *tops)}
    best = max(reach, key=lambda name: len(reach[name]))
    return EntryRule(best, is_sure=len(reach[best]) == len(uses))
