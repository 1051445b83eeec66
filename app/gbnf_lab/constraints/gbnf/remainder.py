"""What is left of a grammar after some text, as a grammar of its own."""

from gbnf_lab.constraints.gbnf.program import ACCEPT, Program, remaining_items
from gbnf_lab.constraints.gbnf.states import State
from gbnf_lab.grammar.diagnostics import apply_edits
from gbnf_lab.grammar.navigate import rename
from gbnf_lab.grammar.nodes import ROOT, Item, Literal, Reference, Repeat, walk
from gbnf_lab.text import escape_code_point


def remaining_grammar(program: Program, state: State) -> str:
    """GBNF for exactly the texts that can follow, for an engine that cannot be fed a prefix."""
    grammar = program.grammar
    prefix = "rest"
    while any(name.startswith(prefix) for name in grammar.rules):
        prefix += "-"
    old_root = f"{prefix}-whole"

    def write(item: Item) -> str:
        """Items that `remaining_items` cut short no longer read as their source does."""
        counts = ""
        if isinstance(item, Repeat):
            counts = f"{{{item.minimum},{'' if item.maximum is None else item.maximum}}}"
            item = item.item
        if isinstance(item, Literal):
            return '"' + "".join(map(_literal_character, item.codes)) + '"' + counts
        text = grammar.source[item.span.start : item.span.end]
        roots = [n for n in walk(item) if isinstance(n, Reference) and n.name == ROOT]
        for start, end in (node.span for node in reversed(roots)):
            text = text[: start - item.span.start] + old_root + text[end - item.span.start :]
        return text + counts

    names, states, lines = {state: ROOT}, [state], []
    for current in states:
        options = []
        for place, below in current.frames:
            items = [old_root] if place is program.start else map(write, remaining_items(place))
            if place is not ACCEPT and below.frames and below not in names:
                names[below] = f"{prefix}-{len(names)}"
                states.append(below)
            options.append(" ".join([*items, names.get(below, "")]).strip() or '""')
        lines.append(f"{names[current]} ::= ({' | '.join(sorted(options))})\n")
    renamed = apply_edits(grammar.source, rename(grammar, ROOT, old_root).edits)
    return "".join(lines) + renamed.removeprefix("\ufeff")


def _literal_character(code: int) -> str:
    return chr(code) if 0x20 <= code < 0x7F and chr(code) not in '"\\' else escape_code_point(code)
