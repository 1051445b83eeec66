"""Applying the fixes of errors until a grammar loads, or none is left."""

from typing import NamedTuple

from gbnf_lab.grammar.analysis.facts import Facts, TokenResolver
from gbnf_lab.grammar.diagnostics import Diagnostic, Fix, apply_edits, compatible_fixes
from gbnf_lab.grammar.fixes.edits import remove_rule
from gbnf_lab.grammar.lint.borrowed import borrowed_notation, casts_doubt
from gbnf_lab.grammar.lint.encoding import byte_order_mark
from gbnf_lab.grammar.llama.refusals import LoadCheck
from gbnf_lab.grammar.syntax.lexicon import DEFINE
from gbnf_lab.runtime import checkpoint

# Each round reads the whole text again, so a long text gets fewer.
_FEWEST_ROUNDS, _MOST_ROUNDS = 12, 200
_CHARACTERS_READ = 1_000_000
# Tangled left recursion can multiply in each round, until the result is of no use to anyone.
_MOST_GROWTH, _SMALL_TEXT = 10, 10_000


class Repair(NamedTuple):
    """A repaired source, with the fixes that made it."""

    text: str
    fixed: list[Fix]  # Their edits index the text as it was in their round.


def repair(source: str, resolve: TokenResolver | None = None, *, unsafe: bool = False) -> Repair:
    """The source after its sure fixes, and with `unsafe` after the guesses too.

    A grammar that loads only loses its byte order mark, and what is no grammar stays as it is.
    """
    load_check = LoadCheck(source, resolve)
    was_broken = bool(load_check.errors)
    text, seen, read = source, {source}, 0
    fixed: list[Fix] = []
    were_used: set[str] = set()
    while len(seen) <= _FEWEST_ROUNDS or (len(seen) <= _MOST_ROUNDS and read < _CHARACTERS_READ):
        checkpoint()
        # In a file that never loaded, borrowed notation cannot have been meant as GBNF.
        habits = borrowed_notation(load_check.facts) if was_broken else []
        if casts_doubt(habits) and not unsafe:
            return Repair(source, [])
        if load_check.facts.is_sound:
            were_used |= load_check.facts.in_use.keys()
        fixes = _next_fixes(load_check, habits, unsafe) or _orphans(load_check, were_used)
        chosen, edits = compatible_fixes(fixes)
        if (changed := apply_edits(text, edits)) in seen:
            break
        if len(changed) > _MOST_GROWTH * len(source) + _SMALL_TEXT:
            return Repair(source, [])
        fixed += chosen
        seen.add(text := changed)
        read += len(text)
        load_check = LoadCheck(text, resolve)
    # Without one ::= in it, only the end shows whether the text was a grammar at all.
    return Repair(source, []) if load_check.errors and DEFINE not in source else Repair(text, fixed)


def _next_fixes(load_check: LoadCheck, habits: list[Diagnostic], unsafe: bool) -> list[Fix]:
    """The fixes of the first stage that has any. Each is judged well only after those before it."""
    stages = (
        byte_order_mark(load_check.facts),
        habits,
        load_check.syntax_errors or [e for e in load_check.errors if e.code == "undefined-rule"],
        load_check.syntax_errors or load_check.errors,
    )
    fixes = ([p.fix for p in stage if p.fix and (unsafe or p.fix.sure)] for stage in stages)
    return next(filter(None, fixes), [])


def _orphans(load_check: LoadCheck, were_used: set[str]) -> list[Fix]:
    """Removes the rules that several fixes, between them, have written into all their users."""
    facts = load_check.facts
    unused = (were_used & facts.rules.keys()) - facts.in_use.keys()
    names = [] if load_check.errors or unused & _used_by_rest(facts, unused) else sorted(unused)
    return [remove_rule(facts.source, facts.rules[name], f"Remove {name}") for name in names]


def _used_by_rest(facts: Facts, unused: set[str]) -> set[str]:
    return {name for user, names in facts.uses.items() if user not in unused for name in names}
