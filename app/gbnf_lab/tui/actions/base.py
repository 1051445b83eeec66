"""What actions have in common: the session, the panes, and ways to ask the user."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from textual.content import Content

from gbnf_lab.errors import LabError
from gbnf_lab.files import user_path
from gbnf_lab.session.core.workers import Action, nothing
from gbnf_lab.text import inert
from gbnf_lab.tui.dialogs.ask import Ask
from gbnf_lab.tui.dialogs.picker import Picker, PickerEntry
from gbnf_lab.tui.dialogs.reader import Reader
from gbnf_lab.tui.panes.base import Host
from gbnf_lab.tui.workspace import Workspace

Handlers = dict[str, Action]
"""What each command does, by its id."""


@dataclass(frozen=True)
class ActionContext:
    """What every family of actions is given."""

    host: Host
    workspace: Workspace


class Actions:
    """A family of commands, with the means to tell and ask the user."""

    def __init__(self, context: ActionContext) -> None:
        self.host, self.workspace = context.host, context.workspace
        self.session, self.state = self.host.session, self.host.session.state

    def tell(self, message: str) -> None:
        self.workspace.app.clear_notifications()
        self.workspace.notify(inert(message), markup=False, timeout=4)

    def read(self, title: str, content: Content) -> None:
        self.workspace.app.push_screen(Reader(title, content))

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
                self.host.attempt(lambda: take(answer))

        self.workspace.app.push_screen(Ask(title, text, about, lines=lines), answered)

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
                reason = getattr(error, "strerror", error)
                raise LabError("Not a usable path", f"{reason}.") from error

        self.ask(title, take, str(suggestion), about)

    def choose(
        self, title: str, entries: Sequence[PickerEntry], about: str = "", start: int = 0
    ) -> None:
        def picked(action: Action | None) -> None:
            if action:
                self.host.attempt(action)

        self.workspace.app.push_screen(Picker(title, entries, about, start), picked)

    def confirm(self, title: str, about: str, label: str, action: Action) -> None:
        self.choose(title, [PickerEntry("Cancel", nothing), PickerEntry(label, action)], about)
