"""Picks one of a list: presets, models, settings, commands and answers to a question."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from gbnf_lab.session.core.workers import Action
from gbnf_lab.text import one_line
from gbnf_lab.tui.dialogs.base import Dialog
from gbnf_lab.tui.panes.base import FAINT, line


@dataclass(frozen=True)
class PickerEntry:
    """One thing to pick, with what picking it does."""

    label: str
    action: Action
    detail: str = ""
    preview: Callable[[], Content] | None = None
    keywords: str = ""


class Picker(Dialog[Action]):
    """A list to pick from. With `about`, it is a question and has no search."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
        Binding("pageup", "move(-10)", priority=True),
        Binding("pagedown", "move(10)", priority=True),
    ]

    def __init__(
        self, title: str, choices: Sequence[PickerEntry], about: str = "", start: int = 0
    ) -> None:
        keys = f"{'' if about else 'type to search  '}↑↓ move  enter pick  esc close"
        super().__init__(title, keys, about, large=not about)
        self._choices = choices
        self._searches = not about
        self._start = start
        self.shown = list(choices)
        self._list = OptionList(markup=False, compact=True)
        self._preview = Static(id="preview")

    def contents(self) -> Iterator[Widget]:
        if self._searches:
            yield Input(placeholder="Search", compact=True)
        previews = [self._preview] if any(choice.preview for choice in self._choices) else []
        yield Horizontal(self._list, *previews, id="body")

    def on_mount(self) -> None:
        self._fill(self._start)

    def on_input_changed(self, event: Input.Changed) -> None:
        query = event.value.lower().strip()
        texts = [(f"{c.label} {c.detail} {c.keywords}".lower(), c) for c in self._choices]
        found = [choice for text, choice in texts if all(word in text for word in query.split())]
        # Whatever the query names outright comes before what merely mentions it.
        self.shown = sorted(
            found,
            key=lambda c: (
                bool(query) and c.keywords != query,
                not c.label.lower().startswith(query),
            ),
        )
        self._fill(0 if query else self._start)

    def on_input_submitted(self) -> None:
        self.on_option_list_option_selected()

    def on_option_list_option_selected(self) -> None:
        if self._list.highlighted is not None:
            self.finish(self.shown[self._list.highlighted].action)

    def on_option_list_option_highlighted(self) -> None:
        at = self._list.highlighted
        preview = None if at is None else self.shown[at].preview
        self._preview.update(preview() if preview else "")

    def action_move(self, by: int) -> None:
        if self._list.highlighted is not None:
            self._list.highlighted = min(max(self._list.highlighted + by, 0), len(self.shown) - 1)

    def _fill(self, highlighted: int) -> None:
        width = min(max((len(choice.label) for choice in self._choices), default=0), 60) + 2
        self._list.set_options(
            line(one_line(choice.label).ljust(width - 1), (f" {one_line(choice.detail)}", FAINT))
            if choice.detail
            else line(one_line(choice.label))
            for choice in self.shown
        )
        self._list.highlighted = highlighted if self.shown else None
        self.on_option_list_option_highlighted()
