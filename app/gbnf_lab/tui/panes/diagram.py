"""The rule under the cursor as a railroad diagram."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import ScrollableContainer
from textual.widgets import Static

from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.tui.panes.base import Pane


class DiagramPane(Pane, ScrollableContainer):
    rule = ""
    lit: tuple[Sequence[Span], str] = ((), "")

    def compose(self) -> ComposeResult:
        yield Static()

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return ()

    def redraw(self, state: SessionState) -> None:
        pass
