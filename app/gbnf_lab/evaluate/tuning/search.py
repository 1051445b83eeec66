"""Searches for a better preset, and measures it on cases that the search never saw."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.advice import in_prompt
from gbnf_lab.evaluate.compare import Comparison, compare
from gbnf_lab.evaluate.results import Evaluation
from gbnf_lab.evaluate.run import evaluate
from gbnf_lab.evaluate.statistics import SIGNIFICANCE, sign_test
from gbnf_lab.evaluate.tuning.contest import Contest
from gbnf_lab.evaluate.tuning.drawing import distinct, split
from gbnf_lab.evaluate.tuning.moves import moves
from gbnf_lab.evaluate.tuning.recipe import TunedPreset
from gbnf_lab.generation.runner import Runner
from gbnf_lab.models.protocol import Progress
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.placeholders import placeholders
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import plural

MIN_CASES = 8
# For each unit of effort:
SEARCH_CASES = 90
HELD_OUT_CASES = 100
WORK = 38_000
CONVINCING_CASES = 40  # A candidate that passes this many, and fails none, ends the search.


@dataclass(frozen=True)
class Tuning:
    """A search's outcome. `before` and `after` are on held-out cases, and equal if nothing won."""

    tuned: TunedPreset
    before: Evaluation
    after: Evaluation
    searched: int  # Cases.
    tried: int  # Candidates.

    @property
    def won(self) -> bool:
        return bool(self.tuned.changes)

    @property
    def comparison(self) -> Comparison:
        return compare(self.before, self.after)


def tune(
    runner: Runner,
    preset: Preset,
    cases: Sequence[Case],
    progress: Progress,
    *,
    effort: int = 1,
    seed: int = 1,
    parallel: int | None = None,
    keep: bool = True,
) -> Tuning:
    def score(candidate: Preset, some: Sequence[Case]) -> Evaluation:
        run = evaluate(runner, candidate, some, parallel=parallel, keep=keep)
        if run.cancelled:
            raise KeyboardInterrupt
        return _require_ran(run) if len(some) >= MIN_CASES else run

    chance = random.Random(seed)
    searched, held_out = split(usable_cases(preset, cases), chance)
    del searched[SEARCH_CASES * effort :], held_out[HELD_OUT_CASES * effort :]
    progress("Scoring the preset as it is", None)
    before = _require_ran(score(preset, held_out))
    contest = Contest(runner, preset, searched, score)
    for challenge in moves(contest, chance, effort):
        leading = contest.leader.run
        is_perfect = not leading.failures and (
            leading.total >= CONVINCING_CASES or contest.leader is contest.first
        )
        if is_perfect or contest.work >= WORK * effort:
            break
        progress("Trying candidates", contest.work / (WORK * effort))
        contest.challenge(*challenge)
    tuned, after = contest.first.tuned, before
    if contest.leader is not contest.first:
        progress("Scoring the best on held-out cases", None)
        trial = _require_ran(score(contest.leader.tuned.preset, held_out))
        if _holds_up(compare(contest.first.run, contest.leader.run), compare(before, trial)):
            tuned, after = contest.leader.tuned, trial
    return Tuning(tuned, before, after, len(searched), contest.tried)


def usable_cases(preset: Preset, cases: Sequence[Case]) -> list[Case]:
    """The cases without copies, and without those that the prompt already shows."""
    is_shown = in_prompt(preset)
    usable = [one for one in distinct(cases, placeholders(preset.request)) if not is_shown(one)]
    if len(usable) < MIN_CASES:
        raise LabError(
            "Too few cases to tune on",
            f"Tuning needs {MIN_CASES} different cases that are not in the prompt, and there "
            f"{'is' if len(usable) == 1 else 'are'} {len(usable)}. Fifty or more work best.",
        )
    return usable


def _holds_up(searched: Comparison, held_out: Comparison) -> bool:
    """Whether the winner does no harm on the held-out cases, and gains more than noise on all."""
    fixed = len(searched.fixed) + len(held_out.fixed)
    broken = len(searched.broken) + len(held_out.broken)
    one_sided = sign_test(fixed, broken) / 2
    return not held_out.harms and fixed > broken and one_sided < SIGNIFICANCE


def _require_ran(run: Evaluation) -> Evaluation:
    """Refuses a run in which nothing ran: a server that is down is no preset that scores 0."""
    if not any(result.ran for result in run.results):
        raise LabError(f"None of {plural(run.total, 'case')} could run", run.results[0].reason)
    return run
