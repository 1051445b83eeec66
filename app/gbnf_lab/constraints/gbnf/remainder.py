"""What is left of a grammar after some text, as a grammar of its own."""

from collections import Counter

from gbnf_lab.constraints.gbnf.program import Position, Program, remaining_items
from gbnf_lab.constraints.gbnf.states import MatchState
from gbnf_lab.grammar.diagnostics import apply_edits
from gbnf_lab.grammar.edit.navigate import rename
from gbnf_lab.grammar.syntax.body import write_counts
from gbnf_lab.grammar.syntax.lexicon import BOM
from gbnf_lab.grammar.syntax.nodes import ROOT, Group, Item, Literal, Reference, Repeat, walk
from gbnf_lab.text import escape_code_point


def remaining_grammar(program: Program, state: MatchState) -> str:
    """GBNF for exactly the texts that can follow, for an engine that cannot be fed a prefix.

    The whole grammar stays in it, as even an unused token terminal changes what text can match.
    """
    grammar = program.grammar
    if any(place is program.start for place, _ in state.frames):
        return grammar.source.removeprefix(BOM)
    prefix = "rest"
    while any(name.startswith(prefix) for name in grammar.rules):
        prefix += "-"
    old_root = f"{prefix}-whole"

    def written(place: Position) -> list[str]:
        items = (_write(item, grammar.source, old_root) for item in remaining_items(place))
        return list(filter(None, items))

    uses = _uses(state)
    names, states, lines = {state: ROOT}, [state], []
    for current in states:
        options = set()
        for place, below in sorted(current.frames, key=lambda frame: written(frame[0])):
            items = written(place)
            # A rule for each open level would soon pass llama.cpp's limit on depth.
            while len(below.frames) == uses[below] == 1:
                [(place, below)] = below.frames
                items += written(place)
            if not _is_end(below):
                if below not in names:
                    names[below] = f"{prefix}-{len(names)}"
                    states.append(below)
                items.append(names[below])
            options.add(" ".join(items) or '""')
        lines.append(f"{names[current]} ::= {' | '.join(sorted(options))}\n")
    renamed = apply_edits(grammar.source, rename(grammar, ROOT, old_root).edits)
    return "".join(lines) + "\n" + renamed.removeprefix(BOM)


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


def _write(item: Item, source: str, old_root: str) -> str:
    """Items that `remaining_items` cut short no longer read as their source does."""
    counts = ""
    if isinstance(item, Group) and item.alternatives[0].span == item.span:
        [item] = item.alternatives[0].items  # The first round of a `+`, under the repeat's span.
    elif isinstance(item, Repeat):
        if item.maximum == 0:
            return ""
        counts, item = write_counts(item.minimum, item.maximum), item.item
    if isinstance(item, Literal):
        return '"' + "".join(map(_literal_character, item.codes)) + '"' + counts
    text = source[item.span.start : item.span.end]
    roots = [node for node in walk(item) if isinstance(node, Reference) and node.name == ROOT]
    for start, end in (node.span for node in reversed(roots)):
        text = text[: start - item.span.start] + old_root + text[end - item.span.start :]
    return text + counts


def _literal_character(code: int) -> str:
    if code < 0x110000 and chr(code).isprintable():
        return "\\" + chr(code) if chr(code) in '"\\' else chr(code)
    return escape_code_point(code)
