"""A pane with several pages, whose tabs sit in its border. A page is made when first shown."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from gbnf_lab.session.core.state import SessionState
from gbnf_lab.tui.panes.base import Pane


class TabbedPane(Pane, Container):
    """A pane that shows one of its pages at a time."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "turn(-1)", priority=True),
        Binding("right", "turn(1)", priority=True),
    ]

    def __init__(
        self,
        makers: Mapping[str, Callable[[], Widget]],
        tabs: Callable[[SessionState], Mapping[str, str]],
        id: str,
    ) -> None:
        """`tabs` gives the label of each page that applies. Another has a tab while it shows."""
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
        self.call_later(self.host.catch_up)

    def action_turn(self, by: int) -> None:
        names = list(self._labels(self.state))
        self.turn_to(names[(names.index(self.current) + by) % len(names)])

    def catch_up(self, state: SessionState) -> None:
        super().catch_up(state)
        if isinstance(self.page, Pane) and self.page.is_mounted:
            self.page.catch_up(state)

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return self._labels(state), self.current

    def redraw(self, state: SessionState) -> None:
        tabs = [
            Content.styled(label, "bold reverse" if name == self.current else "").stylize(
                Style.from_meta({"@click": f"screen.page('{name}')"})
            )
            for name, label in self._labels(state).items()
        ]
        self.border_title = Content(" │ ").join(tabs)

    def _labels(self, state: SessionState) -> dict[str, str]:
        labels = dict(self._tabs(state))
        labels.setdefault(self.current, self.current.title())
        return labels
