"""Presets as test suites, reported as text, JSON or JUnit XML."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from gbnf_lab.cli import console
from gbnf_lab.cli.inputs import grammar_name, load_runner, text_constraint
from gbnf_lab.cli.options import ModelFlags
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.files import write_text
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.session.examples import judge_examples
from gbnf_lab.storage.library import open_target, preset_files
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import inert, percent, plural, quote, shorten

if TYPE_CHECKING:
    from gbnf_lab.generation.runner import Runner

SHOWN_ANSWERS = 5


@dataclass(frozen=True)
class Case:
    name: str
    failure: str = ""


@dataclass
class Suite:
    preset: str
    cases: list[Case] = field(default_factory=list)
    completion_rate: float | None = None
    answers: dict[str, int] = field(default_factory=dict)
    findings: dict[str, int] = field(default_factory=dict)

    @property
    def failures(self) -> list[Case]:
        return [case for case in self.cases if case.failure]

    def statistics(self) -> list[str]:
        if self.completion_rate is None:
            return []
        lines = [f"{percent(self.completion_rate)} complete, {plural(len(self.answers), 'answer')}"]
        shown = list(self.answers.items())[:SHOWN_ANSWERS]
        lines += [f"{count:>5} × {quote(shorten(text, 70))}" for text, count in shown]
        return lines + [f"{count:>5} × finding {code}" for code, count in self.findings.items()]


class Tester:
    def __init__(self, model: ModelFlags, seeds: int, min_complete: float) -> None:
        self._model = model
        self._seeds = seeds
        self._min_complete = min_complete
        self._suites: list[Suite] = []
        self._status = 0

    def run(self, targets: Iterable[str]) -> None:
        for name in [name for target in targets for name in _expand(target)]:
            self._suites.append(suite := Suite(name))
            try:
                self._check(open_target(name), suite)
            except LabError as error:
                suite.cases.append(Case("runs" if suite.cases else "loads", str(error)))
                self._status = max(self._status, error.exit_status)

    def report(self, junit: Path | None, *, as_json: bool) -> int:
        failed = sum(len(suite.failures) for suite in self._suites)
        passed = sum(len(suite.cases) for suite in self._suites) - failed
        if junit:
            write_text(junit, _junit(self._suites))
        if as_json:
            suites = [dataclasses.asdict(suite) for suite in self._suites]
            console.result_json({"presets": suites, "passed": passed, "failed": failed})
        else:
            for suite in self._suites:
                mark = "✗" if suite.failures else "✓"
                console.result(f"{mark} {inert(suite.preset)}: {plural(len(suite.cases), 'check')}")
                failures = [f"{case.name}: {inert(case.failure)}" for case in suite.failures]
                for line in failures + suite.statistics():
                    console.result(f"    {line}")
            console.result(f"{passed} passed, {failed} failed")
        return max(self._status, min(failed, 1))

    def _check(self, preset: Preset, suite: Suite) -> None:
        if preset.constrained or preset.examples:
            try:
                constraint, tokenizer = text_constraint(preset.grammar, self._model.model)
            except GrammarError as error:
                raise CheckError(grammar_name(preset), error.message) from error
            suite.cases.append(Case("loads"))
            for outcome in judge_examples(constraint, preset.examples, tokenizer):
                verb = "accepts" if outcome.example.accept else "rejects"
                name = f"{verb} {quote(shorten(outcome.example.text, 60))}"
                suite.cases.append(Case(name, "" if outcome.passed else outcome.reason))
        if self._seeds:
            self._generate(preset, suite)

    def _generate(self, preset: Preset, suite: Suite) -> None:
        from gbnf_lab.session.trials import run_trials

        runner = self._runner
        with console.Progress() as progress:
            trials = run_trials(runner, preset.request, self._seeds, progress)
        suite.completion_rate = trials.completed / trials.runs
        suite.answers = dict(trials.answers.most_common())
        suite.findings = dict(trials.findings.most_common())
        short = not suite.completion_rate >= self._min_complete  # A limit of NaN fails too.
        failure = f"only {trials.completed} of {trials.runs} did" if short else ""
        suite.cases.append(Case(f"completes over {plural(self._seeds, 'seed')}", failure))

    @functools.cached_property
    def _runner(self) -> Runner:
        return load_runner(self._model)


def _expand(target: str) -> list[str]:
    if not Path(target).is_dir():
        return [target]
    if not (files := preset_files(Path(target))):
        raise LabError("Nothing to test", f"{quote(target)} holds no .yaml or .yml file.")
    return [str(file) for file in files]


def _junit(suites: list[Suite]) -> str:
    root = ElementTree.Element("testsuites")
    for suite in suites:
        counts = {"tests": str(len(suite.cases)), "failures": str(len(suite.failures))}
        element = ElementTree.SubElement(root, "testsuite", counts, name=inert(suite.preset))
        for case in suite.cases:
            names = {"classname": inert(suite.preset), "name": inert(case.name)}
            child = ElementTree.SubElement(element, "testcase", names)
            if case.failure:
                ElementTree.SubElement(child, "failure", message=inert(case.failure))
        if statistics := suite.statistics():
            ElementTree.SubElement(element, "system-out").text = inert("\n".join(statistics))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"
