"""`gbnf-lab infer`"""

from pathlib import Path
from typing import Annotated

import typer

from gbnf_lab.cli import console
from gbnf_lab.constraints.dialects import Dialect, dialect_of
from gbnf_lab.errors import LabError
lazy from gbnf_lab.cli.inputs import read_stdin
lazy from gbnf_lab.files import read_text, require_distinct, write_text
lazy from gbnf_lab.infer.grammar import infer_grammar
lazy from gbnf_lab.infer.samples import MAX_SAMPLES_BYTES, split_samples
lazy from gbnf_lab.storage.preset_writer import save_preset
lazy from gbnf_lab.storage.presets import SUFFIXES, Preset, examples_of
lazy from gbnf_lab.text import plural


def command(
    file: Annotated[Path, typer.Argument(help="Lines, or JSON values; - reads stdin.")],
    paragraphs: Annotated[
        bool, typer.Option("--paragraphs", help="Blank lines separate the samples.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A grammar file, or a preset with the samples."),
    ] = None,
) -> None:
    """Write a grammar from sample outputs."""
    if output:
        require_distinct(output, [file])
        if output.is_file():
            raise LabError(f"{output} exists", "Name a new file, so that no edits are lost.")
        is_preset = output.suffix.lower() in SUFFIXES
        if not is_preset and (dialect := dialect_of(output)) is not Dialect.GBNF:
            raise LabError(
                f"Cannot write {output}",
                f"It would be read as {dialect.label}. End its name in .gbnf, or in .yaml for a "
                "preset.",
            )
    text = read_stdin() if file.name == "-" else read_text(file, MAX_SAMPLES_BYTES)
    samples = split_samples(text, paragraphs=paragraphs)
    grammar = infer_grammar(samples)
    if not output:
        console.result(grammar.text, end="")
        return
    if is_preset:
        save_preset(Preset(output.stem, grammar=grammar, examples=examples_of(samples)), output)
    else:
        write_text(output, grammar.text)
    console.say(f"Wrote {output}, from {plural(len(samples), 'sample')}.")
