"""`gbnf-lab run`"""

import typer

from gbnf_lab.cli.options import Json, ModelFlags, RequestFlags, SchemaFlags


def command(
    flags: RequestFlags, schema: SchemaFlags, model: ModelFlags, as_json: Json = False
) -> None:
    """Stream one reply. Exits with 0 only if it completes the grammar."""
    from gbnf_lab.cli.streaming import run_and_report

    raise typer.Exit(run_and_report(flags, schema, model, as_json=as_json))
