"""`gbnf-lab check`"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import DialectOption, Json, ModelName, SchemaFlags
from gbnf_lab.constraints.dialects import Dialect, Source, diagnose, mend, read_source
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.files import write_text
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity, locate
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import plural


def command(
    files: Annotated[list[Path], typer.Argument(help="Grammars, or presets.")],
    schema: SchemaFlags,
    fix: Annotated[bool, typer.Option("--fix", help="Repair errors, in the file itself.")] = False,
    dialect: DialectOption = None,
    model: ModelName = None,
    as_json: Json = False,
) -> None:
    """Lint grammars. Exits with 1 where llama.cpp would refuse one."""
    status, rows = 0, []
    for path in files:
        try:
            name, source, file = _read(path, dialect, schema)
            tokenizer = _tokenizer(source, model)
            if fix:
                source = _repair(name, source, file, tokenizer)
            diagnostics = diagnose(source, tokenizer)
        except LabError as error:
            console.show_error(error)
            problem = Diagnostic(Severity.ERROR, "unreadable", Span(0, 0), str(error))
            rows.append(_row(str(path), "", problem))
            status = max(status, error.exit_status)
            continue
        errors = sum(one.severity is Severity.ERROR for one in diagnostics)
        status = max(status, min(errors, 1))
        rows += [_row(name, source.text, one) for one in diagnostics]
        if not as_json:
            console.show_diagnostics(name, source.text, diagnostics, sys.stdout)
            warnings = sum(one.severity is Severity.WARNING for one in diagnostics)
            verdict = plural(errors, "error") if errors else "loads"
            if fix and any(one.fix and one.severity is Severity.ERROR for one in diagnostics):
                verdict += " (another --fix may repair more)"
            console.say(
                verdict + (f", {plural(warnings, 'warning')}" if warnings else ""), where=name
            )
    if as_json:
        console.result_json({"diagnostics": rows})
    raise typer.Exit(status)


def _read(
    path: Path, dialect: Dialect | None, schema: SchemaFlags
) -> tuple[str, Source, Path | None]:
    if path.suffix.lower() == ".gbnf" and schema == SchemaFlags():
        return str(path), read_source(path, dialect), path  # The common case needs no YAML.
    from gbnf_lab.cli.inputs import grammar_name, with_schema_flags
    from gbnf_lab.storage.library import open_target

    preset = open_target(str(path), dialect)
    name = str(path) if preset.grammar_file and not preset.path else grammar_name(preset)
    return name, with_schema_flags(preset.grammar, schema), preset.grammar_file


def _tokenizer(source: Source, model: str | None) -> Tokenizer | None:
    """Only the user knows which model a grammar is for, so none is assumed."""
    if not model or "<" not in source.text:
        return None
    from gbnf_lab.cli.inputs import load_tokenizer

    return load_tokenizer(model)


def _repair(name: str, source: Source, file: Path | None, tokenizer: Tokenizer | None) -> Source:
    mended, fixed = mend(source, tokenizer)
    if mended == source:
        return source
    if file is None:
        console.say("A preset's own grammar is repaired in the TUI, with F7.", "note", where=name)
        return source
    write_text(file, mended.text)
    for title in fixed:
        console.say(title, "fixed", where=name)
    return mended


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
    }
