"""`gbnf-lab sample`"""

from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.cli.options import DialectOption, Json, ModelName, SchemaFlags
from gbnf_lab.constraints.dialects import to_gbnf, unenforced
from gbnf_lab.grammar.load import load
from gbnf_lab.text import quote
lazy from gbnf_lab.cli import inputs
lazy from gbnf_lab.constraints.vocabulary import speller_of
lazy from gbnf_lab.grammar.analysis.sample import samples
lazy from gbnf_lab.storage.library import grammar_name, open_grammar


def command(
    grammar: Annotated[str, typer.Argument(help="A grammar file, or a preset.")],
    schema: SchemaFlags,
    count: Annotated[int, typer.Option("--count", "-n", min=0, max=1_000_000)] = 10,
    seed: int = 1,
    dialect: DialectOption = None,
    model: ModelName = None,
    as_json: Json = False,
) -> None:
    """Print random texts of a grammar's language, one to a line."""
    preset = open_grammar(grammar, dialect)
    source = inputs.with_schema_flags(preset.grammar, schema)
    with console.errors_in(grammar_name(preset)):
        parsed = load(to_gbnf(source).gbnf)
    console.show_diagnostics(grammar_name(preset), source.text, unenforced(source))
    tokenizer = inputs.load_tokenizer(model) if model and "<[" in parsed.source else None
    texts = samples(parsed, count, seed, speller_of(tokenizer))
    if as_json:
        console.result_json({"samples": texts})
        return
    if quoted := any("\n" in text or "\r" in text for text in texts):
        console.say("Some samples hold line breaks, so all are quoted.", "note")
    for text in texts:
        console.result(quote(text) if quoted else text)
