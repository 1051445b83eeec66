"""`gbnf-lab tune`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli.case_options import CaseFlags, SearchFlags
from gbnf_lab.cli.options import Json, ModelFlags
lazy from gbnf_lab.cli.scoring import tune_and_report


def command(
    preset: Annotated[str, typer.Argument(help="A preset's name or file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The new preset's file.")],
    flags: CaseFlags,
    search: SearchFlags,
    model: ModelFlags,
    as_json: Json = False,
) -> None:
    """Search for a preset that gets more of its cases right."""
    tune_and_report(preset, output, flags, search, model, as_json=as_json)
