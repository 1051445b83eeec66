"""What panes have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from textual.content import Content
from textual.widget import Widget
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import inert
from gbnf_lab.tui.state import State

if TYPE_CHECKING:
    from gbnf_lab.tui.screen import LabScreen

GOOD, BAD, DOUBT, FAINT = "$text-success", "$text-error", "$text-warning", "$foreground 65%"


def line(*parts: str | tuple[str, str]) -> Content:
    """Styled text that is never read as markup or as terminal commands."""
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    return Content.assemble(*[(inert(text).replace("\t", "→"), style) for text, style in pairs])


class View:
    """Redraws only when what it shows has changed."""

    hint = ""  # Command ids in braces become their keys.
    _drawn: tuple[object, ...] | None = None

    @property
    def lab(self) -> LabScreen:
        return cast("LabScreen", cast(Widget, self).screen)

    def catch_up(self, state: State) -> None:
        if (inputs := self.inputs(state)) != self._drawn:
            self._drawn = inputs
            self.redraw(state)

    def inputs(self, state: State) -> tuple[object, ...]:
        raise NotImplementedError

    def redraw(self, state: State) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Row:
    """With no `enter`, spans or item, it is only text, and the cursor passes over it."""

    content: Content
    item: object = None
    spans: Sequence[Span] = ()
    enter: Callable[[], object] | None = None
    lead: tuple[str, str] = ("", "")  # Text and style, from which the content hangs when it wraps.

    def laid_out(self, width: int) -> Content:
        if not (indent := len(self.lead[0])) or width < 2 * indent:
            return line(self.lead) + self.content
        lines = [part for text in self.content.split() for part in text.wrap(width - indent)]
        return line(self.lead) + Content("\n" + " " * indent).join(lines)


class ListPage(View, OptionList):
    """Rows that light spans of the grammar, and do something on Enter."""

    def __init__(self) -> None:
        super().__init__(markup=False, compact=True)
        self._rows: list[Row] = []

    @property
    def row(self) -> Row | None:
        return None if self.highlighted is None else self._rows[self.highlighted]

    def rows(self, state: State) -> Iterable[Row]:
        raise NotImplementedError

    def source(self, state: State) -> str:
        """The text that the rows' spans index."""
        return state.gbnf

    def redraw(self, state: State) -> None:
        before = self.highlighted
        self._rows = list(self.rows(state))
        active = [at for at, r in enumerate(self._rows) if r.enter or r.spans or r.item is not None]
        with self.prevent(OptionList.OptionHighlighted):
            self.set_options(
                Option(row.laid_out(self.size.width - 1), disabled=at not in active)
                for at, row in enumerate(self._rows)
            )
            if self.has_focus and active:
                self.highlighted = min(active, key=lambda at: abs(at - (before or 0)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # OptionList crashes on paging where a small terminal leaves it no room.
        return not action.startswith("page_") or bool(self.scrollable_content_region)

    def on_resize(self) -> None:
        self._drawn = None
        self.catch_up(self.lab.state)

    def on_focus(self) -> None:
        if self.highlighted is None:
            self.action_first()
        else:
            self.on_option_list_option_highlighted()

    def on_option_list_option_highlighted(self) -> None:
        if self.row:
            self.lab.light(self.row.spans, self.source(self.lab.state))

    def on_option_list_option_selected(self) -> None:
        if self.row and self.row.enter:
            self.lab.attempt(self.row.enter)


def note(text: str) -> Row:
    return Row(line((text, FAINT)))
