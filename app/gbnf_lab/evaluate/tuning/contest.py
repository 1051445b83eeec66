"""The best candidate so far, and challenges to it that stop as soon as they cannot win."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.results import CaseResult, Evaluation
from gbnf_lab.evaluate.tuning.recipe import PresetRecipe, TunedPreset, prepared
from gbnf_lab.generation.runner import Runner
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.presets import Preset

CASES_AT_ONCE = 16
MAX_PROMPT_TOKENS = 1500  # Worked examples grow a prompt to this, or to half of the context.
CHARACTERS_PER_TOKEN = 3
REPLY_COST = 3  # Writing a token takes about as long as reading this many.

Score = Callable[[Preset, Sequence[Case]], Evaluation]


@dataclass(frozen=True)
class Contender:
    """A candidate with its result on every case of the search that is not in its prompt."""

    recipe: PresetRecipe
    tuned: TunedPreset
    results: dict[Case, CaseResult]

    @property
    def run(self) -> Evaluation:
        return Evaluation(tuple(self.results.values()), len(self.results))

    @property
    def mean_merit(self) -> float:
        return statistics.fmean(map(merit, self.results.values()))


class Contest:
    """The candidates' contest, which starts with the preset as the user wrote it in the lead."""

    def __init__(self, runner: Runner, base: Preset, cases: Sequence[Case], score: Score) -> None:
        self.cases = cases
        self.work = 0  # In tokens read. Unlike time, it makes a search end alike everywhere.
        self.tried = 0
        self._runner = runner
        self._base = base
        self._score = score
        self._seen = {base.request}
        self._difficulty: dict[Case, float] = defaultdict(float)
        self.leader = self.first = Contender(
            PresetRecipe(), TunedPreset(base), self._run(base, cases)
        )
        self._given = {case: result.answer for case, result in self.first.results.items()}

    def challenge(self, recipe: PresetRecipe, margin: int) -> None:
        """The recipe leads if it passes `margin` more cases and has more merit.

        Both are counted on the cases that are in neither prompt. As those can be few, it must
        also hold up on the leader's worked examples.
        """
        if not (entry := self._fitted(recipe)) or entry.tuned.preset.request in self._seen:
            return
        preset, rival = entry.tuned.preset, self.leader.results
        open_cases = [case for case in self.cases if case not in entry.recipe.examples]
        # The hardest first, since a poor candidate then runs out of failures soonest.
        shared = sorted((c for c in open_cases if c in rival), key=lambda c: -self._difficulty[c])
        failures_left = sum(not rival[case].passed for case in shared) - margin
        if failures_left < 0:
            return
        self._seen.add(preset.request)
        self.tried += 1
        self.work += self._length(preset)
        for start in range(0, len(shared), CASES_AT_ONCE):
            results = self._run(preset, shared[start : start + CASES_AT_ONCE])
            entry.results.update(results)
            if (failures_left := failures_left - sum(not r.passed for r in results.values())) < 0:
                return
        if sum(merit(entry.results[case]) - merit(rival[case]) for case in shared) <= 0:
            return
        if unshared := [case for case in open_cases if case not in rival]:
            entry.results.update(self._run(preset, unshared))
        if not unshared or entry.mean_merit > self.leader.mean_merit:
            self.leader = entry

    def _fitted(self, recipe: PresetRecipe) -> Contender | None:
        """The recipe with as many of its examples as fit. None if it cannot be made."""
        room = min(MAX_PROMPT_TOKENS, self._runner.model.info.context // 2)
        try:
            while tuned := prepared(self._base, recipe, self._given, self._runner.model.tokenizer):
                if (length := self._length(tuned.preset)) <= room or not recipe.examples:
                    return Contender(recipe, tuned, {})
                kept = len(recipe.examples) * room // length
                recipe = replace(recipe, examples=recipe.examples[:kept])
        except LabError:  # Such as a chat template that takes no system prompt.
            pass
        return None

    def _length(self, preset: Preset) -> int:
        return len(self._runner.prompt(request_for(preset, self.cases[0])).tokens)

    def _run(self, preset: Preset, cases: Sequence[Case]) -> dict[Case, CaseResult]:
        results = self._score(preset, cases).results
        for result in results:
            self._difficulty[result.case] += 1 - merit(result)
        own = sum(len(one.case.label) + REPLY_COST * len(one.text) for one in results)
        self.work += own // CHARACTERS_PER_TOKEN
        return {result.case: result for result in results}


def merit(result: CaseResult) -> float:
    """A result's worth, from 0 to 1. It prefers sure passes and near misses, which carry over."""
    if result.passed:
        return 0.6 + 0.4 * result.confidence
    right_fields = sum(right for _, right in result.fields) / (len(result.fields) or 1)
    return (0.4 * (1 - result.confidence) + 0.2 * right_fields) * result.valid
