"""Starting, steering and stopping replies."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from textual.timer import Timer

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Plan
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.trace import Branch
from gbnf_lab.session import chat
from gbnf_lab.session.chat import LIVE, Order
from gbnf_lab.storage import history
from gbnf_lab.storage.yaml_reader import parse_value
from gbnf_lab.text import percent, plural, quote, shorten
from gbnf_lab.tui.actions.base import Actions

if TYPE_CHECKING:
    from gbnf_lab.doctor.finding import Finding
    from gbnf_lab.generation.runner import Runner

FRAME_SECONDS = 1 / 30
CROWDED_FRAME_SECONDS = 1 / 8  # With no core to spare, each frame stalls all the model's threads.
FRAMES_PER_GAUGE = 8  # The pressure strip and the counter cost more than they tell.
FRAMES_PER_PAINT_WHILE_TYPING = 4  # A key that meets a frame waits for it.
FREE = "no grammar"

Method = Callable[..., None]


def when_idle(method: Method) -> Method:
    """Stops a reply that is under way, which is kept, and only then acts on the conversation."""

    @functools.wraps(method)
    def guarded(self: Actions, *arguments: Any) -> None:
        self.lab.running.after_stopping(lambda: method(self, *arguments))

    return guarded


class Running(Actions):
    _timer: Timer | None = None
    _next: Callable[[], object] | None = None
    _then: Callable[[], object] | None = None
    _frames = 0

    @when_idle
    def run(self) -> None:
        self._send(chat.next_turn(self.state.turns, self.state.preset.prompt))

    @when_idle
    def send(self) -> None:
        self._send(len(self.state.turns))

    @when_idle
    def replace_turn(self) -> None:
        self._send(self.state.turn)

    @when_idle
    def regenerate(self) -> None:
        branch, sampling = self.reply(), self.state.preset.sampling
        seed = (max(sampling.seed, branch.request.sampling.seed) + 1) % (2**32 - 1)
        self.change(sampling=replace(sampling, seed=seed))
        request = replace(self._edited(branch), sampling=self.state.preset.sampling)
        self.start(Order(self.state.turn, request, label=f"seed {seed}"))
        if not sampling.temperature:
            self.lab.tell("At temperature 0, every seed gives the same reply.")

    def stop(self) -> None:
        self._next = None
        if self.state.model:  # Escape is pressed too freely to cost a download.
            self.lab.worker.cancel()
        self.lab.light((), "")

    def go_on(self) -> None:
        if self.state.running:
            self.state.running.control.pause.set()
        elif not self._resume(None):
            self.lab.tell("This reply has ended. Rewind it, or run it again.")

    def step(self) -> None:
        if self.state.running:
            self.state.running.control.pause.set()
        elif not (self.state.branch and self._resume(1)):
            self._send(
                chat.next_turn(self.state.turns, self.state.preset.prompt), Plan(pause_after=1)
            )

    @when_idle
    def rewind(self) -> None:
        self._fork(Plan(self.reply(), self.state.step_index or 0, pause_after=0), "rewound")

    @when_idle
    def force(self, given: tuple[Token, ...] | str) -> None:
        text = given if isinstance(given, str) else given[0].text
        plan = Plan(self.reply(), self.state.step_index or 0, given)
        self._fork(plan, f"forced {quote(shorten(text, 16))}")

    def ask_force(self) -> None:
        self.reply()
        about = "The reply goes on from this text, in place of the selected token."
        self.ask("Force text", self.force, about=about, lines=True)

    @when_idle
    def compare_free(self) -> None:
        turn, request = self.state.turn, replace(self.reply().request, grammar=None)
        constrained = self.state.turns[turn].current

        def show() -> None:
            free = self.state.turns[turn].current
            self.lab.inspecting.switch_branch(constrained)
            self.state.compared = free
            self.lab.inspector.turn_to("compare")

        self.start(Order(turn, request, label=FREE), show)

    def toggle_live(self) -> None:
        self.state.live = not self.state.live
        self.lab.tell(
            f"Live mode is {'on: each valid edit runs again' if self.state.live else 'off'}."
        )
        self.follow_edit()

    def follow_edit(self) -> None:
        """Called once the grammar in the editor is known to load."""
        state = self.state
        if not state.live or not state.model:
            return
        if state.running and state.running.order.label != LIVE:
            self._next = self._next or self.follow_edit
            return
        last = state.turns[-1].branch if state.turns else None
        request = self._edited(last) if last else state.preset.request
        if request != (state.running.order.request if state.running else last and last.request):
            self.start(Order(max(len(state.turns) - 1, 0), request, label=LIVE))

    def toggle_overruled(self) -> None:
        on = not self.state.breakpoints.overruled
        self.state.breakpoints = replace(self.state.breakpoints, overruled=on)
        self.lab.tell(
            f"Runs {'now' if on else 'no longer'} pause when the first choice is rejected."
        )

    def ask_mass(self) -> None:
        def take(text: str) -> None:
            try:
                number = text.strip().removesuffix("%")
                mass = parse_value(number, float, {"low": 0, "high": 100}) / 100 if number else None
            except ValueError as error:
                raise LabError("Not a percentage", f"It {error}.") from error
            self.state.breakpoints = replace(self.state.breakpoints, mass=mass)

        mass = self.state.breakpoints.mass
        about = "A percentage. Leave it empty for no such breakpoint."
        self.ask("Break when rejected mass passes", take, percent(mass) if mass else "", about)

    def after_stopping(self, action: Callable[[], object]) -> None:
        if self.state.running:
            self._next = action
            self.state.running.control.cancel.set()
        else:
            action()

    def start(self, order: Order, then: Callable[[], object] | None = None) -> None:
        state = self.state
        if state.running:
            state.running.control.cancel.set()  # An outdated live run; its result is dropped.
        if order.label not in (LIVE, FREE):
            order = replace(order, plan=replace(order.plan, breakpoints=state.breakpoints))
            self.lab.show_side("output")
        state.running = running = chat.Running(order)
        state.turn, state.step_index, state.failure, state.why_not = order.turn, None, None, None
        self._then = then

        def job(runner: Runner) -> tuple[Branch, list[Finding]]:
            from gbnf_lab.doctor.examine import examine
            from gbnf_lab.generation.loop import generate

            branch = generate(runner, order.request, order.plan, running.control)
            return branch, examine(branch)

        self.lab.worker.submit(job, running.control, functools.partial(self._finished, running))
        crowded = state.model and state.model.takes_every_core
        seconds = CROWDED_FRAME_SECONDS if crowded else FRAME_SECONDS
        self._timer = self._timer or self.lab.set_interval(seconds, self._frame)

    def _send(self, turn: int, plan: Plan | None = None) -> None:
        request = chat.with_history(self.state.preset.request, self.state.turns[:turn])
        if request.prompt:
            history.remember(request.prompt)
        self.start(Order(turn, request, plan or Plan()))

    def _edited(self, branch: Branch) -> Request:
        """Earlier turns keep their own grammars."""
        is_last = branch is self.state.turns[-1].branch
        return chat.with_edits(branch, self.state.preset.request) if is_last else branch.request

    def _resume(self, pause_after: int | None) -> bool:
        branch = self.reply()
        request, plan = (
            self._edited(branch),
            Plan(branch, len(branch.steps), pause_after=pause_after),
        )
        if request.grammar != branch.request.grammar:
            self._fork(plan, "resumed")
        elif branch.can_continue:
            self.start(Order(self.state.turn, request, plan, extends=True))
        return self.state.running is not None

    def _fork(self, plan: Plan, label: str) -> None:
        self.start(Order(self.state.turn, self._edited(self.reply()), plan, label))

    def _frame(self) -> None:
        if running := self.state.running:
            self._frames += 1
            if not self.lab.editing.is_typing or self._frames % FRAMES_PER_PAINT_WHILE_TYPING == 0:
                self.lab.output.stream(self.state)
            if self._frames % FRAMES_PER_GAUGE == 0 and self.state.model:
                self.state.activity = f"generating: {plural(len(running.steps), 'token')}"
                self.lab.status.catch_up(self.state)
                self.lab.pressure.catch_up(self.state)
                self.lab.drafting.keep()

    def _finished(
        self, running: chat.Running, result: tuple[Branch, list[Finding]] | LabError
    ) -> None:
        state, order = self.state, running.order
        if running is not state.running:
            return
        state.running, state.activity = None, ""
        if self._timer:
            self._timer.stop()
        then, following, self._timer, self._next = self._then, self._next, None, None
        if isinstance(result, LabError):
            state.turn = min(state.turn, max(len(state.turns) - 1, 0))
            if not running.control.cancel.is_set():
                self._could_not_start(order, result)
        else:
            state.turns = chat.place(state.turns, order, result[0])
            state.findings(state.turns[order.turn].branch, result[1])
            self.lab.inspecting.arrive(order)
            self.lab.reviewing.schedule()
            if then:
                then()
        if following:
            following()

    def _could_not_start(self, order: Order, error: LabError) -> None:
        from gbnf_lab.doctor.examine import cannot_start

        if order.plan.base:
            self.lab.inspecting.visit(order.plan.keep)
            raise error
        self.state.failure = cannot_start(error, order.request)
        self.lab.inspector.turn_to("findings")
