"""Commands on whole turns: trying a prompt, going on with the chat, editing and deleting."""

from collections.abc import Callable
from dataclasses import replace

from gbnf_lab.generation.control import Plan
from gbnf_lab.generation.request import SEEDS
from gbnf_lab.session.chat.runs import Runs
from gbnf_lab.session.chat.selection import Selection
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.turns import (
    RunKind,
    RunOrder,
    last_turn,
    next_turn,
    request_at,
    without_turn,
)
from gbnf_lab.session.core.workers import nothing
from gbnf_lab.storage import history


class Chat:
    """The commands on whole turns."""

    def __init__(self, context: SessionContext, runs: Runs, selection: Selection) -> None:
        self._context = context
        self._state = context.state
        self._runs = runs
        self._selection = selection

    def try_prompt(self, plan: Plan | None = None) -> None:
        """Runs the editors as the last turn again. Its earlier replies stay as branches."""
        self._runs.when_idle(lambda: self._run(last_turn(self._state.turns), plan or Plan()))

    def send(self) -> None:
        """Runs the editors as a new turn, which the model reads after the earlier ones."""
        self._runs.when_idle(lambda: self._run(next_turn(self._state.turns), Plan()))

    def replace_turn(self) -> None:
        """Runs the editors as the selected turn."""
        self._runs.when_idle(lambda: self._run(self._state.turn, Plan()))

    def regenerate(self) -> None:
        """Runs the selected turn with the next seed."""

        def start() -> None:
            state = self._state
            used, sampling = state.require_branch().request.sampling, state.preset.sampling
            seed = (max(sampling.seed, used.seed) + 1) % SEEDS
            state.preset = replace(state.preset, sampling=replace(sampling, seed=seed))
            request = request_at(state.shown, state.turns, state.turn)
            self._runs.start(RunOrder(state.turn, request, RunKind.VARIANT, label=f"seed {seed}"))
            if not sampling.temperature:
                self._context.tell("At temperature 0, every seed gives the same reply.")

        self._runs.when_idle(start)

    def edit_turn(self, prompt: str) -> None:
        """Runs the selected turn with another prompt."""

        def start() -> None:
            state = self._state
            if state.turn == last_turn(state.turns) and state.shown.prompt == state.preset.prompt:
                state.preset = replace(state.preset, prompt=prompt)
            request = replace(request_at(state.shown, state.turns, state.turn), prompt=prompt)
            self._runs.start(RunOrder(state.turn, request, RunKind.VARIANT, label="edited prompt"))

        self._runs.when_idle(start)

    def delete_turn(self, turn: int) -> None:
        """Deletes a turn. Its text leaves later turns, the prompt history and the next draft."""

        def delete() -> None:
            state = self._state
            if turn >= len(state.turns):
                return
            gone = {branch.request.prompt for branch in state.turns[turn].branches}
            self._selection.show_turns(without_turn(state.turns, turn))
            if state.turns and state.preset.prompt in gone:
                state.preset = replace(state.preset, prompt=state.turns[-1].branch.request.prompt)
            self._context.chores.submit(lambda: history.forget(gone), nothing)

        self._runs.when_idle(delete)

    def clear(self) -> None:
        self._runs.when_idle(lambda: self._selection.show_turns(()))

    def recall_prompts(self, then: Callable[[list[str]], object]) -> None:
        """The prompts that were run before, newest first."""
        self._context.chores.submit(history.recall, then)

    def _run(self, turn: int, plan: Plan) -> None:
        state = self._state
        if prompt := state.preset.prompt:
            self._context.chores.submit(lambda: history.remember(prompt), nothing)
        request = request_at(state.shown, state.turns[:turn], turn)
        self._runs.start(RunOrder(turn, request, plan=plan))
