"""One request over many seeds."""

from collections import Counter
from dataclasses import dataclass, replace

from gbnf_lab.doctor.examine import examine, succeeded
from gbnf_lab.generation.loop import generate
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.models.protocol import Progress


@dataclass(frozen=True)
class Trials:
    runs: int
    completed: int
    answers: Counter[str]
    findings: Counter[str]


def run_trials(runner: Runner, request: Request, runs: int, progress: Progress) -> Trials:
    completed, answers, findings = 0, Counter[str](), Counter[str]()
    for offset in range(runs):
        progress(f"Generating with {runs} seeds", offset / runs)
        sampling = replace(request.sampling, seed=request.sampling.seed + offset)
        branch = generate(runner, replace(request, sampling=sampling))
        if branch.stop_reason is StopReason.CANCELLED:
            raise KeyboardInterrupt
        found = examine(branch)
        completed += succeeded(branch, found)
        answers[branch.text] += 1
        findings.update(finding.code for finding in found)
    return Trials(runs, completed, answers, findings)
