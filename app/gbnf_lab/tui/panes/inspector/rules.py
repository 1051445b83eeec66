"""Rejected mass, totalled by the rule that took each token."""

from collections.abc import Iterator
from functools import partial

from gbnf_lab.generation.trace import mass_by_rule
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import shorten
from gbnf_lab.tui.panes.base import DOUBT, ListPage, ListRow, line, note
from gbnf_lab.tui.styles import bar

MAX_ROWS = 100


class RulesPage(ListPage):
    """A row for each rule that took a token."""

    hint = "enter go to the rule's most contested token"

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return (state.branch,)

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        steps = state.branch.steps if state.branch else ()
        if not (totals := mass_by_rule(steps)):
            yield note("Totals by rule appear after a run under GBNF, a JSON Schema or a regex.")
            return
        hottest = {
            steps[at].rule: at
            for at in sorted(range(len(steps)), key=lambda at: steps[at].rejected_mass)
        }
        yield note(f"{'rule':<22}{'tokens':>7}{'rejected':>10}")
        for rule, mass, count in totals[:MAX_ROWS]:
            share = mass / totals[0][1] if mass else 0
            content = line(
                f"{shorten(rule, 21):<22}{count:>7}{mass:>10.2f} ", (bar(share, 10), DOUBT)
            )
            span = steps[hottest[rule]].matched[0].span
            yield ListRow(
                content,
                rule,
                [span] if span else (),
                partial(self.show_token, hottest[rule]),
            )
