"""Each complete answer's probability, with the grammar and without."""

from collections.abc import Iterator

from gbnf_lab.doctor.summary import describe_odds
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import percent, quote, shorten
from gbnf_lab.tui.panes.base import FAINT, GOOD, ListPage, ListRow, line, note
from gbnf_lab.tui.styles import bar

MAX_ROWS = 30
BARS_WIDTH = 33


class OddsPage(ListPage):
    """A row for each answer, with its two probabilities."""

    hint = "enter weigh the answers"

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return state.odds, state.weighing

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        weigh = self.host.session.questions.weigh_answers
        if not state.odds:
            invitation = "Press Enter here to weigh each answer that the grammar allows."
            yield ListRow(line("Weighing…" if state.weighing else invitation), enter=weigh)
            return
        yield note(f"{'constrained':<16}{'model alone':<16}answer")
        for answer in state.odds.answers[:MAX_ROWS]:
            content = line(
                f"{percent(answer.constrained):>6} ",
                (bar(answer.constrained, 8), GOOD),
                f" {percent(answer.model):>6} ",
                (bar(answer.model, 8), FAINT),
                f" {shorten(quote(answer.text), max(self.size.width - BARS_WIDTH, 20))}",
            )
            yield ListRow(content, enter=weigh)
        yield ListRow(line(describe_odds(state.odds)), enter=weigh)
