"""What is left of a grammar after some text, as a grammar of its own."""

import functools
import sys
from collections import Counter

from gbnf_lab.constraints.gbnf.program import GrammarProgram, Position, remaining_items
from gbnf_lab.constraints.gbnf.states import MatchState
from gbnf_lab.grammar.build.expressions import (
    Expression,
    Nonterminal,
    Text,
    Verbatim,
    choice,
    repeat,
    sequence,
)
from gbnf_lab.grammar.build.writer import write, write_item
from gbnf_lab.grammar.diagnostics import apply_edits
from gbnf_lab.grammar.edit.navigate import rename
from gbnf_lab.grammar.syntax.lexicon import BOM
from gbnf_lab.grammar.syntax.nodes import ROOT, Group, Item, Literal, Reference, Repeat, walk
from gbnf_lab.runtime import checkpoint

_UNMATCHABLE = 0xD800  # Like a code beyond Unicode, it is in no text.


def remaining_grammar(program: GrammarProgram, state: MatchState) -> str:
    """GBNF for exactly the texts that can follow, for an engine that cannot be fed a prefix.

    The whole grammar stays in it, as even an unused token terminal changes what text can match.
    """
    grammar = program.grammar
    if any(place is program.start for place, _ in state.frames):
        return grammar.source.removeprefix(BOM)
    prefix = "rest"
    while any(name.startswith(prefix) for name in grammar.rules):
        prefix += "x"
    old_root = f"{prefix}-whole"

    @functools.cache
    def rest(place: Position) -> Expression:
        checkpoint()
        return sequence(
            *(_as_part(one, grammar.source, old_root) for one in remaining_items(place))
        )

    uses = _uses(state)
    rules, states = {state: Nonterminal(ROOT)}, [state]
    for current in states:
        options = []
        for place, below in sorted(current.frames, key=lambda frame: write_item(rest(frame[0]))):
            parts = [rest(place)]
            # A rule for each open level would soon pass llama.cpp's limit on depth.
            while len(below.frames) == uses[below] == 1:
                [(place, below)] = below.frames
                parts.append(rest(place))
            if not _is_end(below):
                if below not in rules:
                    rules[below] = Nonterminal(f"{prefix}-{len(rules)}")
                    states.append(below)
                parts.append(rules[below])
            options.append(sequence(*parts))
        rules[current].body = choice(*options)
    renamed = apply_edits(grammar.source, rename(grammar, ROOT, old_root).edits)
    return f"{write(rules[state])}\n{renamed.removeprefix(BOM)}"


def _uses(state: MatchState) -> Counter[MatchState]:
    """How many frames continue with each state below this one."""
    uses: Counter[MatchState] = Counter()
    pending = [state]
    while pending:
        for _, below in pending.pop().frames:
            uses[below] += 1
            if uses[below] == 1:
                pending.append(below)
    return uses


def _is_end(state: MatchState) -> bool:
    return not any(below.frames or any(remaining_items(place)) for place, below in state.frames)


def _as_part(item: Item, source: str, old_root: str) -> Expression:
    """The item's own source, unless `remaining_items` has cut the item short."""
    if isinstance(item, Literal):
        return Text("".join(chr(c if c <= sys.maxunicode else _UNMATCHABLE) for c in item.codes))
    if isinstance(item, Repeat):
        return repeat(_verbatim(item.item, source, old_root), item.minimum, item.maximum)
    if isinstance(item, Group) and item.alternatives[0].span == item.span:
        [item] = item.alternatives[0].items  # The first round of a `+`, under the repeat's span.
    return _verbatim(item, source, old_root)


def _verbatim(item: Item, source: str, old_root: str) -> Verbatim:
    text = source[item.span.start : item.span.end]
    roots = [node for node in walk(item) if isinstance(node, Reference) and node.name == ROOT]
    for start, end in (node.span for node in reversed(roots)):
        text = text[: start - item.span.start] + old_root + text[end - item.span.start :]
    return Verbatim(text)
