"""`gbnf-lab match`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import DialectOption, Json, ModelName, SchemaFlags
from gbnf_lab.constraints.judge import MatchResult, Verdict, judge, would_match
from gbnf_lab.constraints.protocol import labels_of, spans_of
from gbnf_lab.errors import LabError
from gbnf_lab.files import read_text
from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import require_utf8
lazy from gbnf_lab.cli import inputs
lazy from gbnf_lab.constraints.dialects import to_gbnf, unenforced
lazy from gbnf_lab.storage.library import grammar_name, open_grammar


def command(
    grammar: Annotated[str, typer.Argument(help="A grammar file, or a preset.")],
    schema: SchemaFlags,
    file: Annotated[Path | None, typer.Argument(help="The text; by default, stdin.")] = None,
    text: Annotated[str | None, typer.Option(help="The text itself.")] = None,
    dialect: DialectOption = None,
    model: ModelName = None,
    as_json: Json = False,
) -> None:
    """Test one text against a grammar. Exits with 0 on a match."""
    if file and text is not None:
        raise LabError("Two texts", "Pass a file or --text, not both.")
    preset = open_grammar(grammar, dialect)
    source = inputs.with_schema_flags(preset.grammar, schema)
    with console.errors_in(grammar_name(preset)):
        constraint, tokenizer = inputs.text_constraint(source, model)
    console.show_diagnostics(grammar_name(preset), source.text, unenforced(source))
    if text is None:
        text = (
            read_text(file, inputs.MAX_TEXT_BYTES)
            if file and file.name != "-"
            else inputs.read_stdin()
        )
    require_utf8(text, "text")
    judgement = judge(constraint, text, tokenizer, source=source)
    if as_json:
        console.result_json(_report(judgement))
    else:
        console.result(_describe(judgement, text))
        is_refused = judgement.verdict in (Verdict.MISMATCH, Verdict.INCOMPLETE)
        if is_refused and (spans := spans_of(judgement.expected)):
            console.result(f"in {' › '.join(judgement.expected[0].path)}:")
            console.result(console.excerpt(to_gbnf(source).gbnf, spans[0]))
    if judgement.verdict is Verdict.MATCH:
        return
    if how := would_match(constraint, text, tokenizer, source=source):
        console.say(f"The text would match {how}.", "note")
    raise typer.Exit(1)


def _describe(judgement: MatchResult, text: str) -> str:
    if judgement.verdict is Verdict.MATCH:
        return "match"
    if judgement.verdict is Verdict.INVALID:
        return f"{judgement.verdict}: {judgement.reason}"
    line, column = locate(text, judgement.offset)
    caret = console.excerpt(text, Span(judgement.offset, judgement.offset + 1))
    return f"{judgement.verdict} at line {line}, column {column}: {judgement.reason}\n{caret}"


def _report(judgement: MatchResult) -> dict[str, object]:
    return {
        "verdict": judgement.verdict,
        "offset": judgement.offset,
        "expected": labels_of(judgement.expected),
        "rule_paths": list(dict.fromkeys(t.path for t in judgement.expected if t.path)),
        "completion": judgement.completion,
        "violations": judgement.violations,
    }
