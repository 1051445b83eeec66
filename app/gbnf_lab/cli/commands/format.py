"""`gbnf-lab format`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.constraints.dialects import Dialect, dialect_of, read_source
from gbnf_lab.errors import LabError
from gbnf_lab.files import write_text
from gbnf_lab.grammar.edit.format import format_grammar
from gbnf_lab.production.holders.holder import writable
lazy from gbnf_lab.cli.inputs import read_stdin

Files = Annotated[list[Path], typer.Argument(help="GBNF files; - formats stdin to stdout.")]
Check = Annotated[
    bool, typer.Option("--check", help="Write nothing; exit with 1 if any would change.")
]


def command(files: Files, check: Check = False) -> None:
    """Lay GBNF files out evenly, in place. What they match stays the same."""
    status = 0
    for path in files:
        try:
            status = max(status, int(_format(path, check=check) and check))
        except LabError as error:
            console.show_error(error, str(path))
            status = max(status, error.exit_status)
    raise typer.Exit(status)


def _format(path: Path, *, check: bool) -> bool:
    """Tells whether the layout differs."""
    is_stdin = str(path) == "-"
    if is_stdin:
        text = read_stdin()
    elif dialect_of(path) is Dialect.GBNF and writable(path):
        text = read_source(path).text
    else:
        raise LabError(
            f"Cannot format {path}", f"Only GBNF can be, and a {path.suffix} file is not."
        )
    formatted = format_grammar(text)
    if is_stdin and not check:
        console.result(formatted, end="")
    elif formatted != text:
        if not check:
            write_text(path, formatted)
        console.say("would be reformatted" if check else "reformatted", where=str(path))
    return formatted != text
