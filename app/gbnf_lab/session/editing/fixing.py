"""Applying the fix of a problem or a finding, and taking it back."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from gbnf_lab.constraints.dialects import Dialect, Source, mend
from gbnf_lab.doctor.finding import Finding, Remedy
from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.inputs import unfilled
from gbnf_lab.files import user_path
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity, locate
from gbnf_lab.session.chat.runs import Runs
from gbnf_lab.session.chat.selection import Selection
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.events import FixQuestion, Unfixable
from gbnf_lab.session.core.turns import RunKind, RunOrder, last_turn
from gbnf_lab.session.editing.editor import PresetEditor
from gbnf_lab.session.editing.reviewing import Reviewing
from gbnf_lab.session.files.opening import Opening
from gbnf_lab.session.scoring import Scoring
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import plural
lazy from gbnf_lab.evaluate.compare import Comparison

# Problems that are fixed by something other than an edit of the text.
_OFFERS = {"schema-as-grammar": "Treat it as a JSON Schema", "path-as-grammar": "Open that file"}


def offer_for(problem: Diagnostic) -> str:
    """What fixing the problem would do, or "" if it has no fix."""
    if problem.fix:
        return problem.fix.title + ("" if problem.fix.sure else " (a guess)")
    return _OFFERS.get(problem.code, "")


class Fixing:
    """The commands that apply a fix or take it back."""

    def __init__(
        self,
        context: SessionContext,
        editor: PresetEditor,
        reviewing: Reviewing,
        runs: Runs,
        selection: Selection,
        scoring: Scoring,
        opening: Opening,
    ) -> None:
        self._context = context
        self._state = context.state
        self._editor = editor
        self._reviewing = reviewing
        self._runs = runs
        self._selection = selection
        self._scoring = scoring
        self._opening = opening
        self._undo: list[tuple[Preset, Preset]] = []

    def fix(self, selected: object = None, offset: int = -1) -> None:
        """Fixes `selected`; else the problem at `offset`, an error, a finding or a warning."""
        self._reviewing.with_problems(partial(self._fix_first, selected, offset))

    def can_remedy(self, finding: Finding) -> bool:
        """Whether the editors still hold the grammar and prompt that its remedy rewrites."""
        state = self._state
        if not finding.remedy or finding is state.failure:
            return bool(finding.remedy)
        try:
            ran, now = state.require_branch().request, state.shown
        except LabError:  # Such as a placeholder that is half typed. Panes ask at every key.
            return False
        is_last = state.turn == last_turn(state.turns)
        return is_last and (ran.grammar, ran.prompt) == (now.grammar, now.prompt)

    def fix_all(self) -> None:
        """Applies every sure fix of an error."""

        def keep(result: tuple[Source, list[str]]) -> None:
            mended, titles = result
            if titles:
                self._editor.change(grammar=mended)
                kinds = plural(len(titles), "kind")
                self._context.tell(f"Fixed {kinds} of error. Undo in the editor takes it back.")
            else:
                self._context.tell("No error has a sure fix. Guesses are applied one at a time.")

        self._editor.rework(partial(mend, tokenizer=self._state.tokenizer), keep)

    def undo(self) -> None:
        """Takes back what the last finding's fix changed, and leaves later edits alone."""
        self._runs.when_idle(self._take_back)

    def _fix_first(self, selected: object, offset: int, found: tuple[Diagnostic, ...]) -> None:
        state = self._state
        problems = [one for one in found if offer_for(one)]
        findings = [one for one in state.findings if self.can_remedy(one)]
        errors = [one for one in (*problems, *found) if one.severity is Severity.ERROR]
        # What an engine answered explains its failure better than what was foreseen.
        replayed = findings if state.branch and state.branch.exchange else []
        candidates: tuple[Diagnostic | Finding, ...] = (
            *(one for one in problems if one == selected),
            *(one for one in findings if one == selected),
            *(one for one in problems if one.span.start <= offset <= one.span.end),
            *replayed,
            *errors,
            *findings,
            *(one for one in problems if one.severity is Severity.WARNING),
        )
        target = next(iter(candidates), None)
        if isinstance(target, Diagnostic):
            self._fix_problem(target)
        elif target and target.remedy:
            self._runs.when_idle(partial(self._weigh, target.remedy))
        else:
            self._context.tell(
                "Nothing here has a one-key fix. After an edit, run again for fresh findings."
            )

    def _fix_problem(self, problem: Diagnostic) -> None:
        preset = self._state.preset
        if problem.fix:
            self._editor.apply(problem.fix)
            row = locate(preset.grammar.text, problem.span.start)[0]
            offer = offer_for(problem)
            self._context.tell(f"Line {row}: {offer}. Undo in the editor takes it back.")
        elif problem.code == "schema-as-grammar":
            self._editor.change(grammar=replace(preset.grammar, dialect=Dialect.JSON))
        elif problem.code == "path-as-grammar":
            named = preset.grammar.text[slice(*problem.span)].strip("'\"")
            folder = preset.grammar_file.parent if preset.grammar_file else Path()
            self._opening.open_grammar(folder / user_path(named))
        else:
            self._context.emit(Unfixable(problem))

    def _weigh(self, remedy: Remedy) -> None:
        """Applies a remedy. With cases, it first shows what the remedy does to them, and asks."""
        state, before = self._state, self._state.preset
        asked = state.request if state.failure else state.require_branch().request
        after = before.with_request(unfilled(before, asked, remedy.request))
        after = replace(after, answer_rule=before.answer_rule or remedy.answer_rule)
        keep = partial(self._runs.when_idle, partial(self._apply, remedy.title, before, after))

        def ask(effect: Comparison) -> None:
            self._context.emit(FixQuestion(remedy.title, effect.summary, not effect.harms, keep))

        if state.cases and not state.failure:
            self._scoring.measure(after, ask)
        else:
            keep()

    def _apply(self, title: str, before: Preset, after: Preset) -> None:
        state = self._state
        self._change(before, after, "Edited since the fix was found")
        self._undo.append((before, after))
        had_reply = state.branch is not None and not state.failure
        order = RunOrder(last_turn(state.turns), state.request, RunKind.FIX, label=f"fix: {title}")
        self._runs.start(order if had_reply else replace(order, kind=RunKind.PROMPT))

    def _take_back(self) -> None:
        if not self._undo:
            raise LabError("Nothing to undo", "No finding's fix has been applied.")
        before, after = self._undo.pop()
        self._change(after, before, "Edited since the fix")
        branch = self._state.branch
        if branch and branch.parent is not None:
            self._selection.switch_branch(branch.parent)
        self._context.tell("The fix is undone.")

    def _change(self, old: Preset, new: Preset, refusal: str) -> None:
        """Changes only the parts in which the two differ, if they have not been edited."""
        parts = {key: value for key, value in vars(new).items() if value != getattr(old, key)}
        if any(getattr(self._state.preset, key) != getattr(old, key) for key in parts):
            raise LabError(refusal, "Going on would lose that edit. Use undo in the editor.")
        self._state.preset = replace(self._state.preset, **parts)
