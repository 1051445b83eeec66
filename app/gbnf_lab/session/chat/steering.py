"""Commands inside a reply: pausing, stepping, rewinding, forcing and breakpoints."""

from dataclasses import replace

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.generation.control import Plan
from gbnf_lab.generation.request import Request
from gbnf_lab.session.chat.conversation import Chat
from gbnf_lab.session.chat.runs import Runs
from gbnf_lab.session.chat.selection import Selection
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.events import ComparisonReady
from gbnf_lab.session.core.turns import RunKind, RunOrder, request_to_steer
from gbnf_lab.text import quote, shorten


class Steering:
    """The commands that act inside a reply."""

    def __init__(
        self, context: SessionContext, runs: Runs, chat: Chat, selection: Selection
    ) -> None:
        self._context = context
        self._state = context.state
        self._runs = runs
        self._chat = chat
        self._selection = selection

    def pause_or_continue(self) -> None:
        if self._state.running:
            self._state.running.control.pause.set()
        elif not self._resume(None):
            self._context.tell("This reply has ended. Rewind it, or run it again.")

    def step(self) -> None:
        """One more token, of a new reply if this one has ended."""
        if self._state.running:
            self._state.running.control.pause.set()
        elif not (self._state.branch and self._resume(1)):
            self._chat.try_prompt(Plan(pause_after=1))

    def rewind(self) -> None:
        """Starts a branch that is paused before the selected token."""
        self._runs.when_idle(lambda: self._fork(self._plan(pause_after=0), "rewound"))

    def force(self, given: tuple[Token, ...] | str) -> None:
        """Starts a branch with this in place of the selected token."""
        text = given if isinstance(given, str) else given[0].text
        label = f"forced {quote(shorten(text, 16))}"
        self._runs.when_idle(lambda: self._fork(self._plan(forced=given), label))

    def compare_free(self) -> None:
        """Runs the selected reply's prompt with no grammar, and compares the two."""

        def start() -> None:
            self.compare(replace(self._request(), grammar=None), "no grammar")

        self._runs.when_idle(start)

    def compare(self, request: Request, label: str) -> None:
        """Runs a variant of the selected reply to stand beside it, which stays the current one."""
        turn = self._state.turn
        current = self._state.turns[turn].current

        def select_both() -> None:
            variant = self._state.turns[turn].current
            self._selection.switch_branch(current)
            self._selection.compare_with(variant)
            self._context.emit(ComparisonReady())

        self._runs.start(RunOrder(turn, request, RunKind.COMPARISON, label=label), select_both)

    def toggle_rule_breakpoint(self, rule: str) -> None:
        rules = self._state.breakpoints.rules ^ {rule}
        self._state.breakpoints = replace(self._state.breakpoints, rules=rules)
        self._tell_of_breakpoint(rule in rules, f"on entering {rule}")

    def toggle_overruled_breakpoint(self) -> None:
        on = not self._state.breakpoints.overruled
        self._state.breakpoints = replace(self._state.breakpoints, overruled=on)
        self._tell_of_breakpoint(on, "when the first choice is rejected")

    def set_mass_breakpoint(self, mass: float | None) -> None:
        self._state.breakpoints = replace(self._state.breakpoints, mass=mass)

    def _tell_of_breakpoint(self, on: bool, when: str) -> None:
        self._context.tell(f"Runs {'now' if on else 'no longer'} pause {when}.")

    def _request(self) -> Request:
        state = self._state
        state.require_branch()
        return request_to_steer(state.shown, state.turns, state.turn)

    def _plan(self, forced: tuple[Token, ...] | str = (), pause_after: int | None = None) -> Plan:
        return Plan(
            self._state.require_steerable(), self._state.step_index or 0, forced, pause_after
        )

    def _fork(self, plan: Plan, label: str) -> None:
        self._runs.start(RunOrder(self._state.turn, self._request(), RunKind.VARIANT, plan, label))

    def _resume(self, pause_after: int | None) -> bool:
        branch, request = self._state.require_steerable(), self._request()
        plan = Plan(branch, len(branch.steps), pause_after=pause_after)
        if request.grammar != branch.request.grammar:
            self._fork(plan, "resumed")
        elif branch.can_continue:
            turn = self._state.turn
            self._runs.start(RunOrder(turn, request, RunKind.VARIANT, plan, replaces=True))
        return self._state.running is not None
