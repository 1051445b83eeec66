"""`gbnf-lab test`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli.options import Json, ModelFlags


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
    from gbnf_lab.cli.suites import Tester

    tester = Tester(model, generate, min_complete)
    tester.run(targets)
    raise typer.Exit(tester.report(junit, as_json=as_json))
