"""The one reply that is under way, and what waits for it to stop."""

import time
from dataclasses import replace
from functools import partial

from gbnf_lab.errors import LabError
from gbnf_lab.session.chat.selection import Selection
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.events import RunEnded, RunStarted
from gbnf_lab.session.core.turns import ActiveRun, RunKind, RunOrder, last_turn, place
from gbnf_lab.session.core.workers import Action, nothing
lazy from gbnf_lab.doctor.examine import cannot_start
lazy from gbnf_lab.generation.runner import Runner
lazy from gbnf_lab.session.outcome import RunOutcome, run_request


class Runs:
    """The starter and stopper of replies, of which one at a time is under way."""

    def __init__(self, context: SessionContext, selection: Selection) -> None:
        self._context = context
        self._state = context.state
        self._selection = selection

    def when_idle(self, action: Action) -> None:
        """Stops a reply that is under way, which is kept, and only then acts."""
        if running := self._state.running:
            running.waiting.append(action)
            running.control.cancel.set()
        else:
            action()

    def stop(self) -> None:
        if self._state.model:  # Stop is pressed too freely to cost a download.
            self._context.model.cancel()

    def give_way(self, seconds: float) -> None:
        """Rests a model that takes every core, so that something else can be done at once."""
        running, model = self._state.running, self._state.model
        if running and model and model.takes_every_core:
            running.control.resume_at = time.monotonic() + seconds

    def start(self, order: RunOrder, then: Action = nothing) -> None:
        """Starts a reply. `then` is called once it is in its place."""
        state = self._state
        if state.running:
            state.running.control.cancel.set()  # An outdated live run, whose reply is dropped.
        if order.kind not in (RunKind.LIVE, RunKind.COMPARISON):
            order = replace(order, plan=replace(order.plan, breakpoints=state.breakpoints))
        state.running = running = ActiveRun(order)
        state.turn, state.step_index, state.failure, state.why_not = order.turn, None, None, None

        def job(runner: Runner) -> RunOutcome:
            return run_request(runner, order.request, order.plan, running.control)

        finish = partial(self._finish, running, then)
        self._context.model.submit(job, running.control, finish, finish)
        self._context.emit(RunStarted(order))

    def _finish(self, running: ActiveRun, then: Action, result: RunOutcome | LabError) -> None:
        state, order = self._state, running.order
        if running is not state.running:
            return
        state.running = None
        try:
            if isinstance(result, LabError):
                self._could_not_start(running, result)
            else:
                state.turns = place(state.turns, order, result.branch)
                state.findings_of(state.turns[order.turn].branch, result.findings)
                self._selection.arrive(order)
                self._context.emit(RunEnded(order))
                then()
        finally:
            for action in running.waiting:
                self._context.post(partial(self.when_idle, action))

    def _could_not_start(self, running: ActiveRun, error: LabError) -> None:
        state, order = self._state, running.order
        state.turn = min(state.turn, last_turn(state.turns))
        if running.control.cancel.is_set():
            return
        if order.plan.base:
            self._selection.visit(order.plan.keep)
            raise error
        state.failure = cannot_start(error, order.request)
        self._context.emit(RunEnded(order))
