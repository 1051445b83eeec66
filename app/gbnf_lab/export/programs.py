"""A set-up as a file, command or script that runs on llama.cpp without gbnf-lab."""

from collections.abc import Mapping

from gbnf_lab.constraints.dialects import to_gbnf
from gbnf_lab.errors import LabError
from gbnf_lab.export import scripts, shell
from gbnf_lab.export.formats import Format
from gbnf_lab.export.recipe import as_file, prepare, unenforced_comments
from gbnf_lab.generation.request import Request
from gbnf_lab.generation.runner import Runner
from gbnf_lab.grammar.load import load
from gbnf_lab.models.server.address import public_address

DEFAULT_SERVER = "http://127.0.0.1:8080"


def export_program(
    format: Format,
    request: Request,
    runner: Runner | None,
    server: str | None,
    placeholders: Mapping[str, str] | None = None,
) -> str:
    """The file's text. Raises LabError where the target could not reproduce the request.

    For a preset with cases, `placeholders` has the values that a script uses when it is given none.
    """
    if format is Format.GBNF:
        return _grammar_file(request, runner)
    if runner is None:
        raise LabError("A model is needed", "Its chat template and tokens go into this export.")
    match format:
        case Format.CLI:
            return shell.command_line(
                prepare(request, runner.model, "llama-completion", placeholders)
            )
        case Format.PYTHON:
            return scripts.llama_cpp_script(
                prepare(request, runner.model, "llama-cpp-python", placeholders)
            )
        case Format.CURL | Format.OPENAI:
            write = shell.curl_request if format is Format.CURL else scripts.openai_script
            recipe = prepare(request, runner.model, "llama-server", placeholders)
            return write(recipe, public_address(server or DEFAULT_SERVER))
    raise LabError("A run is needed", "The HTML page shows a reply, not a set-up.")


def _grammar_file(request: Request, runner: Runner | None) -> str:
    if request.grammar is None:
        raise LabError("Nothing to export", "There is no grammar.")
    gbnf = to_gbnf(request.grammar).gbnf
    load(gbnf, runner.model.tokenizer if runner else None)
    return unenforced_comments(request.grammar) + as_file(gbnf)
