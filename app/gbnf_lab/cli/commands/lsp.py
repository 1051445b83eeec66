"""`gbnf-lab lsp`"""

from typing import Annotated

import typer

lazy from gbnf_lab.lsp.server import GrammarServer

# Some editors' clients pass it to every server.
Stdio = Annotated[bool, typer.Option("--stdio", hidden=True)]


def command(stdio: Stdio = True) -> None:
    """Run the language server, on stdin and stdout."""
    GrammarServer().start_io()
