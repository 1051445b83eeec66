"""The cases and how the editors score on them, failures first."""

from collections.abc import Iterator
from functools import partial

from gbnf_lab.evaluate.results import CaseResult
from gbnf_lab.session.core.state import CaseScores, SessionState
from gbnf_lab.storage.cases import Case
from gbnf_lab.text import one_line, plural, shorten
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

MAX_ROWS = 200
MAX_OUTCOME = 300


class CasesPage(ListPage):
    """The score, and a row for each case."""

    hint = "enter debug the case  {run} score again"

    def inputs(self, state: SessionState) -> tuple[object, ...]:
        scores = state.scores
        return (
            Identical(scores),
            len(scores.results),
            Identical(state.cases),
            scores.preset == state.preset,
        )

    def redraw(self, state: SessionState) -> None:
        """Until the user moves, the cursor stays on top as failures come in above it."""
        is_on_top = not any(row.enter for row in self._rows[: self.highlighted or 0])
        super().redraw(state)
        if is_on_top and self.has_focus:
            self.action_first()

    def rows(self, state: SessionState) -> Iterator[ListRow]:
        scores, key = state.scores, self.host.keymap.label
        if not state.cases:
            yield note(
                "A case is an input with its right answer. With cases, each edit and each fix "
                f"gets a score.\n\nPress {key('keep-case')} on a reply to keep it as one, or give "
                "the preset a cases_file."
            )
            return
        yield from self._summary(scores, state)
        change = scores.change
        marks = {one.index: "broken" for one in change.broken} if change else {}
        marks |= {one.index: "fixed" for one in change.fixed} if change else {}
        results = sorted(scores.results, key=lambda r: (r.passed, r.index not in marks, r.index))
        for result in results[:MAX_ROWS]:
            yield self._result(result, marks.get(result.index, ""))
        for case in () if results else state.cases[:MAX_ROWS]:
            content = line(self._label(case), (f"\n{_expected(case)}", FAINT))
            yield ListRow(content, case, enter=self._opener(case), lead=("? ", FAINT))
        if (left := len(results or state.cases) - MAX_ROWS) > 0:
            yield note(f"… and {left:,} more")

    def _summary(self, scores: CaseScores, state: SessionState) -> Iterator[ListRow]:
        key, total = self.host.keymap.label("run"), len(state.cases)
        if scores.evaluation and not scores.under_way:
            yield ListRow(line((scores.evaluation.summary, "bold")))
        elif scores.under_way:
            right = sum(one.passed for one in scores.results)
            text = f"Scoring: {len(scores.results):,} of {total:,}, {right:,} right so far"
            yield ListRow(line((text, "bold")))
        else:
            yield ListRow(line((f"Press {key} here to score {plural(total, 'case')}.", "bold")))
        if change := scores.change:
            yield ListRow(line((f"Last edit: {change.summary}", BAD if change.harms else GOOD)))
        if scores.evaluation and not scores.under_way and scores.evaluation.failures:
            yield note("`gbnf-lab tune` searches for a preset that scores better.")
        if scores.evaluation and scores.preset != state.preset:
            yield ListRow(line((f"Edited since. {key} scores again.", DOUBT)))

    def _result(self, result: CaseResult, mark: str) -> ListRow:
        colour = GOOD if result.passed else BAD
        outcome = " ".join((result.answer if result.passed else result.reason).split())
        content = line(
            self._label(result.case),
            (f"\n{shorten(outcome, MAX_OUTCOME)}", colour),
            (f"  {mark}" if mark else "", f"bold {colour}"),
            ("  near-tie" if result.near_tie else "", FAINT),
        )
        sign = "✓ " if result.passed else "✗ "
        return ListRow(content, result.case, enter=self._opener(result.case), lead=(sign, colour))

    def _label(self, case: Case) -> str:
        return shorten(one_line(case.label), max(self.size.width - 4, 20))

    def _opener(self, case: Case) -> partial[None]:
        return partial(self.host.session.scoring.open_case, case)


def _expected(case: Case) -> str:
    return "any valid reply" if case.expect is None else shorten(one_line(case.expected_text), 120)
