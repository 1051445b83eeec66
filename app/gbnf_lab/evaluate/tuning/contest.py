"""The best candidate so far, and challenges to it that stop as soon as they cannot win."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.inputs import request_for
from gbnf_lab.evaluate.results import CaseResult, Evaluation
from gbnf_lab.evaluate.tuning.recipe import Recipe, TunedPreset, prepared
from gbnf_lab.generation.runner import Runner
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.presets import Preset

CASES_AT_ONCE = 16
MAX_PROMPT_TOKENS = 1500  # Worked examples grow a prompt to this, or to half of the context.
CHARACTERS_PER_TOKEN = 3
REPLY_COST = 3  # Writing a token takes about as long as reading this many.

Score = Callable[[Preset, Sequence[Case]], Evaluation]


@dataclass(frozen=True)
class Leader:
    """A candidate with its result on every case of the search that is not in its prompt."""

    recipe: Recipe
    tuned: TunedPreset
    results: dict[Case, CaseResult]

    @property
    def run(self) -> Evaluation:
        return Evaluation(tuple(self.results.values()), len(self.results))


class Contest:
    def __init__(self, runner: Runner, base: Preset, cases: Sequence[Case], score: Score) -> None:
        self.cases = cases
        self.work = 0  # In tokens read. Unlike time, it makes a search end alike everywhere.
        self.tried = 0
        self._runner = runner
        self._base = base
        self._score = score
        self._seen = {base.request}
        self._failures = Counter[Case]()
        self.leader = self.first = Leader(Recipe(), TunedPreset(base), self._run(base, cases))
        self._given = {case: result.answer for case, result in self.first.results.items()}

    def challenge(self, recipe: Recipe, margin: float) -> None:
        """The recipe leads if it gains `margin` cases, among those that are in neither prompt."""
        if not (entry := self._fitted(recipe)) or entry.tuned.preset.request in self._seen:
            return
        preset, rival = entry.tuned.preset, self.leader.results
        self._seen.add(preset.request)
        self.tried += 1
        self.work += self._length(preset)
        open_cases = [case for case in self.cases if case not in entry.recipe.examples]
        # The leader's failures first, since only they can be gained; then the hardest.
        shared = sorted(
            (case for case in open_cases if case in rival),
            key=lambda case: (rival[case].passed, -self._failures[case]),
        )
        best_gain = sum(1 - _merit(rival[case]) for case in shared)
        for start in range(0, len(shared), CASES_AT_ONCE):
            if best_gain < margin:
                return
            results = self._run(preset, shared[start : start + CASES_AT_ONCE])
            best_gain -= sum(1 - _merit(result) for result in results.values())
            entry.results.update(results)
        if shared and best_gain >= margin:
            entry.results.update(self._run(preset, [c for c in open_cases if c not in rival]))
            self.leader = entry

    def _fitted(self, recipe: Recipe) -> Leader | None:
        """The recipe with as many of its examples as fit. None if it cannot be made."""
        room = min(MAX_PROMPT_TOKENS, self._runner.model.info.context // 2)
        try:
            while tuned := prepared(self._base, recipe, self._given, self._runner.model.tokenizer):
                if (length := self._length(tuned.preset)) <= room or not recipe.examples:
                    return Leader(recipe, tuned, {})
                kept = len(recipe.examples) * room // length
                recipe = replace(recipe, examples=recipe.examples[:kept])
        except LabError:  # Such as a chat template that takes no system prompt.
            pass
        return None

    def _length(self, preset: Preset) -> int:
        return len(self._runner.prompt(request_for(preset, self.cases[0])).tokens)

    def _run(self, preset: Preset, cases: Sequence[Case]) -> dict[Case, CaseResult]:
        results = self._score(preset, cases).results
        self._failures.update(result.case for result in results if not result.passed)
        own = sum(len(one.case.label) + REPLY_COST * len(one.text) for one in results)
        self.work += own // CHARACTERS_PER_TOKEN
        return {result.case: result for result in results}


def _merit(result: CaseResult) -> float:
    """A wrong reply with some right fields is better than one with none."""
    if result.passed or not (result.valid and result.fields):
        return float(result.passed)
    return sum(right for _, right in result.fields) / len(result.fields) / 2
