"""One reply on the terminal or as JSON, with what the doctor makes of it."""

from collections.abc import Sequence
from typing import Any

from gbnf_lab.cli import console
from gbnf_lab.cli.inputs import grammar_name, load_runner, runnable_preset
from gbnf_lab.cli.options import ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.constraints.dialects import diagnose
from gbnf_lab.doctor.examine import cannot_start, examine, succeeded
from gbnf_lab.doctor.finding import Finding
from gbnf_lab.doctor.summary import describe_timing, summarise
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.reply import settled
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, Candidate, Step, StopReason
from gbnf_lab.grammar.diagnostics import GrammarError, Severity, locate
from gbnf_lab.storage.presets import Preset

INTERRUPTED = 130


def run_and_report(
    flags: RequestFlags, schema: SchemaFlags, model: ModelFlags, *, as_json: bool
) -> int:
    preset = Preset()
    try:
        preset = runnable_preset(flags, schema)
        printer = _Printer(preset.request)
        check_grammar(preset)
        runner = load_runner(model)
        from gbnf_lab.generation.loop import generate

        branch = generate(
            runner, preset.request, control=None if as_json else Control(printer.show)
        )
    except LabError as error:
        console.show_error(error, grammar_name(preset))
        if as_json:
            blank = Branch(Request(None, ""), StopReason.NOT_STARTED)
            console.result_json(_report(blank, [cannot_start(error, None)]))
        return error.exit_status
    findings = examine(branch)
    if as_json:
        console.result_json(_report(branch, findings))
    elif branch.steps or branch.text:
        printer.finish(branch.text)
    if branch.notice:
        console.say(branch.notice, "note")
    console.say(summarise(branch) + (f" · {describe_timing(branch)}" if branch.steps else ""))
    for finding in findings:
        fix = f"\n  fix: {finding.remedy.title}" if finding.remedy else ""
        place = ""
        if finding.spans and branch.request.grammar and branch.request.grammar.text == branch.gbnf:
            place = "\n" + console.excerpt(branch.gbnf, finding.spans[0])
        console.say(finding.message + place + fix, finding.code)
    if branch.stop_reason is StopReason.CANCELLED:
        return INTERRUPTED
    return 0 if succeeded(branch, findings) else 1


def check_grammar(preset: Preset) -> None:
    """Before the model loads: errors end the command, and warnings say what to watch for."""
    diagnostics = diagnose(preset.grammar) if preset.constrained else []
    if errors := [one for one in diagnostics if one.severity is Severity.ERROR]:
        raise GrammarError(preset.grammar.text, errors)
    warnings = [one for one in diagnostics if one.severity is Severity.WARNING]
    console.show_diagnostics(grammar_name(preset), preset.grammar.text, warnings)


class _Printer:
    def __init__(self, request: Request) -> None:
        self._stops = request.sampling.stop
        self._prefill = request.prefill
        self._reply = ""
        self._printed = 0

    def show(self, step: Step) -> None:
        self._reply += step.text
        text = self._prefill + settled(self._reply, self._stops)
        console.result(text[self._printed :], end="")
        self._printed = max(len(text), self._printed)

    def finish(self, text: str) -> None:
        console.result(text[self._printed :], end="" if text.endswith("\n") else "\n")


def _report(branch: Branch, findings: Sequence[Finding]) -> dict[str, Any]:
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
            for finding in findings
        ],
        "tokens_per_second": timing.tokens_per_second,
        "model_seconds": timing.model_seconds,
        "mask_seconds": timing.mask_seconds,
        "prompt_tokens": branch.prompt_tokens,
        "model": branch.model,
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
