"""A session's cases: reading them, scoring the editors on them, and opening one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.inputs import cases_of, with_case
from gbnf_lab.generation.activation.answer import reply_parts
from gbnf_lab.generation.control import Control
from gbnf_lab.session.chat.conversation import Chat
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.state import CaseScores
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.presets import Preset
lazy from gbnf_lab.evaluate.compare import Comparison, compare
lazy from gbnf_lab.evaluate.results import Evaluation
lazy from gbnf_lab.evaluate.run import evaluate
lazy from gbnf_lab.generation.runner import Runner


class Scoring:
    """The commands on cases, and the earlier scores that a run is compared with."""

    def __init__(self, context: SessionContext, chat: Chat) -> None:
        self._context = context
        self._state = context.state
        self._chat = chat
        self._read: object = None
        self._control = Control()
        self._baseline: tuple[object, Evaluation] | None = None
        self._latest: tuple[object, Evaluation] | None = None

    def refresh(self) -> None:
        """Reads the cases again if the preset now has others."""
        preset = self._state.preset
        if (source := (preset.cases, preset.cases_file)) == self._read:
            return
        self._read, self._baseline, self._latest = source, None, None
        if preset.cases_file:
            self._context.chores.submit(preset.all_cases, partial(self._keep_cases, source))
        else:
            self._keep_cases(source, preset.cases)

    def score(self) -> None:
        """Runs the cases, of which only those that an edit can change cost anything."""
        state, preset = self._state, self._state.preset
        if not preset.has_cases:
            raise LabError("No cases", "Keep a reply as a case, or give the preset a cases_file.")
        self._control.cancel.set()
        state.scores = scores = CaseScores(preset, under_way=True)

        def job(runner: Runner, control: Control) -> tuple[tuple[Case, ...], Evaluation]:
            cases = cases_of(preset)
            return cases, evaluate(runner, preset, cases, control, scores.results.append)

        def ended() -> None:
            if state.scores is scores:
                state.scores = replace(scores, under_way=False)

        def keep(result: tuple[tuple[Case, ...], Evaluation]) -> None:
            if state.scores.results is scores.results:
                self._keep_cases((preset.cases, preset.cases_file), result[0])
                self._keep_scores(preset, result[1])

        self._control = self._context.with_model("scoring the cases", job, keep, ended)

    def measure(self, changed: Preset, then: Callable[[Comparison], object]) -> None:
        """What a change to the preset would fix and break."""
        preset = self._state.preset

        def job(runner: Runner, control: Control) -> tuple[Evaluation, Comparison]:
            cases = cases_of(preset)
            before, after = (evaluate(runner, one, cases, control) for one in (preset, changed))
            control.checkpoint()
            return before, compare(before, after)

        def keep(result: tuple[Evaluation, Comparison]) -> None:
            self._keep_scores(preset, result[0])
            then(result[1])

        self._context.with_model("measuring the fix on the cases", job, keep)

    def open_case(self, case: Case) -> None:
        """Makes it the case that fills in the prompt, and runs it."""
        self._state.case = case
        self._chat.try_prompt()

    def keep_case(self, answer: str) -> None:
        """Keeps the selected reply's prompt as a case with this right answer."""
        state = self._state
        state.preset = with_case(state.preset, state.require_branch().request.prompt, answer)
        state.case = state.preset.cases[-1]
        self._context.tell("Kept as a case.")

    def answer(self) -> str:
        """The selected reply without its reasoning."""
        return reply_parts(self._state.require_branch()).answer.strip()

    def _keep_cases(self, source: object, cases: tuple[Case, ...]) -> None:
        state = self._state
        if source == self._read:
            state.cases = cases
            state.case = state.case if state.case in cases else next(iter(cases), None)

    def _keep_scores(self, preset: Preset, evaluation: Evaluation) -> None:
        scored, change = (preset.request, preset.answer_rule, self._state.model), None
        if not evaluation.cancelled:
            if self._latest and self._latest[0] != scored:
                self._baseline = self._latest
            self._latest = scored, evaluation
            change = compare(self._baseline[1], evaluation) if self._baseline else None
        self._state.scores = CaseScores(preset, list(evaluation.results), False, evaluation, change)
