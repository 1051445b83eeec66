"""Everything worth saying about a grammar's source."""

from dataclasses import replace
from itertools import islice

from gbnf_lab.grammar.analysis.facts import TokenResolver
from gbnf_lab.grammar.collector import collector_paused
from gbnf_lab.grammar.diagnostics import Diagnostic
from gbnf_lab.grammar.limits import MAX_DIAGNOSTICS
from gbnf_lab.grammar.lint import borrowed, classes, encoding, free_text, repeats, rules
from gbnf_lab.grammar.llama.refusals import LoadCheck

_CHECKS = (
    *encoding.CHECKS,
    *classes.CHECKS,
    *free_text.CHECKS,
    *repeats.CHECKS,
    *rules.CHECKS,
)


@collector_paused()  # It would scan the growing tree over and over.
def lint(source: str, resolve: TokenResolver | None = None) -> list[Diagnostic]:
    """The diagnostics in source order. There is an error exactly when llama.cpp would refuse."""
    load_check = LoadCheck(source, resolve)
    found = list(load_check.errors)
    if load_check.is_readable:
        facts = load_check.facts
        refused = {error.span for error in found}
        habits = borrowed.borrowed_notation(facts)
        if not found:
            # It loads, so its author may rely on what it means now.
            habits = list(map(_as_guess, habits))
        elif borrowed.casts_doubt(habits):
            found, habits = list(map(_as_guess, found)), list(map(_as_guess, habits))
        for advice in (
            habits,
            *(check(facts) for check in _CHECKS),
            repeats.counts_at_limit(facts, load_check.table),
            rules.stalls(facts, load_check.beginnings),
        ):
            fresh = (diagnostic for diagnostic in advice if diagnostic.span not in refused)
            found += islice(fresh, MAX_DIAGNOSTICS - len(found))
    return sorted(found, key=lambda diagnostic: diagnostic.span.start)


def _as_guess(diagnostic: Diagnostic) -> Diagnostic:
    return replace(diagnostic, fix=diagnostic.fix and diagnostic.fix.as_guess())
