"""`gbnf-lab diagram`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import DialectOption, SchemaFlags
from gbnf_lab.constraints.dialects import to_gbnf, unenforced
from gbnf_lab.files import require_distinct, write_text
from gbnf_lab.grammar.load import load
lazy from gbnf_lab.cli.inputs import with_schema_flags
lazy from gbnf_lab.diagram.svg import grammar_svg
lazy from gbnf_lab.session.loading import files_of
lazy from gbnf_lab.storage.library import grammar_name, open_grammar

Output = Annotated[Path | None, typer.Option("--output", "-o", help="The SVG file to write.")]
Rules = Annotated[
    list[str] | None,
    typer.Option("--rule", metavar="NAME", help="Draw only this rule. Repeatable."),
]


def command(
    file: Annotated[str, typer.Argument(help="A grammar, a schema, a regex or a preset.")],
    schema: SchemaFlags,
    output: Output = None,
    rules: Rules = None,
    dialect: DialectOption = None,
) -> None:
    """Draw a grammar as railroad diagrams, in SVG."""
    preset = open_grammar(file, dialect)
    source = with_schema_flags(preset.grammar, schema)
    with console.errors_in(grammar_name(preset)):
        grammar = load(to_gbnf(source).gbnf)
    console.show_diagnostics(grammar_name(preset), source.text, unenforced(source))
    picture = grammar_svg(grammar, rules or ())
    if output:
        require_distinct(output, [Path(file), *files_of(preset)])
        write_text(output, picture)
    else:
        console.result(picture, end="")
