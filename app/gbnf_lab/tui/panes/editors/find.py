"""Find and replace in an editor."""

import re
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input

from gbnf_lab.grammar.diagnostics import Edit, apply_edits
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.tui.panes.base import BAD, line
from gbnf_lab.tui.panes.editors.editor import Editor

MAX_MARKS = 200
LAYER = "4 found"


class FindBar(Horizontal):
    """A search for plain text. Letter case counts only if the search has a capital."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", priority=True),
        Binding("up,shift+enter", "move(-1)", priority=True),
        Binding("ctrl+a", "replace_all", priority=True),
    ]

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor = editor
        self._wanted = Input(placeholder="Find", compact=True)
        self._replacement = Input(placeholder="Replace with", compact=True)
        self.border_subtitle = "enter next or replace  ^A replace all  esc"
        self.display = False

    def compose(self) -> ComposeResult:
        yield self._wanted
        yield self._replacement

    def open(self, *, replacing: bool) -> None:
        self.display = True
        if (selected := self._editor.selected_text) and "\n" not in selected:
            self._wanted.value = selected
        ready = replacing and self._wanted.value
        self.screen.set_focus(self._replacement if ready else self._wanted)
        self.action_move(0)

    def close(self) -> None:
        self._editor.mark(LAYER, (), "")
        self.screen.set_focus(self._editor)
        self.display = False

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._wanted and self.display:
            self.action_move(0)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self._wanted:
            self.action_move(1)
        elif (span := self._editor.selected_span) in self._matches():
            self._replace([span])
            self._editor.go_to(span.start + len(self._replacement.value))
            self.action_move(0)
        else:
            self.action_move(0)

    def action_move(self, by: int) -> None:
        """Selects the match so many after the selection's start."""
        matches, start = self._matches(), self._editor.selected_span.start
        index = sum(span.start < start for span in matches)
        if matches:
            on_one = index < len(matches) and matches[index] == self._editor.selected_span
            index = (index + (by if on_one else min(by, 0))) % len(matches)
            self._editor.select_span(matches[index])
        near = matches[max(index - MAX_MARKS // 2, 0) :][:MAX_MARKS]
        others = [(span, "found") for span in near if span != matches[index]]
        self._editor.mark(LAYER, others, self._editor.source)
        count = (f" · {index + 1} of {len(matches)}", "") if matches else (" · not found", BAD)
        self.border_title = line("Find", count if self._wanted.value else "")

    def action_replace_all(self) -> None:
        if not self._replacement.has_focus:
            self._wanted.select_all()  # What this key does elsewhere, and it deletes nothing.
            return
        self._replace(matches := self._matches())
        self._editor.mark(LAYER, (), "")
        self.border_title = f"Find · replaced {len(matches)}"

    def _matches(self) -> list[Span]:
        if not (wanted := self._wanted.value):
            return []
        flags = re.IGNORECASE if wanted == wanted.lower() else re.NOFLAG
        found = re.finditer(re.escape(wanted), self._editor.source, flags)
        return [Span(*one.span()) for one in found]

    def _replace(self, spans: list[Span]) -> None:
        edits = [Edit(span, self._replacement.value) for span in spans]
        self._editor.change_to(apply_edits(self._editor.source, edits))
