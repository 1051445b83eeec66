"""Applying the fixes of errors until a grammar loads, or none is left."""

from bisect import bisect_left, insort
from itertools import islice
from typing import NamedTuple

from gbnf_lab.grammar.analysis.facts import TokenResolver
from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, apply_edits
from gbnf_lab.grammar.limits import MAX_DIAGNOSTICS
from gbnf_lab.grammar.lint import borrowed
from gbnf_lab.grammar.lint.encoding import byte_order_mark
from gbnf_lab.grammar.llama.refusals import LoadCheck
from gbnf_lab.grammar.syntax.nodes import Span

# Each round reads the whole text again, so a long text gets fewer.
_FEWEST_ROUNDS, _MOST_ROUNDS = 12, 200
_CHARACTERS_READ = 1_000_000


class Repair(NamedTuple):
    text: str
    fixed: list[Fix]  # Their edits index the text as it was in their round.


def repair(source: str, resolve: TokenResolver | None = None, *, unsafe: bool = False) -> Repair:
    """The source after its sure fixes, and with `unsafe` after the guesses too.

    A grammar that loads only loses its byte order mark.
    """
    load_check = LoadCheck(source, resolve)
    was_broken = bool(load_check.errors)
    text, seen, read = source, {source}, 0
    fixed: list[Fix] = []
    while len(seen) <= _FEWEST_ROUNDS or (len(seen) <= _MOST_ROUNDS and read < _CHARACTERS_READ):
        chosen, edits = _compatible(_next_problems(load_check, was_broken, unsafe))
        if (changed := apply_edits(text, edits)) in seen:
            break
        fixed += chosen
        seen.add(text := changed)
        read += len(text)
        load_check = LoadCheck(text, resolve)
    return Repair(text, fixed)


def _next_problems(load_check: LoadCheck, was_broken: bool, unsafe: bool) -> list[Diagnostic]:
    """One stage at a time, since each can only be judged well once those before it are done."""
    facts = load_check.facts
    # In a file that never loaded, borrowed notation cannot have been meant as GBNF.
    checks = borrowed.CHECKS if was_broken and load_check.is_readable else ()
    stages = (
        byte_order_mark(facts),
        (problem for check in checks for problem in check(facts)),
        load_check.syntax_errors or [e for e in load_check.errors if e.code == "undefined-rule"],
        load_check.syntax_errors or load_check.errors,
    )
    fixable = (
        list(islice((p for p in stage if p.fix and (unsafe or p.fix.sure)), MAX_DIAGNOSTICS))
        for stage in stages
    )
    return next(filter(None, fixable), [])


def _compatible(problems: list[Diagnostic]) -> tuple[list[Fix], list[Edit]]:
    """The fixes whose edits do not touch those of an earlier one. The rest wait a round."""
    chosen = []
    edits: list[Edit] = []

    def touches(span: Span) -> bool:
        index = bisect_left(edits, span, key=lambda edit: edit.span)
        near = edits[max(index - 1, 0) : index + 1]
        return any(edit.span.start <= span.end and span.start <= edit.span.end for edit in near)

    for problem in problems:
        if problem.fix and not any(touches(edit.span) for edit in problem.fix.edits):
            chosen.append(problem.fix)
            for edit in problem.fix.edits:
                insort(edits, edit, key=lambda edit: edit.span)
    return chosen, edits
