"""Where a reply stands, as GBNF for an engine that knows nothing of reasoning or prefills."""

from gbnf_lab.constraints.gbnf.constraint import GbnfCursor
from gbnf_lab.constraints.protocol import Cursor
from gbnf_lab.generation.activation.preamble import OpenReasoning, Preamble, ReasoningBlock
from gbnf_lab.grammar.analysis.overlap import onward_steps, overlap
from gbnf_lab.grammar.diagnostics import apply_edits
from gbnf_lab.grammar.edit.navigate import insert_rules
from gbnf_lab.grammar.syntax.characters import write_member
from gbnf_lab.text import quote


def remaining_gbnf(place: Cursor | OpenReasoning) -> str | None:
    """A grammar of all that can follow, or None inside a character."""
    if isinstance(place, OpenReasoning):
        closer = place.block.marks.closer
        matched = overlap(place.tail.decode(errors="ignore"), closer)
        rules = f"root ::= reasoning-{matched}\n{_reasoning_rules(place.block)}"
        return _with_rules(rules, {"answer": place.block.start})
    if not isinstance(place, Preamble):
        assert isinstance(place, GbnfCursor)
        return place.remaining_grammar()
    parts = {"answer": place.block.start}
    if place.answer and place.answer is not place.block.start:
        parts["begun-answer"] = place.answer
    rules = f"root ::= {_options(place)}\n"
    if any(route.thinks for route in place.routes):
        rules += _reasoning_rules(place.block)
    return _with_rules(rules, parts)


def _options(preamble: Preamble) -> str:
    options = [
        f"{quote(rest.decode(errors='ignore'))} {'reasoning-0' if thinks else 'answer'}"
        for rest, thinks in preamble.routes
    ]
    if preamble.answer:
        options.insert(0, "answer" if preamble.answer is preamble.block.start else "begun-answer")
    return " | ".join(options)


def _reasoning_rules(block: ReasoningBlock) -> str:
    closer = block.marks.closer
    lines = [f"# Any text up to {quote(closer)}. In reasoning-N, N characters of that are read."]
    for count in range(len(closer)):
        onward = onward_steps(list(map(ord, closer)), count)
        options = [f"{quote(chr(code))} reasoning-{seen}" for code, seen in onward.items()]
        others = "".join(map(write_member, onward))
        lines.append(f"reasoning-{count} ::= {' | '.join(options)} | [^{others}] reasoning-0")
    lines.append(f"reasoning-{len(closer)} ::= {_options(block.closed())}")
    return "\n".join(lines) + "\n"


def _with_rules(rules: str, parts: dict[str, Cursor]) -> str | None:
    for name, cursor in parts.items():
        if (gbnf := remaining_gbnf(cursor)) is None:
            return None
        rules = apply_edits(rules, insert_rules(rules, gbnf, name).edits)
    return rules
