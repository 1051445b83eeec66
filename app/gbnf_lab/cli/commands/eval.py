"""`gbnf-lab eval`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli.case_options import CaseFlags
from gbnf_lab.cli.options import Json, ModelFlags
lazy from gbnf_lab.cli.scoring import score_and_report


def command(
    presets: Annotated[
        list[str], typer.Argument(help="Presets. Later ones are set against the first.")
    ],
    flags: CaseFlags,
    model: ModelFlags,
    min_accuracy: Annotated[
        float | None, typer.Option(min=0, max=1, help="Exit with 1 if a preset scores less.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML here.")] = None,
    as_json: Json = False,
) -> None:
    """Score presets on cases, and compare them."""
    raise typer.Exit(score_and_report(presets, flags, model, min_accuracy, junit, as_json=as_json))
