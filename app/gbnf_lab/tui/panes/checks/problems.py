"""The grammar's diagnostics."""

from collections.abc import Iterator
from functools import partial

from gbnf_lab.grammar.diagnostics import Severity, locate
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.session.editing.fixing import offer_for
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import BAD, DOUBT, FAINT, GOOD, ListPage, ListRow, line, note

MAX_ROWS = 50
SIGNS = {Severity.ERROR: ("✗", BAD), Severity.WARNING: ("!", DOUBT), Severity.NOTE: ("i", FAINT)}


class ProblemsPage(ListPage):
    """A row for each diagnostic, errors first."""

    hint = "enter go there  {fix} fix  {fix-all} all sure fixes"
    BINDINGS = bindings("problems")

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        return (state.problems,)

    def source(self, state: SessionState) -> str:
        return state.problems.source.text if state.problems else ""

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        if not (problems := state.problems):
            return
        if not problems.diagnostics:
            yield ListRow(line(("✓ No problems.", GOOD)))
        ordered = sorted(problems.diagnostics, key=lambda one: list(Severity).index(one.severity))
        for problem in ordered[:MAX_ROWS]:
            sign, colour = SIGNS[problem.severity]
            row, column = locate(problems.source.text, problem.span.start)
            offer = offer_for(problem)
            content = line(
                (f"{row}:{column} ", colour),
                problem.message,
                (f" {problem.code}", FAINT),
                (f"\n{self.host.keymap.label('fix')} {offer}" if offer else "", GOOD),
            )
            go = partial(self.host.go_to, problem.span.start)
            yield ListRow(content, problem, [problem.span], go, (f"{sign} ", colour))
        if len(ordered) > MAX_ROWS:
            yield note(f"… and {len(ordered) - MAX_ROWS} more")
