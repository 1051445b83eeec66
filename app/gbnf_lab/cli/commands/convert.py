"""`gbnf-lab convert`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import DialectOption, SchemaFlags
from gbnf_lab.constraints.dialects import Dialect, Source, named_dialect, to_gbnf, with_neighbours
from gbnf_lab.errors import LabError
lazy from gbnf_lab.cli.inputs import read_stdin, with_schema_flags
lazy from gbnf_lab.storage.library import open_grammar


def command(
    file: Annotated[Path, typer.Argument(help="A schema, tools or a regex; - reads stdin.")],
    schema: SchemaFlags,
    dialect: DialectOption = None,
) -> None:
    """Turn a JSON Schema or a regular expression into GBNF."""
    dialect = dialect or named_dialect(file) or Dialect.JSON
    if file.name == "-":
        source = with_neighbours(Source(read_stdin(), dialect), Path())
    else:
        source = open_grammar(str(file), dialect).grammar
    if not source.dialect.is_converted:
        raise LabError(
            "Nothing to convert", f"Only JSON Schema and regex can be, not {source.dialect.label}."
        )
    with console.errors_in(str(file)):
        conversion = to_gbnf(with_schema_flags(source, schema))
    for diagnostic in conversion.diagnostics:
        console.say(diagnostic.message, diagnostic.severity)
    console.result(conversion.gbnf, end="")
