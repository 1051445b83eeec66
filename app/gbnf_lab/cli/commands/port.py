"""`gbnf-lab port`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.constraints.dialects import Dialect, Source, named_dialect
from gbnf_lab.production.engines.names import Engine


def command(
    file: Annotated[
        Path, typer.Argument(help="A schema, a list of tools or a request; - reads stdin.")
    ],
    engine: Annotated[
        Engine | None, typer.Option(help="Change only what this engine needs.")
    ] = None,
) -> None:
    """Rewrite a schema, tools or a request so that every known engine takes it."""
    from gbnf_lab.cli.inputs import read_stdin
    from gbnf_lab.errors import CheckError
    from gbnf_lab.production.holders.holder import read_holder
    from gbnf_lab.production.port.document import port

    if file.name == "-":
        source = Source(read_stdin(), Dialect.JSON)
    else:
        holder = read_holder(file, named_dialect(file) or Dialect.JSON)
        if not holder.grammars:
            raise CheckError(f"Nothing to port in {file}", holder.problems[0].message)
        source = holder.grammars[0].source
    with console.errors_in(str(file)):
        ported = port(source, engine)
    for loosening in ported.loosenings:
        console.say(loosening.message, "looser")
    console.result(ported.text.strip("\r\n"))
