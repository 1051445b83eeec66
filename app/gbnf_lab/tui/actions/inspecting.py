"""Choosing what the inspector looks at, and asking the model about it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from gbnf_lab.constraints.protocol import spans_of
from gbnf_lab.doctor.finding import Rank
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.request import ODDS_BUDGET
from gbnf_lab.generation.trace import StopReason
from gbnf_lab.session import chat
from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.panes.branches import BranchesPage
from gbnf_lab.tui.panes.odds import WEIGHING

if TYPE_CHECKING:
    from gbnf_lab.generation.odds import Odds
    from gbnf_lab.generation.runner import Runner
    from gbnf_lab.generation.why_not import WhyNot

HOT = 0.5


class Inspecting(Actions):
    def select(self, turn: int, index: int | None) -> None:
        state = self.state
        if turn != state.turn:
            state.compared = None
        state.turn, state.why_not, state.failure = turn, None, None
        state.step_index = (
            min(max(index, 0), len(state.steps) - 1) if state.steps and index is not None else None
        )
        if self.lab.inspector.current in ("findings", "odds") and self.lab.output.has_focus:
            self.lab.inspector.turn_to("token")
        self.lab.light(spans_of(state.step.matched) if state.step else (), state.gbnf)
        self.lab.catch_up()

    def visit(self, index: int) -> None:
        self.select(self.state.turn, index)
        if self.state.step:
            self.lab.inspector.turn_to("token")

    def arrive(self, order: chat.Order) -> None:
        """After a run: where it paused or forked, or else where the pressure was highest."""
        self.state.turn, self.state.compared = order.turn, None
        branch, findings = self.reply(), self.state.findings()
        masses = [step.rejected_mass for step in branch.steps]
        paused = branch.stop_reason in (StopReason.PAUSED, StopReason.BREAKPOINT)
        index = masses.index(max(masses)) if masses else 0
        if paused or order.plan.forced:
            index = len(masses) - 1 if paused else order.plan.keep
        elif findings and findings[0].step is not None:
            index = findings[0].step
        self.select(order.turn, index)
        if order.label == chat.LIVE:
            self.lab.light((), "")  # The user is typing there.
        elif findings and not paused and findings[0].rank < Rank.DOUBT:
            self.lab.inspector.turn_to("findings")
            self.lab.light(findings[0].spans, branch.gbnf)
        elif self.lab.inspector.current in ("findings", "odds"):
            self.lab.inspector.turn_to("token")

    def move(self, by: int) -> None:
        index = self.state.step_index
        self._reach(0 if index is None else index + by, by)

    def move_rows(self, by: int) -> None:
        state = self.state
        index = state.step_index
        self._reach(by if index is None else self.lab.output.neighbour(state.turn, index, by), by)

    def hot_spot(self, by: int) -> None:
        steps, index = self.state.steps, self.state.step_index
        hot = [at for at, step in enumerate(steps) if step.rejected_mass >= HOT or step.overruled]
        ahead = [at for at in hot if index is None or (at - index) * by > 0]
        if hot:
            self.visit((ahead or hot)[0 if by > 0 else -1])
        else:
            self.lab.tell("The grammar barely pressed on this reply.")

    def toggle_rejected(self) -> None:
        self.state.show_rejected = not self.state.show_rejected

    def switch_branch(self, index: int) -> None:
        state = self.state
        if state.trace and not state.streaming:
            turns = list(state.turns)
            turns[state.turn] = replace(state.trace, current=index)
            state.turns, state.compared = tuple(turns), None
            self.select(state.turn, state.step_index)
            self.lab.reviewing.schedule()

    def compare(self) -> None:
        page = self.lab.inspector.page
        if not (isinstance(page, BranchesPage) and page.row and isinstance(page.row.item, int)):
            self.lab.action_page("branches")
            return
        self.state.compared = page.row.item
        self.lab.inspector.turn_to("compare")
        self.lab.reviewing.schedule()

    def ask_why_not(self) -> None:
        branch, index = self.reply(), self.state.step_index or 0

        def ask(text: str) -> None:
            def job(runner: Runner, control: Control) -> WhyNot:
                from gbnf_lab.generation.why_not import why_not

                return why_not(runner, branch, min(index, len(branch.steps)), text, control)

            self.with_model("asking the model", job, show)

        def show(answer: WhyNot) -> None:
            self.visit(index)
            if not self.state.step:
                self.lab.tell(answer.message)
            self.state.why_not = answer
            self.lab.light(
                spans_of(answer.misfit.refusal.expected) if answer.misfit else (), branch.gbnf
            )

        about = f"Text that could have stood at token {index + 1}. A leading space counts."
        self.ask("Why not…", ask, about=about, lines=True)

    def weigh_answers(self) -> None:
        state = self.state
        request = state.request

        def job(runner: Runner, control: Control) -> Odds:
            from gbnf_lab.generation.odds import odds

            return odds(runner, request, ODDS_BUDGET, control)

        def show(found: Odds) -> None:
            state.odds = found if state.request == request else None

        state.odds = None
        self.lab.action_page("odds")
        self.with_model(WEIGHING, job, show)

    def _reach(self, index: int, direction: int) -> None:
        """Past either end of a reply lies the next turn."""
        state = self.state
        turn = state.turn + direction
        if 0 <= index < len(state.steps) or not 0 <= turn < len(state.turns):
            self.select(state.turn, index)
        else:
            self.select(turn, 0 if direction > 0 else len(state.turns[turn].branch.steps))
