"""Rejected mass along the reply."""

import math
from operator import attrgetter

from textual import events
from textual.content import Content
from textual.widget import Widget

from gbnf_lab.session.core.state import SessionState
from gbnf_lab.tui.panes.base import DOUBT, FAINT, Identical, Pane

LABEL = "rejected "
LEVELS = "▁▂▃▄▅▆▇█"


class RejectionStrip(Pane, Widget):
    """A bar for each token. In a long reply, a bar shows the worst of its tokens."""

    ALLOW_SELECT = False

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return Identical(state.steps), state.step_index

    def redraw(self, state: SessionState) -> None:
        self.refresh()

    def render(self) -> Content:
        masses = list(map(attrgetter("rejected_mass"), self.state.steps))
        size, selected = self._group_size(), self.state.step_index
        columns = (max(masses[at : at + size]) for at in range(0, len(masses), size))
        plot = Content.styled("".join(LEVELS[min(int(mass * 8), 7)] for mass in columns), DOUBT)
        if selected is not None:
            plot = plot.stylize("$text on $primary", selected // size, selected // size + 1)
        return Content.assemble((LABEL if masses else "", FAINT), plot)

    def on_click(self, event: events.Click) -> None:
        state, size = self.state, self._group_size()
        start = max(event.x - len(LABEL), 0) * size
        if group := range(start, min(start + size, len(state.steps))):
            worst = max(group, key=lambda index: state.steps[index].rejected_mass)
            self.host.attempt(lambda: self.host.session.selection.visit(worst))

    def _group_size(self) -> int:
        return max(math.ceil(len(self.state.steps) / max(self.size.width - len(LABEL), 1)), 1)
