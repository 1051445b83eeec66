"""Judging the editors' contents in the background, so that typing never waits."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from textual.timer import Timer

from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import Severity
from gbnf_lab.models.local.probe import ParserVerdict, Probe
from gbnf_lab.session.review import Problems, Review, Reviewer
from gbnf_lab.session.worker import Worker
from gbnf_lab.tui.actions.base import Actions

if TYPE_CHECKING:
    from gbnf_lab.tui.screen import LabScreen

PAUSE_SECONDS = 0.015  # Enough to take a burst of keys, or a paste, as one edit.
# Beside a running model, judging a large grammar between keys would slow their echo.
PAUSE_PER_CHARACTER = 0.25 / 100_000
LONGEST_PAUSE = 0.3


class Reviewing(Actions):
    def __init__(self, lab: LabScreen) -> None:
        super().__init__(lab)
        self._reviewer = Reviewer()
        self._worker = Worker(lab.deliver, latest_only=True)
        self._probe = Probe()
        self._prober = Worker(lab.deliver, latest_only=True)
        self._timer: Timer | None = None
        self._sample_seed = 1

    @property
    def busy(self) -> bool:
        return self._timer is not None or self._worker.busy

    def schedule(self) -> None:
        if self._timer:
            self._timer.stop()
        size = len(self.state.preset.grammar.text) if self.state.running else 0
        pause = min(PAUSE_SECONDS + size * PAUSE_PER_CHARACTER, LONGEST_PAUSE)
        self._timer = self.lab.set_timer(pause, self._submit)

    def next_samples(self) -> None:
        self._sample_seed += 1
        self.lab.action_page("samples")
        self.schedule()

    def close(self) -> None:
        self._worker.close(0)
        self._prober.close(0)
        self._probe.close()

    def _submit(self) -> None:
        self._timer = None
        state, reviewer, seed = self.state, self._reviewer, self._sample_seed
        preset, tokenizer = state.preset, state.tokenizer
        last = state.turns[-1].branch if state.turns else None
        # Earlier turns had grammars of their own, and are only judged to be compared.
        branches = [branch for branch in (last, state.other) if branch]
        wants_samples = self.lab.checks.current == "samples"

        def job() -> tuple[Review, list[str] | str] | None:
            self.lab.deliver(
                partial(self._show_problems, reviewer.problems(preset.grammar, tokenizer))
            )
            if state.preset is not preset:
                return None
            review = reviewer.review(preset, tokenizer, branches)
            try:
                drawn = wants_samples and not review.unavailable
                return review, reviewer.samples(
                    preset.grammar, tokenizer, seed
                ) if drawn else review.unavailable
            except LabError as error:
                return review, str(error)

        self._worker.submit(job, self._show_review)

    def _show_problems(self, problems: Problems) -> None:
        just_opened, self.state.problems = not self.state.problems, problems
        if just_opened:
            usual = "gbnf" if problems.source.dialect.is_converted else "examples"
            troubled = any(one.severity is not Severity.NOTE for one in problems.diagnostics)
            self.lab.checks.turn_to("problems" if troubled else usual)

    def _show_review(self, result: tuple[Review, list[str] | str] | LabError | None) -> None:
        state = self.state
        if isinstance(result, LabError):
            result = Review(state.preset, str(result)), ""
        if result is None:
            return
        if state.review and state.review.preset.request != result[0].preset.request:
            state.odds = None
        review, state.samples = result
        state.review = review
        self.lab.editing.follow_cursor()
        if review.grammar and (not state.verdict or state.verdict[0] != review.grammar.source):
            text, path = review.grammar.source, state.model.path if state.model else None
            self._prober.submit(
                lambda: self._probe.verdict(text, path), partial(self._show_verdict, text)
            )
        if review.preset is state.preset and not review.unavailable:
            self.lab.running.follow_edit()

    def _show_verdict(self, text: str, verdict: ParserVerdict | LabError) -> None:
        self.state.verdict = text, ParserVerdict(None) if isinstance(verdict, LabError) else verdict
