"""The exchanges that pass through `watch`, or that a recording holds, newest first."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from gbnf_lab.session.core.state import SessionState
from gbnf_lab.session.traffic import TrafficEntry, TrafficLog
from gbnf_lab.text import one_line, shorten
from gbnf_lab.tui.panes.base import BAD, DOUBT, FAINT, GOOD, ListPage, ListRow, line, note

MAX_ROWS = 100


class TrafficPage(ListPage):
    """A row for each exchange."""

    hint = "enter open it in the playground"

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return state.traffic, state.traffic and state.traffic.version

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        if not (log := state.traffic):
            return
        yield note(log.title)
        if not (entries := log.entries()):
            yield note("\nPoint your app at that address. Its requests appear here.")
        for entry in entries[: -MAX_ROWS - 1 : -1]:
            yield self._row(log, entry)

    def _row(self, log: TrafficLog, entry: TrafficEntry) -> ListRow:
        sign, colour = (
            ("✗ ", BAD) if entry.failed else ("✓ ", GOOD) if entry.done else ("… ", DOUBT)
        )
        room = max(self.size.width - 10, 20)
        started = datetime.fromtimestamp(entry.started)
        content = line(
            (f"{started:%H:%M:%S} {entry.path} ", FAINT),
            (entry.verdict.lstrip("✓✗… "), colour),
            ("\nyou    ", FAINT),
            shorten(one_line(entry.prompt), room),
            ("\nmodel  ", FAINT),
            shorten(one_line(entry.text), room),
            *[
                (f"\n! {one.code}: {shorten(one.message, 400)}", DOUBT)
                for one in entry.findings[:2]
            ],
        )
        opener = partial(self.host.session.opening.open_exchange, log, entry.number)
        return ListRow(content, entry.number, enter=opener, lead=(sign, colour))
