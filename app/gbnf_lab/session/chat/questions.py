"""Questions to the model that add nothing to the conversation."""

from collections.abc import Callable

from gbnf_lab.generation.control import Control
from gbnf_lab.generation.request import ODDS_BUDGET
from gbnf_lab.models.protocol import Prompt
from gbnf_lab.session.chat.selection import Selection
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.turns import request_to_steer
lazy from gbnf_lab.generation.odds import Odds, odds
lazy from gbnf_lab.generation.runner import Runner
lazy from gbnf_lab.generation.why_not import WhyNot, why_not


class Questions:
    """The commands that ask the model about a reply or a prompt."""

    def __init__(self, context: SessionContext, selection: Selection) -> None:
        self._context = context
        self._state = context.state
        self._selection = selection

    def why_not(self, text: str, then: Callable[[WhyNot], object]) -> None:
        """Why this text does not stand in place of the selected token."""
        branch, index = self._state.require_steerable(), self._state.step_index or 0

        def job(runner: Runner, control: Control) -> WhyNot:
            return why_not(runner, branch, min(index, len(branch.steps)), text, control)

        def keep(answer: WhyNot) -> None:
            self._selection.visit(index)
            self._state.why_not = answer
            then(answer)

        self._context.with_model("asking the model", job, keep)

    def weigh_answers(self) -> None:
        state = self._state
        request = state.request

        def job(runner: Runner, control: Control) -> Odds:
            return odds(runner, request, ODDS_BUDGET, control)

        def keep(found: Odds) -> None:
            state.odds = found if state.request == request else None

        def ended() -> None:
            state.weighing = False

        state.odds, state.weighing = None, True
        self._context.with_model("weighing answers", job, keep, ended)

    def prompt(self, then: Callable[[Prompt], object]) -> None:
        """All that the model reads before the selected reply, or else before the first."""
        state = self._state
        request = (
            request_to_steer(state.shown, state.turns, state.turn) if state.branch else state.shown
        )
        self._context.with_model("tokenizing", lambda runner, _: runner.prompt(request), then)
