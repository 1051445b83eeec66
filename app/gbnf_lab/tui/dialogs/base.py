"""What dialogs have in common: a titled box that Escape closes."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from gbnf_lab.tui.panes.base import line


class Dialog[T](ModalScreen[T | None]):
    """A titled box over the screen, which gives a result or None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+q", "close", priority=True)]

    def __init__(self, title: str, keys: str, about: str = "", *, large: bool = False) -> None:
        super().__init__(classes="large" if large else "")
        self._texts = title, keys, about

    def contents(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        title, keys, about = self._texts
        intro = [Static(line(about), id="about")] if about else []
        box = Vertical(*intro, *self.contents(), id="box")
        box.border_title, box.border_subtitle = line(title), line(keys)
        yield box

    def finish(self, result: T | None) -> None:
        """Keys can queue up behind the one that closes a dialog, or another can open over it."""
        if self.app.screen is self:
            self.dismiss(result)

    def action_close(self) -> None:
        self.finish(None)
