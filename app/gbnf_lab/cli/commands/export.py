"""`gbnf-lab export`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.export.formats import Format
from gbnf_lab.files import write_text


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
    from gbnf_lab.cli import inputs
    from gbnf_lab.cli.streaming import check_grammar
    from gbnf_lab.export.programs import export_program
    from gbnf_lab.session.exports import export_run
    from gbnf_lab.storage.conversations import is_conversation, load_conversation

    saved = None
    if flags.preset and is_conversation(Path(flags.preset)):
        saved = load_conversation(Path(flags.preset))
    if saved or to is Format.GBNF:
        preset = inputs.preset_from(flags, schema, saved.preset if saved else None)
    else:
        preset = inputs.runnable_preset(flags, schema)
    saved_run = saved.turns[-1].branch if to is Format.HTML and saved and saved.turns else None
    if not saved_run:
        with console.errors_in(inputs.grammar_name(preset)):
            check_grammar(preset)
    if saved_run:
        text = export_run(saved_run)
    elif to is Format.HTML:
        from gbnf_lab.generation.loop import generate

        text = export_run(generate(inputs.load_runner(model), preset.request))
    else:
        runner = None if to is Format.GBNF else inputs.load_runner(model)
        text = export_program(to, preset.request, runner, inputs.settings_from(model).model.server)
    if output:
        write_text(output, text)
    else:
        console.result(text, end="")
