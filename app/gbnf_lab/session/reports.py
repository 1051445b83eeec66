"""A run as plain data, in the form that `run --json` promises."""

from typing import Any

from gbnf_lab.generation.replay.abilities import grammar_source
from gbnf_lab.generation.trace import Candidate, Step
from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.session.outcome import RunOutcome


def run_report(outcome: RunOutcome) -> dict[str, Any]:
    branch = outcome.branch
    timing = branch.timing
    return {
        "text": branch.text,
        "complete": branch.complete,
        "stop_reason": branch.stop_reason,
        "missing": branch.missing,
        "steps": [_step(step) for step in branch.steps],
        "findings": [
            {
                "code": finding.code,
                "message": finding.message,
                "step": finding.step,
                "places": [locate(branch.gbnf, span.start) for span in finding.spans],
                "fix": finding.remedy.title if finding.remedy else None,
            }
            for finding in outcome.findings
        ],
        "tokens_per_second": timing.tokens_per_second,
        "model_seconds": timing.model_seconds,
        "mask_seconds": timing.mask_seconds,
        "prompt_tokens": branch.prompt_tokens,
        "model": branch.model,
        "prompt_text": branch.prompt_text,
        "grammar": branch.gbnf,
        "grammar_source": grammar_source(branch),
    }


def _step(step: Step) -> dict[str, Any]:
    return {
        "token": step.token.id,
        "text": step.text,
        "piece": step.token.text,
        "probability": step.chosen.probability,
        "rejected_mass": step.rejected_mass,
        "exact": step.exact,
        "constrained": step.constrained,
        "complete": step.complete,
        "rule": step.rule,
        "candidates": [_candidate(candidate) for candidate in step.candidates],
        "top_allowed": [_candidate(candidate) for candidate in step.allowed],
    }


def _candidate(candidate: Candidate) -> dict[str, Any]:
    return {
        "token": candidate.token.id,
        "text": candidate.token.text,
        "probability": candidate.probability,
        "masked_probability": candidate.masked,
        "allowed": candidate.allowed,
        "reason": candidate.refusal.reason if candidate.refusal else None,
    }
