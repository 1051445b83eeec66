"""How the selected reply ended and what to do next, always in view under the conversation."""

from collections.abc import Iterator

from textual.widgets import Static

from gbnf_lab.doctor.finding import Rank
from gbnf_lab.doctor.summary import summarise
from gbnf_lab.generation.replay.abilities import why_no_steering
from gbnf_lab.generation.trace import Branch
from gbnf_lab.session.core.review import BEFORE_REPLY
from gbnf_lab.session.core.state import SessionState
from gbnf_lab.text import plural, quote
from gbnf_lab.tui.panes.base import BAD, DOUBT, GOOD, Pane, line

Part = tuple[str, str]


class VerdictBar(Pane, Static):
    """A few lines on how the reply ended, and its first finding."""

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        if state.streaming:
            return ()
        fixable = list(map(self.host.session.fixing.can_remedy, state.findings))
        misfit = state.branch and state.misfit(state.branch)
        return state.branch, state.findings, fixable, misfit, bool(state.cases)

    def redraw(self, state: SessionState) -> None:
        lines = list(self._lines(state))
        self.display = bool(lines)
        self.update(line(*[(("\n" if at else "") + t, s) for at, (t, s) in enumerate(lines)]))

    def _lines(self, state: SessionState) -> Iterator[Part]:
        """The most needed first, since a small terminal cuts the rest off."""
        if state.streaming:
            return
        branch = None if state.failure else state.branch
        if branch:
            yield from self._ending(branch, state)
        for finding in state.findings[:1]:
            colour, more = BAD if finding.rank is Rank.FAILURE else DOUBT, len(state.findings) - 1
            fix = ""
            if finding.remedy and self.host.session.fixing.can_remedy(finding):
                key = self.host.keymap.label("fix") + " measures:" * bool(state.cases)
                fix = f" · {key} {finding.remedy.title}"
            others = f" (and {plural(more, 'other')})" if more else ""
            yield f"! {finding.code}{others}{fix}", f"bold {colour}"

    def _ending(self, branch: Branch, state: SessionState) -> Iterator[Part]:
        key = self.host.keymap.label("continue")
        go_on = branch.can_continue and not why_no_steering(branch)
        colour = GOOD if branch.complete else DOUBT if go_on else BAD
        yield summarise(branch) + (f" · {key} continues" if go_on else ""), colour
        if misfit := state.misfit(branch) if branch.request.grammar else None:
            early = misfit.index == BEFORE_REPLY
            after = "That is in the prompt or prefill." if early else f"{key} resumes from there."
            refused = f"{quote(misfit.token.text)}: {misfit.refusal.reason}"
            yield f"✗ The edited grammar refuses {refused}. {after}", BAD
