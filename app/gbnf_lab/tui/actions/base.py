"""What actions have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from gbnf_lab.errors import LabError
from gbnf_lab.files import user_path
from gbnf_lab.generation.control import Control
from gbnf_lab.generation.trace import Branch
from gbnf_lab.tui.dialogs.ask import Ask
from gbnf_lab.tui.dialogs.picker import Action, Choice, Picker

if TYPE_CHECKING:
    from gbnf_lab.generation.runner import Runner
    from gbnf_lab.tui.screen import LabScreen

T = TypeVar("T")


class Actions:
    def __init__(self, lab: LabScreen) -> None:
        self.lab = lab
        self.state = lab.state

    def change(self, **fields: Any) -> None:
        self.lab.set_preset(replace(self.state.preset, **fields))

    def ask(
        self,
        title: str,
        then: Callable[[str], object],
        text: str = "",
        about: str = "",
        *,
        lines: bool = False,
    ) -> None:
        """If `then` refuses the answer, the question comes back with it and the reason."""

        def take(answer: str) -> None:
            try:
                then(answer)
            except LabError as error:
                self.ask(title, then, answer, f"✗ {error}", lines=lines)

        def answered(answer: str | None) -> None:
            if answer is not None:
                self.lab.attempt(lambda: take(answer))

        self.lab.app.push_screen(Ask(title, text, about, lines=lines), answered)

    def ask_path(
        self, title: str, then: Callable[[Path], object], suggestion: object = "", about: str = ""
    ) -> None:
        def take(answer: str) -> None:
            # File managers and shells put quotes around a path that is dragged or copied.
            if not (name := answer.strip().strip("'\"")):
                raise LabError("No file", "Type its path.")
            try:
                then(user_path(name).resolve())
            except (OSError, RuntimeError) as error:
                raise LabError(
                    "Not a usable path", f"{getattr(error, 'strerror', error)}."
                ) from error

        self.ask(title, take, str(suggestion), about)

    def choose(
        self, title: str, choices: Sequence[Choice], about: str = "", start: int = 0
    ) -> None:
        def picked(action: Action | None) -> None:
            if action:
                self.lab.attempt(action)

        self.lab.app.push_screen(Picker(title, choices, about, start), picked)

    def confirm(self, title: str, about: str, label: str, action: Action) -> None:
        self.choose(title, [Choice("Cancel", lambda: None), Choice(label, action)], about)

    def with_model(
        self, activity: str, job: Callable[[Runner, Control], T], then: Callable[[T], object]
    ) -> None:
        control = Control()

        def done(result: T | LabError) -> None:
            if self.state.activity == activity:
                self.state.activity = ""
            if not isinstance(result, LabError):
                then(result)
            elif not control.cancel.is_set():
                raise result

        self.state.activity = activity
        self.lab.worker.submit(lambda runner: job(runner, control), control, done)

    def reply(self) -> Branch:
        """The selected turn's current branch."""
        if not (branch := self.state.branch):
            raise LabError("No reply yet", f"Press {self.lab.key('run')} to run the prompt first.")
        return branch
