"""Asks for a text."""

from collections.abc import Iterator
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget

from gbnf_lab.tui.dialogs.base import Dialog
from gbnf_lab.tui.panes.editors.editor import Editor


class Ask(Dialog[str]):
    """A text field. Ctrl+J breaks the line, as the one such key that every terminal delivers."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", priority=True),
        Binding("ctrl+j", "line_break", priority=True),
    ]

    def __init__(self, title: str, text: str = "", about: str = "", *, lines: bool = False) -> None:
        super().__init__(
            title, f"enter accept  {'^J new line  ' if lines else ''}esc cancel", about
        )
        self._lines = lines
        self.editor = Editor(text)
        self.editor.styles.height = 8 if lines else 2

    def contents(self) -> Iterator[Widget]:
        yield self.editor

    def on_mount(self) -> None:
        if self._lines:
            self.editor.move_cursor(self.editor.document.end)
        else:
            self.editor.select_all()

    def action_line_break(self) -> None:
        if self._lines:
            self.editor.insert("\n")

    def action_submit(self) -> None:
        self.finish(self.editor.source)
