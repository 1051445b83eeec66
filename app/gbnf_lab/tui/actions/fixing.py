"""Applying the fix of a problem or a finding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gbnf_lab.constraints.dialects import Dialect, diagnose, mend
from gbnf_lab.doctor.finding import Finding, Remedy
from gbnf_lab.errors import LabError
from gbnf_lab.files import user_path
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity, locate
from gbnf_lab.session.chat import Order
from gbnf_lab.storage.library import open_target
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import plural
from gbnf_lab.tui.actions.base import Actions
from gbnf_lab.tui.actions.running import when_idle
from gbnf_lab.tui.panes.base import ListPage
from gbnf_lab.tui.panes.problems import OFFERS

if TYPE_CHECKING:
    from gbnf_lab.tui.screen import LabScreen


class Fixing(Actions):
    def __init__(self, lab: LabScreen) -> None:
        super().__init__(lab)
        self._undo: list[tuple[Preset, Preset]] = []

    def fix(self) -> None:
        """What is selected; else an error, the problem under the cursor, a finding, a warning."""
        lab, focused = self.lab, self.lab.focused
        selected = focused.row.item if isinstance(focused, ListPage) and focused.row else None
        found = self._problems()
        problems = [one for one in found if one.fix or one.code in OFFERS]
        offset = lab.grammar.cursor_offset if focused is lab.grammar else -1
        here = [one for one in problems if one.span.start <= offset <= one.span.end]
        errors = [one for one in problems if one.severity is Severity.ERROR]
        findings = [one for one in self.state.findings() if one.remedy and self._is_current(one)]
        warnings = [one for one in problems if one.severity is Severity.WARNING]
        chosen = [one for one in (*problems, *findings) if one == selected]
        any_errors = [one for one in found if one.severity is Severity.ERROR]
        target = next(iter((*chosen, *here, *errors, *any_errors, *findings, *warnings)), None)
        if isinstance(target, Diagnostic):
            self._fix_problem(target)
        elif isinstance(target, Finding) and target.remedy:
            self._apply(target.remedy)
        else:
            lab.tell("Nothing here has a one-key fix. After an edit, run again for fresh findings.")

    def fix_all(self) -> None:
        mended, titles = mend(self.state.preset.grammar, self.state.tokenizer)
        self.change(grammar=mended)
        self.lab.tell(
            f"Fixed {plural(len(titles), 'kind')} of error. Undo in the editor takes it back."
        )

    def add_hint(self) -> None:
        from gbnf_lab.doctor.hints import with_format_hint

        if not (request := with_format_hint(self.state.preset.request)):
            raise LabError(
                "Nothing to add", "The prompt has it already, or the grammar gives no samples."
            )
        self.change(prompt=request.prompt)

    @when_idle
    def undo(self) -> None:
        """Takes back what the fix changed, and leaves later edits alone."""
        if not self._undo:
            raise LabError("Nothing to undo", "No finding's fix has been applied.")
        before, after = self._undo.pop()
        fixed = [key for key, value in vars(after).items() if value != getattr(before, key)]
        if any(getattr(self.state.preset, key) != getattr(after, key) for key in fixed):
            raise LabError(
                "Edited since the fix", "Undoing it would lose that. Use undo in the editor."
            )
        self.change(**{key: getattr(before, key) for key in fixed})
        if self.state.branch and self.state.branch.parent is not None:
            self.lab.inspecting.switch_branch(self.state.branch.parent)
        self.lab.inspector.turn_to("findings")

    def _problems(self) -> Sequence[Diagnostic]:
        source, known = self.state.preset.grammar, self.state.problems
        return known.diagnostics if known and known.source == source else diagnose(source)

    def _is_current(self, finding: Finding) -> bool:
        """A remedy rewrites the run's own grammar and prompt, so it must not land on other ones."""
        if finding is self.state.failure:
            return True
        ran, now = self.reply().request, self.state.preset.request
        return (ran.grammar, ran.prompt) == (now.grammar, now.prompt)

    def _fix_problem(self, problem: Diagnostic) -> None:
        preset = self.state.preset
        if problem.fix:
            self.lab.editing.apply(problem.fix)
            row = locate(preset.grammar.text, problem.span.start)[0]
            self.lab.tell(f"Line {row}: {problem.fix.title}. Undo in the editor takes it back.")
        elif problem.code not in OFFERS:
            self.lab.editing.go_to(problem.span.start)
            self.lab.tell(f"This has no one-key fix. {problem.message}")
        elif problem.code == "schema-as-grammar":
            self.change(grammar=replace(preset.grammar, dialect=Dialect.JSON))
            self.lab.checks.turn_to("gbnf")
        else:
            named = preset.grammar.text[slice(*problem.span)].strip("'\"")
            folder = preset.grammar_file.parent if preset.grammar_file else Path()
            self.lab.opening.open_grammar(open_target(str(folder / user_path(named))))

    @when_idle
    def _apply(self, remedy: Remedy) -> None:
        state, before = self.state, self.state.preset
        had_reply = not state.failure
        self.lab.set_preset(before.with_request(remedy.request))
        self._undo.append((before, state.preset))
        if not had_reply:
            self.lab.running.run()
            return
        order = Order(state.turn, remedy.request, label=f"fix: {remedy.title}")
        self.lab.running.start(order, lambda: self.lab.inspector.turn_to("compare"))
