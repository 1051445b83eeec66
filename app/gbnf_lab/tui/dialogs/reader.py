"""A text to read: an error, help, or the templated prompt."""

from collections.abc import Iterator
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from gbnf_lab.tui.dialogs.base import Dialog

SHORT_TEXT = 600


class Reader(Dialog[None]):
    """A dialog that only shows a text."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,q", "close")]

    def __init__(self, title: str, content: Content) -> None:
        long = len(content) > SHORT_TEXT
        super().__init__(title, "↑↓ scroll  esc close" if long else "esc close", large=long)
        self.content = content

    def contents(self) -> Iterator[Widget]:
        text = Static(self.content)
        yield VerticalScroll(text) if self.has_class("large") else text
