"""`gbnf-lab port`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.production.engines.names import Engine
lazy from gbnf_lab.cli.inputs import read_stdin
lazy from gbnf_lab.production.port.document import port
lazy from gbnf_lab.session.loading import read_whole


def command(
    file: Annotated[
        Path, typer.Argument(help="A schema, a list of tools or a request; - reads stdin.")
    ],
    engine: Annotated[
        Engine | None, typer.Option(help="Change only what this engine needs.")
    ] = None,
) -> None:
    """Rewrite a schema, tools or a request so that every known engine takes it."""
    source = Source(read_stdin(), Dialect.JSON) if file.name == "-" else read_whole(file)
    with console.errors_in(str(file)):
        ported = port(source, engine)
    for loosening in ported.loosenings:
        console.say(loosening.message, "looser")
    console.result(ported.text.strip("\r\n"))
