"""A pane with several pages, whose tabs sit in its border. A page is made when first shown."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from gbnf_lab.tui.panes.base import View
from gbnf_lab.tui.state import State


class Deck(View, Container):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "turn(-1)", priority=True),
        Binding("right", "turn(1)", priority=True),
    ]

    def __init__(
        self,
        makers: Mapping[str, Callable[[], Widget]],
        tabs: Callable[[State], Mapping[str, str]],
        id: str,
    ) -> None:
        """`tabs` gives the label of each page that applies."""
        super().__init__(id=id, classes="pane")
        self._makers = makers
        self._tabs = tabs
        self.current = next(iter(makers))
        self._pages = {self.current: makers[self.current]()}

    @property
    def page(self) -> Widget:
        return self._pages[self.current]

    def compose(self) -> ComposeResult:
        yield self.page

    def has_page(self, name: str) -> bool:
        return name in self._makers

    def turn_to(self, name: str) -> None:
        old, focused = self.page, self.has_focus_within
        if name != self.current:
            self.current = name
            if name not in self._pages:
                self._pages[name] = self._makers[name]()
                self.mount(self.page)
            self.page.display = True
            if focused:
                self.screen.set_focus(self.page)
            old.display = False
        self.call_later(self.lab.catch_up)

    def action_turn(self, by: int) -> None:
        names = list(self._tabs(self.lab.state))
        self.turn_to(names[(names.index(self.current) + by) % len(names)])

    def catch_up(self, state: State) -> None:
        if self.current not in (tabs := self._tabs(state)):
            self.turn_to(next(iter(tabs)))
        super().catch_up(state)
        if isinstance(self.page, View) and self.page.is_mounted:
            self.page.catch_up(state)

    def on_resize(self) -> None:
        self.catch_up(self.lab.state)

    def inputs(self, state: State) -> tuple[object, ...]:
        return self._tabs(state), self.current, self.size.width

    def redraw(self, state: State) -> None:
        tabs = [
            Content.styled(label, "bold reverse" if name == self.current else "").stylize(
                Style.from_meta({"@click": f"screen.page('{name}')"})
            )
            for name, label in self._tabs(state).items()
        ]
        roomy = sum(len(tab) + 3 for tab in tabs) < self.size.width
        self.border_title = Content(" │ " if roomy else "│").join(tabs)
