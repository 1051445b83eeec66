"""`gbnf-lab convert`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import DialectOption, SchemaFlags
from gbnf_lab.constraints.dialects import Dialect, Source, dialect_of, read_source, to_gbnf
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import GrammarError


def convert(
    file: Annotated[Path, typer.Argument(help="A JSON Schema or a .regex file; - reads stdin.")],
    schema: SchemaFlags,
    dialect: DialectOption = None,
) -> None:
    """Turn a JSON Schema or a regular expression into GBNF."""
    from gbnf_lab.cli.inputs import read_stdin, with_schema_flags

    dialect = dialect or (Dialect.JSON if dialect_of(file) is Dialect.GBNF else dialect_of(file))
    if not dialect.is_converted:
        raise LabError(
            "Nothing to convert", f"Only JSON Schema and regex can be, not {dialect.label}."
        )
    source = Source(read_stdin(), dialect) if file.name == "-" else read_source(file, dialect)
    try:
        conversion = to_gbnf(with_schema_flags(source, schema))
    except GrammarError as error:
        console.show_error(error, str(file))
        raise typer.Exit(error.exit_status) from error
    for diagnostic in conversion.diagnostics:
        console.say(diagnostic.message, diagnostic.severity)
    console.result(conversion.gbnf, end="")
