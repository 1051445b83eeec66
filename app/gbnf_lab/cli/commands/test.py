"""`gbnf-lab test`"""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import Json, ModelFlags
from gbnf_lab.files import require_distinct
from gbnf_lab.text import inert, plural
lazy from gbnf_lab.cli.inputs import open_lab
lazy from gbnf_lab.evaluate.junit import write_junit
lazy from gbnf_lab.session.suites import SuiteRunner


def command(
    targets: Annotated[list[str], typer.Argument(help="Presets, or folders of them.")],
    model: ModelFlags,
    generate: Annotated[int, typer.Option(min=0, help="Also run each over this many seeds.")] = 0,
    min_complete: Annotated[
        float, typer.Option(min=0, max=1, help="The share of those runs that must complete.")
    ] = 1.0,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML here.")] = None,
    as_json: Json = False,
) -> None:
    """Check presets against their examples, for CI."""
    with console.ProgressLine() as progress, open_lab(model, progress) as lab:
        tests = SuiteRunner(lab.load, model.model, generate, min_complete, progress)
        tests.run(targets)
    if junit:
        require_distinct(junit, tests.files)
        write_junit(junit, [suite.as_junit() for suite in tests.suites])
    failed = sum(len(suite.failures) for suite in tests.suites)
    passed = sum(len(suite.cases) for suite in tests.suites) - failed
    if as_json:
        suites = [dataclasses.asdict(suite) for suite in tests.suites]
        console.result_json({"presets": suites, "passed": passed, "failed": failed})
        raise typer.Exit(tests.exit_status)
    for suite in tests.suites:
        mark = "✗" if suite.failures else "✓"
        console.result(f"{mark} {inert(suite.preset)}: {plural(len(suite.cases), 'check')}")
        for line in [f"{case.name}: {case.failure}" for case in suite.failures] + suite.remarks():
            console.result(f"    {inert(line)}")
    console.result(f"{passed} passed, {failed} failed")
    raise typer.Exit(tests.exit_status)
