"""What the doctor makes of the selected reply."""

from collections.abc import Iterator
from functools import partial

from gbnf_lab.doctor.finding import Rank
from gbnf_lab.doctor.summary import describe_timing
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import BAD, DOUBT, GOOD, ListPage, Row, line, note
from gbnf_lab.tui.state import State


class FindingsPage(ListPage):
    BINDINGS = bindings("findings")
    hint = "enter show the step  {fix} fix and re-run  {undo-fix} undo"

    def inputs(self, state: State) -> tuple[object, ...]:
        return id(state.branch), state.findings()

    def rows(self, state: State) -> Iterator[Row]:
        for finding in state.findings():
            remedy = finding.remedy
            content = line(
                (f"{finding.code}\n", f"bold {BAD if finding.rank is Rank.FAILURE else DOUBT}"),
                finding.message,
                (f"\n{self.lab.key('fix')} {remedy.title}" if remedy else "", GOOD),
            )
            show = (
                None if finding.step is None else partial(self.lab.inspecting.visit, finding.step)
            )
            yield Row(content, finding, finding.spans, show)
            yield note("")
        if state.branch and not state.findings():
            yield Row(line(("✓ Nothing wrong with this run.", GOOD)))
        if not state.branch:
            yield note("Findings appear after a run.")
        elif state.branch.steps:
            yield note(describe_timing(state.branch))
