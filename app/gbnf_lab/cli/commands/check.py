"""`gbnf-lab check`"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import DialectOption, Json, ModelName, SchemaFlags
from gbnf_lab.constraints.dialects import Source
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.files import write_text
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity, error, locate
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.session.checking import CheckedFile, CheckOptions, asking, check_file, patch
from gbnf_lab.text import plural
lazy from gbnf_lab.cli.inputs import load_tokenizer, with_schema_flags

Files = Annotated[
    list[Path],
    typer.Argument(help="Grammars, schemas, presets, tool lists, requests, logs or file.py:Name."),
]
FixFlag = Annotated[bool, typer.Option("--fix", help="Make the sure fixes, in the file itself.")]
UnsafeFlag = Annotated[
    bool, typer.Option("--unsafe-fixes", help="With --fix or --diff, make the guesses too.")
]
DiffFlag = Annotated[bool, typer.Option("--diff", help="Show the fixes, and write nothing.")]
EngineOption = Annotated[Engine | None, typer.Option(help="The engine whose failures are errors.")]
ServerOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Compare a schema with this server's own grammar.")
]


def command(
    files: Files,
    schema: SchemaFlags,
    fix: FixFlag = False,
    unsafe: UnsafeFlag = False,
    diff: DiffFlag = False,
    engine: EngineOption = None,
    server: ServerOption = None,
    dialect: DialectOption = None,
    model: ModelName = None,
    as_json: Json = False,
) -> None:
    """Find what an engine would refuse or get wrong. Exits with 1 where one would refuse."""
    status, rows, patches = 0, [], []
    with asking(server) as ask_server:
        options = CheckOptions(
            dialect,
            engine,
            unsafe,
            adjust=lambda source: _with_flags(source, schema),
            tokenizer_for=lambda source: _tokenizer(source, model),
            ask_server=ask_server,
        )
        for path in files:
            try:
                checked = check_file(path, options, fix=fix and not diff)
                if diff:
                    patches.append(patch(checked, options))
                elif fix:
                    _write(checked)
            except LabError as failure:
                console.show_error(failure)
                rows.append(_row(str(path), "", error("unreadable", Span(0, 0), str(failure))))
                status = max(status, failure.exit_status)
                continue
            status = max(status, min(checked.count(Severity.ERROR), 1))
            rows += [_row(checked.name, checked.text, one) for one in checked.diagnostics]
            if not as_json:
                _show(checked, diff=diff, guessed=unsafe)
    if as_json:
        console.result_json({"diagnostics": rows} | ({"diff": "".join(patches)} if diff else {}))
    elif diff:
        console.result("".join(patches), end="")
    raise typer.Exit(status)


def _with_flags(source: Source, schema: SchemaFlags) -> Source:
    if schema == SchemaFlags():
        return source  # The common case, which starts faster without the import.
    return with_schema_flags(source, schema)


def _tokenizer(source: Source, model: str | None) -> Tokenizer | None:
    """Only the user knows which model a grammar is for, so none is assumed."""
    if not model or "<" not in source.text:
        return None
    return load_tokenizer(model)


def _write(checked: CheckedFile) -> None:
    if checked.file and checked.fixed:
        write_text(checked.file, checked.text)
        for title in checked.fixed:
            console.say(title, "fixed", where=checked.name)
    elif not checked.file and any(one.fix for one in checked.diagnostics):
        note = (
            "Only a file of its own is repaired. Make these fixes by hand, or in the TUI with F7."
        )
        console.say(note, "note", where=checked.name)


def _show(checked: CheckedFile, *, diff: bool, guessed: bool) -> None:
    """With --diff, stdout is a patch and nothing else."""
    if not diff:
        console.show_diagnostics(checked.name, checked.text, checked.diagnostics, sys.stdout)
    errors, warnings = checked.count(Severity.ERROR), checked.count(Severity.WARNING)
    verdict = plural(errors, "error") if errors else "loads"
    if warnings:
        verdict += f", {plural(warnings, 'warning')}"
    fixes = (one.fix for one in checked.diagnostics if one.severity is Severity.ERROR)
    if checked.file and not guessed and any(fix and not fix.sure for fix in fixes):
        verdict += " (--diff --unsafe-fixes shows a guess at a repair)"
    console.say(verdict, where=checked.name)


def _row(name: str, source: str, diagnostic: Diagnostic) -> dict[str, Any]:
    line, column = locate(source, diagnostic.span.start)
    return {
        "file": name,
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "line": line,
        "column": column,
        "message": diagnostic.message,
        "fix": diagnostic.fix.title if diagnostic.fix else None,
        "sure": diagnostic.fix.sure if diagnostic.fix else None,
        "pointer": diagnostic.pointer,
        "tool": diagnostic.tool,
        "engines": diagnostic.engines,
    }
