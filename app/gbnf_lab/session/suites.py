"""Presets as test suites: their examples, and their replies over many seeds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from gbnf_lab.constraints.dialects import unenforced
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.evaluate.inputs import first_request
from gbnf_lab.evaluate.junit import JunitSuite, JunitTest
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.models.protocol import Progress
from gbnf_lab.session.examples import judge_examples
from gbnf_lab.session.loading import files_of, text_constraint
from gbnf_lab.storage.library import grammar_name, open_target, preset_files
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import percent, plural, quote, shorten
lazy from gbnf_lab.generation.batch.many import generate_many
lazy from gbnf_lab.generation.runner import Runner
lazy from gbnf_lab.session.outcome import RunOutcome

SHOWN_ANSWERS = 5


@dataclass
class Suite:
    """One preset's checks. The field names are those of `test --json`."""

    preset: str
    cases: list[JunitTest] = field(default_factory=list)
    completion_rate: float | None = None
    answers: dict[str, int] = field(default_factory=dict)
    findings: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # What its grammar does not enforce.

    @property
    def failures(self) -> list[JunitTest]:
        return [case for case in self.cases if case.failure]

    def remarks(self) -> list[str]:
        lines = [f"warning: {warning}" for warning in self.warnings]
        if self.completion_rate is None:
            return lines
        lines.append(
            f"{percent(self.completion_rate)} complete, {plural(len(self.answers), 'answer')}"
        )
        shown = list(self.answers.items())[:SHOWN_ANSWERS]
        lines += [f"{count:>5} × {quote(shorten(text, 70))}" for text, count in shown]
        return lines + [f"{count:>5} × finding {code}" for code, count in self.findings.items()]

    def as_junit(self) -> JunitSuite:
        return JunitSuite(self.preset, self.cases, "\n".join(self.remarks()))


@dataclass
class SuiteRunner:
    """The runner of suites, one after another. `runner` is only called if there are `seeds`."""

    runner: Callable[[], Runner]
    model: str | None  # For a grammar that names tokens.
    seeds: int
    min_complete: float
    progress: Progress
    suites: list[Suite] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # All that were read.
    exit_status: int = 0

    def run(self, targets: Iterable[str]) -> None:
        for name in [name for target in targets for name in _expand(target)]:
            self.suites.append(suite := Suite(name))
            self.files.append(Path(name))
            try:
                self._check(open_target(name), suite)
            except LabError as error:
                suite.cases.append(JunitTest("runs" if suite.cases else "loads", str(error)))
                self.exit_status = max(self.exit_status, error.exit_status)
            self.exit_status = max(self.exit_status, min(len(suite.failures), 1))

    def _check(self, preset: Preset, suite: Suite) -> None:
        self.files += files_of(preset)
        if preset.constrained or preset.examples:
            try:
                constraint, tokenizer = text_constraint(preset.grammar, self.model, self.progress)
            except GrammarError as error:
                raise CheckError(grammar_name(preset), error.message) from error
            suite.cases.append(JunitTest("loads"))
            suite.warnings = [one.message for one in unenforced(preset.grammar)]
            for judged in judge_examples(constraint, preset, tokenizer):
                verb = "accepts" if judged.example.accept else "rejects"
                name = f"{verb} {quote(shorten(judged.example.text, 60))}"
                suite.cases.append(JunitTest(name, "" if judged.passed else judged.reason))
        if self.seeds:
            self._generate(preset, suite)

    def _generate(self, preset: Preset, suite: Suite) -> None:
        runner, request, first = self.runner(), first_request(preset), preset.sampling.seed
        runner.set_up(request)  # A run that cannot start is one error, and not one for each seed.
        requests = (
            replace(request, sampling=replace(request.sampling, seed=seed))
            for seed in range(first, first + self.seeds)
        )
        completed, answers, findings = 0, Counter[str](), Counter[str]()
        for _, branch in generate_many(runner, requests):
            outcome = RunOutcome.of(branch)
            completed += outcome.succeeded
            answers[branch.text] += 1
            findings.update(finding.code for finding in outcome.findings)
            self.progress(f"Generating with {self.seeds} seeds", answers.total() / self.seeds)
        suite.completion_rate = completed / self.seeds
        suite.answers, suite.findings = dict(answers.most_common()), dict(findings.most_common())
        short = suite.completion_rate < self.min_complete
        failure = f"only {completed} of {self.seeds} did" if short else ""
        suite.cases.append(JunitTest(f"completes over {plural(self.seeds, 'seed')}", failure))


def _expand(target: str) -> list[str]:
    if not Path(target).is_dir():
        return [target]
    if not (files := preset_files(Path(target))):
        raise LabError("Nothing to test", f"{quote(target)} holds no .yaml or .yml file.")
    return [str(file) for file in files]
