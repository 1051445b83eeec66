"""`gbnf-lab run`"""

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import Json, ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.errors import LabError
lazy from gbnf_lab.cli import inputs
lazy from gbnf_lab.cli.replies import ReplyPrinter, show_outcome
lazy from gbnf_lab.session.loading import request_of
lazy from gbnf_lab.session.outcome import RunOutcome
lazy from gbnf_lab.session.reports import run_report
lazy from gbnf_lab.storage.library import grammar_name


def command(
    flags: RequestFlags, schema: SchemaFlags, model: ModelFlags, as_json: Json = False
) -> None:
    """Stream one reply. Exits with 0 only if it completes the grammar.

    With --server, an application's request is sent as it is, and its reply is explained.
    """
    name = "grammar"
    try:
        work = inputs.runnable(flags, schema)
        name, request = grammar_name(work.preset), request_of(work)
        printer = ReplyPrinter(request, silent=as_json)
        with console.ProgressLine() as progress:
            lab = inputs.open_lab(model, progress)
            if not (request.original and lab.options.server):  # The engine has the last word.
                inputs.check_grammar(work.preset)
            lab.load()
        outcome = lab.run_request(request, printer.show)
    except LabError as error:
        console.show_error(error, name)
        if as_json:
            console.result_json(run_report(RunOutcome.not_started(error)))
        raise typer.Exit(error.exit_status) from error
    if as_json:
        console.result_json(run_report(outcome))
    printer.finish(outcome.branch)
    raise typer.Exit(show_outcome(outcome))
