"""`eval` and `tune` on the console."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gbnf_lab.cli import console
from gbnf_lab.cli.case_options import CaseFlags, SearchFlags
from gbnf_lab.cli.inputs import check_grammar, load_runner
from gbnf_lab.cli.options import ModelFlags
from gbnf_lab.errors import LabError
from gbnf_lab.evaluate.advice import larger_model
from gbnf_lab.evaluate.compare import compare
from gbnf_lab.evaluate.inputs import required_cases
from gbnf_lab.evaluate.junit import write_junit
from gbnf_lab.evaluate.report import EvaluationReport, comparison_json, comparison_lines, report_on
from gbnf_lab.evaluate.results import Evaluation
from gbnf_lab.evaluate.run import evaluate
from gbnf_lab.evaluate.tuning.report import tuning_json, tuning_lines
from gbnf_lab.evaluate.tuning.search import tune, usable_cases
from gbnf_lab.files import require_distinct
from gbnf_lab.generation.runner import Runner
from gbnf_lab.session.loading import files_of
from gbnf_lab.storage.cases import Case
from gbnf_lab.storage.library import grammar_name, open_target
from gbnf_lab.storage.preset_writer import save_preset
from gbnf_lab.storage.presets import SUFFIXES, Preset
from gbnf_lab.text import inert, plural


def score_and_report(
    names: Sequence[str],
    flags: CaseFlags,
    model: ModelFlags,
    threshold: float | None,
    junit: Path | None,
    *,
    as_json: bool,
) -> int:
    """The exit status. After Ctrl-C, the cases that were scored are still reported."""
    opened = [_open(name, flags, junit) for name in names]
    runner, reports = load_runner(model), []
    for name, (preset, cases) in zip(names, opened, strict=True):
        run = _score(runner, name, preset, cases, flags)
        reports.append(report_on(name, preset, run, runner.model.tokenizer, threshold))
        if run.cancelled:
            break
    _print(reports, as_json=as_json)
    if junit:
        write_junit(junit, [report.as_junit() for report in reports])
    if reports[-1].run.cancelled:
        return console.INTERRUPTED
    if offer := larger_model(runner.model.info, max(report.run.accuracy for report in reports)):
        console.say(f"`gbnf-lab tune` searches for a better preset. {offer}", "note")
    return int(any(report.shortfall for report in reports))


def tune_and_report(
    name: str,
    output: Path,
    flags: CaseFlags,
    search: SearchFlags,
    model: ModelFlags,
    *,
    as_json: bool,
) -> None:
    preset, cases = _open(name, flags, output)
    if output.suffix.lower() not in SUFFIXES or output.is_dir():
        raise LabError(f"Cannot write {output}", "A preset is a file whose name ends in .yaml.")
    if flags.cases:
        preset = replace(preset, cases=(), cases_file=flags.cases.resolve())
    usable_cases(preset, cases)  # Too few are refused before the model is loaded.
    runner = load_runner(model)
    with console.errors_in(grammar_name(preset)), console.ProgressLine() as progress:
        tuning = tune(
            runner,
            preset,
            cases,
            progress,
            effort=search.effort,
            seed=search.seed,
            parallel=flags.parallel,
            keep=not flags.no_cache,
        )
    if tuning.won:
        save_preset(tuning.tuned.preset, output)
    if as_json:
        console.result_json(tuning_json(tuning, output))
    else:
        console.result(inert("\n".join(tuning_lines(tuning, output))))
    if offer := larger_model(runner.model.info, tuning.after.accuracy):
        console.say(offer, "note")


def _open(name: str, flags: CaseFlags, output: Path | None) -> tuple[Preset, tuple[Case, ...]]:
    """Finds every fault that it can before the model is loaded."""
    preset = open_target(name)
    if output:
        require_distinct(output, [*files_of(preset), *filter(None, [flags.cases])])
    with console.errors_in(grammar_name(preset)):
        check_grammar(preset)
    return preset, required_cases(preset, flags.cases)


def _score(
    runner: Runner, name: str, preset: Preset, cases: Sequence[Case], flags: CaseFlags
) -> Evaluation:
    stage, done = f"Scoring {name} on {plural(len(cases), 'case')}", itertools.count(1)
    with console.errors_in(grammar_name(preset)), console.ProgressLine() as progress:
        progress(stage, 0)
        return evaluate(
            runner,
            preset,
            cases,
            on_result=lambda _: progress(stage, next(done) / len(cases)),
            parallel=flags.parallel,
            keep=not flags.no_cache,
        )


def _print(reports: Sequence[EvaluationReport], *, as_json: bool) -> None:
    first = reports[0]
    pairs = [(first.preset, other.preset, compare(first.run, other.run)) for other in reports[1:]]
    if as_json:
        results = [report.as_json() for report in reports]
        comparisons = [comparison_json(*pair) for pair in pairs]
        console.result_json({"results": results, "comparisons": comparisons})
        return
    parts = [report.lines() for report in reports] + [comparison_lines(*pair) for pair in pairs]
    console.result(inert("\n\n".join(map("\n".join, parts))))
