"""Runs every check on a branch, and ranks what they find."""

from dataclasses import replace

from gbnf_lab.doctor import guesses, loops, pressure, spelling, stops, values
from gbnf_lab.doctor.finding import Finding, Rank, editable_grammar, grammar_remedy
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.triggers import TriggerError
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.edit.rewrites import prefix_root
from gbnf_lab.text import quote
lazy from gbnf_lab.doctor.exchanges.findings import with_exchange

# Where two find the same code, the first is kept.
CHECKS = (
    stops.run_failed,
    stops.prompt_rejected,
    stops.sampler_order,
    stops.dead_end,
    stops.trigger_misfired,
    stops.trigger_never_fired,
    stops.schema_violation,
    stops.truncated,
    loops.whitespace_loop,
    loops.repetition_loop,
    loops.endless_value,
    pressure.thinking_blocked,
    spelling.trailing_space,
    spelling.leading_space,
    spelling.wrong_case,
    values.value_forced,
    pressure.stop_blocked,
    pressure.special_token_leak,
    guesses.forced_guess,
    pressure.format_unprompted,
)


def examine(branch: Branch) -> list[Finding]:
    """The branch's findings, the most important first, less the doubts that others explain."""
    by_code: dict[str, Finding] = {}
    for finding in _check(branch):
        by_code.setdefault(finding.code, finding)
    found = sorted(by_code.values(), key=_order)
    looping = any(finding.code.endswith("-loop") for finding in found)
    findings: list[Finding] = []
    for finding in found:
        if (looping and finding.code == "endless-value") or any(
            other.rank < finding.rank == Rank.DOUBT and other.step == finding.step
            for other in findings
        ):
            continue
        # More tokens would only make a loop longer.
        useless = looping and finding.code == "truncated"
        findings.append(replace(finding, remedy=None) if useless else finding)
    return findings


def _check(branch: Branch) -> list[Finding]:
    found = [finding for check in CHECKS if (finding := check(branch))]
    if not branch.exchange:
        return found
    return with_exchange(branch, found)


def _order(finding: Finding) -> tuple[Rank, int]:
    """A key by rank and then by step: of two causes, the earlier may have led to the later."""
    return finding.rank, finding.step or 0


def cannot_start(error: LabError, request: Request | None) -> Finding:
    code = "grammar-error" if isinstance(error, GrammarError) else "cannot-start"
    if not isinstance(error, TriggerError):
        return Finding(code, Rank.FAILURE, str(error))
    remedy = None
    if request and error.trigger and (grammar := editable_grammar(request)):
        fix = prefix_root(grammar, quote(error.trigger), "Start root with the trigger")
        remedy = grammar_remedy(request, fix)
    return Finding(error.code, Rank.FAILURE, error.message, remedy=remedy)


def succeeded(branch: Branch, findings: list[Finding]) -> bool:
    return branch.complete and not any(finding.rank is Rank.FAILURE for finding in findings)
