"""Judging the editors' contents in the background, so that typing never waits."""

import time
from collections.abc import Callable
from functools import partial

from gbnf_lab.errors import LabError
from gbnf_lab.generation.control import Cancelled
from gbnf_lab.grammar.diagnostics import Diagnostic
from gbnf_lab.models.local.probe import ParserVerdict, Probe
from gbnf_lab.runtime import interruptible
from gbnf_lab.session.core.context import SessionContext
from gbnf_lab.session.core.review import Problems, Review, Reviewer, find_problems
from gbnf_lab.session.core.workers import Worker, nothing
from gbnf_lab.storage.presets import Preset
lazy from gbnf_lab.constraints.warming import warm

PAUSE_SECONDS = 0.005  # Enough for a key's echo, and to take a paste as one edit.
# Beside a running model, judging a large grammar between keys would slow their echo.
PAUSE_PER_CHARACTER = 0.25 / 100_000
LONGEST_PAUSE = 0.3
WARMING_PAUSE = 0.4
PAINT_SECONDS = 0.025

Reviewed = tuple[Review, list[str] | str]  # With the samples, or why there are none.


class Reviewing:
    """The threads that review each edit, ask llama.cpp's parser and warm the masks."""

    def __init__(self, context: SessionContext) -> None:
        self._context = context
        self._state = context.state
        self._reviewer = Reviewer()
        self._worker = Worker(context.post, latest_only=True)
        self._probe = Probe()
        self._prober = Worker(context.post, latest_only=True)
        self._warmer = Worker(context.post, latest_only=True)
        self._warmed: object = None
        self._submitted: tuple[object, ...] = (None,) * 5
        self._sample_seed = 0  # No samples are drawn until some are asked for.

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def want_samples(self, wanted: bool) -> None:
        if wanted != bool(self._sample_seed):
            self._sample_seed = int(wanted)
            self.refresh()

    def next_samples(self) -> None:
        self._sample_seed += 1

    def with_problems(self, then: Callable[[tuple[Diagnostic, ...]], object]) -> None:
        """Calls back with the problems of the grammar as it then is: at once, if they are known."""
        source, known = self._state.preset.grammar, self._state.problems
        if known and known.source == source:
            then(known.diagnostics)
            return

        def again(problems: Problems) -> None:
            self._keep_problems(problems)
            self.with_problems(then)

        job = partial(find_problems, source, self._state.tokenizer)
        self._context.chores.submit(job, again)

    def refresh(self) -> None:
        """Starts a review if anything that it depends on has changed."""
        state, reviewer, seed = self._state, self._reviewer, self._sample_seed
        preset, tokenizer = state.preset, state.tokenizer
        # Earlier turns had grammars of their own, and are only judged to be compared.
        last, other = state.turns[-1].branch if state.turns else None, state.other
        inputs = preset, tokenizer, last, other
        same = all(new is old for new, old in zip(inputs, self._submitted, strict=False))
        if same and seed == self._submitted[-1]:
            return
        self._submitted = *inputs, seed

        def job() -> Reviewed | None:
            started = time.monotonic()
            problems = reviewer.problems(preset.grammar, tokenizer)
            self._context.post(partial(self._keep_problems, problems))
            # The rest takes about as long again, and would share Python's lock with their paint.
            time.sleep(min(time.monotonic() - started, PAINT_SECONDS))
            if state.preset is not preset:
                return None
            review = reviewer.review(preset, tokenizer, [one for one in (last, other) if one])
            if review.unavailable or not seed:
                return review, review.unavailable
            try:
                return review, reviewer.samples(preset.grammar, tokenizer, seed)
            except LabError as error:
                return review, str(error)

        size = len(preset.grammar.text) if state.running else 0
        pause = min(PAUSE_SECONDS + size * PAUSE_PER_CHARACTER, LONGEST_PAUSE)
        self._worker.submit(job, self._keep_review, partial(self._keep_failure, preset), pause)

    def close(self) -> None:
        self._worker.close(0)
        self._prober.close(0)
        self._warmer.close(0)
        self._probe.close()

    def _keep_problems(self, problems: Problems) -> None:
        self._state.problems = problems

    def _keep_failure(self, preset: Preset, error: LabError) -> None:
        self._keep_review((Review(preset, str(error)), ""))

    def _keep_review(self, result: Reviewed | None) -> None:
        state = self._state
        if result is None:
            return
        if state.review and state.review.preset.request != result[0].preset.request:
            state.odds = None
        review, state.samples = result
        state.review = review
        self._warm()
        if review.grammar and (not state.verdict or state.verdict[0] != review.grammar.source):
            self._ask_llama_cpp(review.grammar.source)

    def _warm(self) -> None:
        """Finds the likely masks in a pause of the typing, unless the model needs the time."""
        state, constraint = self._state, self._reviewer.constraint
        if not constraint or constraint is self._warmed:
            return
        self._warmed = constraint

        def give_way() -> None:
            if state.running or state.activity:
                raise Cancelled

        def job() -> None:
            with interruptible(give_way):
                warm(constraint)

        self._warmer.submit(job, nothing, nothing, WARMING_PAUSE)

    def _ask_llama_cpp(self, text: str) -> None:
        state = self._state
        path = state.model.path if state.model else None

        def keep(verdict: ParserVerdict) -> None:
            state.verdict = text, verdict

        self._prober.submit(
            lambda: self._probe.verdict(text, path), keep, lambda _: keep(ParserVerdict(None))
        )
