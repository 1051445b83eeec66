"""`gbnf-lab export`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.export.formats import Format
from gbnf_lab.files import require_distinct, write_text
lazy from gbnf_lab.cli import inputs
lazy from gbnf_lab.evaluate.inputs import first_case
lazy from gbnf_lab.session.exports import export_run, export_setup
lazy from gbnf_lab.session.loading import files_of, request_of
lazy from gbnf_lab.session.outcome import RunOutcome, run_request
lazy from gbnf_lab.storage.library import grammar_name


def command(
    flags: RequestFlags,
    schema: SchemaFlags,
    model: ModelFlags,
    to: Annotated[Format, typer.Option(help="What to write.")] = Format.GBNF,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default, stdout.")
    ] = None,
) -> None:
    """Write a set-up as a grammar, command or script, or a run as an HTML page."""
    work = (inputs.conversation_from if to is Format.GBNF else inputs.runnable)(flags, schema)
    if output:
        named = Path(flags.preset or ""), flags.grammar, Path(model.model or "")
        require_distinct(output, (*files_of(work.preset), work.path, *named))
    if to is Format.HTML and work.turns:
        text = export_run(RunOutcome.of(work.turns[-1].branch))
    else:
        with console.errors_in(grammar_name(work.preset)):
            inputs.check_grammar(work.preset)
        if to is Format.HTML:
            text = export_run(run_request(inputs.load_runner(model), request_of(work)))
        else:
            runner = None if to is Format.GBNF else inputs.load_runner(model)
            case = first_case(work.preset) if runner else None
            text = export_setup(to, work, case, runner, inputs.settings_from(model).model.server)
    if output:
        write_text(output, text)
    else:
        console.result(text, end="")
