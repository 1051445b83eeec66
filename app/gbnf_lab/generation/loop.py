"""One request, run to its end."""

from dataclasses import replace

from gbnf_lab.generation.control import Control, Plan
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.generation.stepper import Stepper
from gbnf_lab.generation.trace import Branch
from gbnf_lab.runtime import interruptible
lazy from gbnf_lab.generation.replay.send import is_replayed, replay


def generate(
    runner: Runner, request: Request, plan: Plan | None = None, control: Control | None = None
) -> Branch:
    """The reply to a request.

    It raises LabError if the run cannot start. Once it has, every failure is a stop reason.
    """
    plan, control = plan or Plan(), control or Control()
    if not runner.local_model and is_replayed(runner.model, request):
        return replay(runner.model, request, plan, control)
    with interruptible(control.checkpoint):
        run = runner.prepare(request, control)
    if plan.base and plan.kept:
        run.require_own(plan.base)
    if isinstance(plan.forced, str):
        plan = replace(plan, forced=tuple(run.split(plan.forced)))
    return Stepper(run.unstarted, run.start, run.decoder, control, plan).run()
