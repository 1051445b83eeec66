"""What panes have in common."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, cast

from textual.content import Content
from textual.widget import Widget
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.session.session import Session
from gbnf_lab.text import inert
from gbnf_lab.tui.commands import Keymap

GOOD, BAD, DOUBT, FAINT = "$text-success", "$text-error", "$text-warning", "$foreground 65%"


def line(*parts: str | tuple[str, str]) -> Content:
    """Styled text that is never read as markup or as terminal commands."""
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    return Content.assemble(*[(inert(text).replace("\t", "→"), style) for text, style in pairs])


class Host(Protocol):
    """What a pane may ask of the screen that holds it."""

    session: Session
    keymap: Keymap

    def attempt(self, action: Callable[[], object]) -> None: ...

    def action_command(self, name: str) -> None: ...

    def action_page(self, name: str) -> None: ...

    def catch_up(self) -> None: ...

    def light(self, spans: Sequence[Span], source: str) -> None: ...

    def go_to(self, offset: int) -> None: ...


class Identical:
    """An input of a pane that is compared by identity, since comparing its value would be slow.

    It keeps the object alive. An `id` alone can pass to the next object once this one is freed.
    """

    def __init__(self, value: object) -> None:
        self._value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identical) and other._value is self._value

    def __hash__(self) -> int:
        return id(self._value)


class Pane:
    """A widget that shows part of the state, and redraws only when that part has changed."""

    hint = ""  # Command ids in braces become their keys.
    _drawn: tuple[object, ...] | None = None

    @property
    def host(self) -> Host:
        return cast(Host, cast(Widget, self).screen)

    @property
    def state(self) -> SessionState:
        return self.host.session.state

    def catch_up(self, state: SessionState) -> None:
        if (inputs := self.inputs(state)) != self._drawn:
            self._drawn = inputs
            self.redraw(state)

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        raise NotImplementedError

    def redraw(self, state: SessionState) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class ListRow:
    """One entry of a list. With no `enter`, spans or item, the cursor passes over it."""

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


class ListPage(Pane, OptionList):
    """A list whose rows light spans of the grammar, and act on Enter."""

    def __init__(self) -> None:
        super().__init__(markup=False, compact=True)
        self._rows: list[ListRow] = []

    @property
    def row(self) -> ListRow | None:
        return None if self.highlighted is None else self._rows[self.highlighted]

    @property
    def item(self) -> object:
        return self.row.item if self.row else None

    def select(self, item: object) -> None:
        self.catch_up(self.state)
        self.highlighted = next((at for at, r in enumerate(self._rows) if r.item == item), None)

    def show_token(self, step: int) -> None:
        self.host.session.selection.visit(step)
        self.host.action_page("token")

    def rows(self, state: SessionState) -> Iterable[ListRow]:
        raise NotImplementedError

    def source(self, state: SessionState) -> str:
        """The text that the rows' spans index."""
        return state.gbnf

    def redraw(self, state: SessionState) -> None:
        before, selected = self.highlighted, self.item
        self._rows = list(self.rows(state))
        active = [at for at, r in enumerate(self._rows) if r.enter or r.spans or r.item is not None]
        with self.prevent(OptionList.OptionHighlighted):
            self.set_options(
                Option(row.laid_out(self.size.width - 1), disabled=at not in active)
                for at, row in enumerate(self._rows)
            )
            same = [at for at in active if selected is not None and self._rows[at].item == selected]
            if self.has_focus and active:
                self.highlighted = min(same or active, key=lambda at: abs(at - (before or 0)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # OptionList crashes on paging where a small terminal leaves it no room.
        return not action.startswith("page_") or bool(self.scrollable_content_region)

    def on_resize(self) -> None:
        self._drawn = None
        self.catch_up(self.state)

    def on_focus(self) -> None:
        if self.highlighted is None:
            self.action_first()
        else:
            self.on_option_list_option_highlighted()

    def on_option_list_option_highlighted(self) -> None:
        if self.row and self.has_focus:
            self.host.light(self.row.spans, self.source(self.state))

    def on_option_list_option_selected(self) -> None:
        if self.row and self.row.enter:
            self.host.attempt(self.row.enter)


def note(text: str) -> ListRow:
    return ListRow(line((text, FAINT)))
