"""`gbnf-lab diff`"""

import dataclasses
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import DialectOption, Json, ModelName, SchemaFlags
from gbnf_lab.text import quote
lazy from gbnf_lab.cli import inputs
lazy from gbnf_lab.constraints.dialects import to_gbnf
lazy from gbnf_lab.constraints.diff.compare import Difference, compare
lazy from gbnf_lab.storage.library import grammar_name, open_grammar

NO_PROOF = "This is no proof: the search could not cover every text."


def command(
    first: Annotated[str, typer.Argument(help="A grammar file, or a preset.")],
    second: Annotated[str, typer.Argument(help="Another, in any dialect with a GBNF form.")],
    schema: SchemaFlags,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=1000, help="The most texts for each.")
    ] = 5,
    ignore_spacing: Annotated[
        bool, typer.Option("--ignore-spacing", help="For JSON: ignore whitespace outside strings.")
    ] = False,
    dialect: DialectOption = None,
    model: ModelName = None,
    as_json: Json = False,
) -> None:
    """Find short texts that one grammar takes and the other refuses. Exits with 1 on any."""
    sources, tokenizer = [], None
    for name in (first, second):
        preset = open_grammar(name, dialect)
        sources.append(source := inputs.with_schema_flags(preset.grammar, schema))
        with console.errors_in(grammar_name(preset)):
            console.show_diagnostics(grammar_name(preset), source.text, to_gbnf(source).diagnostics)
            tokenizer = inputs.text_constraint(source, model)[1] or tokenizer
    found = compare(*sources, most=count, ignore_spacing=ignore_spacing, tokenizer=tokenizer)
    if as_json:
        console.result_json(dataclasses.asdict(found))
    else:
        console.result(_describe(found, first, second))
    if found.only_first or found.only_second:
        raise typer.Exit(1)


def _describe(found: Difference, first: str, second: str) -> str:
    certainty = "This is proven." if found.exact else NO_PROOF
    if not (found.only_first or found.only_second):
        claim = "Both take the same texts." if found.exact else "No difference was found."
        return f"{claim} {certainty}"
    lines = []
    for name, texts in ((first, found.only_first), (second, found.only_second)):
        lines.append(f"Only {name} takes:" + ("" if texts else f" nothing. {certainty}"))
        lines += (f"  {quote(text)}" for text in texts)
    return "\n".join(lines)
