"""A reply together with what the doctor makes of it."""

from dataclasses import dataclass

from gbnf_lab.doctor.examine import cannot_start, examine, succeeded
from gbnf_lab.doctor.finding import Finding
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Control, Plan
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch, StopReason
lazy from gbnf_lab.generation.loop import generate
lazy from gbnf_lab.generation.runner import Runner


@dataclass(frozen=True)
class RunOutcome:
    """A reply with its findings."""

    branch: Branch
    findings: list[Finding]

    @classmethod
    def of(cls, branch: Branch) -> RunOutcome:
        return cls(branch, examine(branch))

    @classmethod
    def not_started(cls, error: LabError) -> RunOutcome:
        return cls(Branch(Request(None, ""), StopReason.NOT_STARTED), [cannot_start(error, None)])

    @property
    def succeeded(self) -> bool:
        return succeeded(self.branch, self.findings)


def run_request(
    runner: Runner, request: Request, plan: Plan | None = None, control: Control | None = None
) -> RunOutcome:
    return RunOutcome.of(generate(runner, request, plan, control))
