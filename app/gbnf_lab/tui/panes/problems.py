"""The grammar's diagnostics."""

from collections.abc import Iterator
from functools import partial

from gbnf_lab.grammar.diagnostics import Severity, locate
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import BAD, DOUBT, FAINT, GOOD, ListPage, Row, line, note
from gbnf_lab.tui.state import State

MAX_ROWS = 50
SIGNS = {Severity.ERROR: ("✗", BAD), Severity.WARNING: ("!", DOUBT), Severity.NOTE: ("i", FAINT)}
OFFERS = {"schema-as-grammar": "Treat it as a JSON Schema", "path-as-grammar": "Open that file"}


class ProblemsPage(ListPage):
    hint = "enter go there  {fix} fix  {fix-all} fix all errors"
    BINDINGS = bindings("problems")

    def inputs(self, state: State) -> tuple[object, ...]:
        return (state.problems,)

    def source(self, state: State) -> str:
        return state.problems.source.text if state.problems else ""

    def rows(self, state: State) -> Iterator[Row]:
        if not (problems := state.problems):
            return
        if not problems.diagnostics:
            yield Row(line(("✓ No problems.", GOOD)))
        ordered = sorted(problems.diagnostics, key=lambda one: list(Severity).index(one.severity))
        for problem in ordered[:MAX_ROWS]:
            sign, colour = SIGNS[problem.severity]
            row, column = locate(problems.source.text, problem.span.start)
            offer = problem.fix.title if problem.fix else OFFERS.get(problem.code)
            content = line(
                (f"{row}:{column} ", colour),
                problem.message,
                (f" {problem.code}", FAINT),
                (f"\n{self.lab.key('fix')} {offer}" if offer else "", GOOD),
            )
            go = partial(self.lab.editing.go_to, problem.span.start)
            yield Row(content, problem, [problem.span], go, (f"{sign} ", colour))
        if len(ordered) > MAX_ROWS:
            yield note(f"… and {len(ordered) - MAX_ROWS} more")
