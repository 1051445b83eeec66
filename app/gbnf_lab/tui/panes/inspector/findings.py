"""What the doctor makes of the selected reply."""

from collections.abc import Iterator
from functools import partial

from gbnf_lab.doctor.finding import Rank
from gbnf_lab.doctor.summary import describe_timing
from gbnf_lab.generation.replay.abilities import describe_triggers
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.tui.commands import bindings
from gbnf_lab.tui.panes.base import (
    BAD,
    DOUBT,
    FAINT,
    GOOD,
    Identical,
    ListPage,
    ListRow,
    line,
    note,
)


class FindingsPage(ListPage):
    """A row for each finding, with its fix."""

    BINDINGS = bindings("findings")
    hint = "enter show the step  {fix} fix and re-run  {undo-fix} undo"

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        fixable = list(map(self.host.session.fixing.can_remedy, state.findings))
        return Identical(state.branch), state.findings, fixable, bool(state.cases)

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        for finding in state.findings:
            remedy = finding.remedy if self.host.session.fixing.can_remedy(finding) else None
            content = line(
                (f"{finding.code}\n", f"bold {BAD if finding.rank is Rank.FAILURE else DOUBT}"),
                finding.message,
                (f"\n{self.host.keymap.label('fix')} {remedy.title}" if remedy else "", GOOD),
                (f"\n{remedy.caveat}" if remedy and not state.cases else "", FAINT),
            )
            show = None if finding.step is None else partial(self.show_token, finding.step)
            yield ListRow(content, finding, finding.spans, show)
            yield note("")
        if state.branch and (triggers := describe_triggers(state.branch)):
            yield note(triggers)
        if state.branch and not state.findings:
            yield ListRow(line(("✓ Nothing wrong with this run.", GOOD)))
        if not state.branch:
            yield note("Findings appear after a run.")
        elif state.branch.steps:
            yield note(describe_timing(state.branch))
