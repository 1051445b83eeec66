"""From a command's options to the things that it works on."""

from __future__ import annotations

import dataclasses
import math
import sys
from typing import TYPE_CHECKING, Any, TypeVar

from gbnf_lab.cli.console import Progress
from gbnf_lab.cli.options import ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.constraints.dialects import Source, build
from gbnf_lab.constraints.protocol import Constraint, Tokenizer, VocabularyNeededError
from gbnf_lab.errors import LabError
from gbnf_lab.files import MEGABYTE, read_stream, shortest_path
from gbnf_lab.generation.request import Mode
from gbnf_lab.models.protocol import ModelOptions
from gbnf_lab.storage.library import open_target
from gbnf_lab.storage.presets import Preset
from gbnf_lab.storage.settings import Settings, load_settings

if TYPE_CHECKING:
    from gbnf_lab.generation.runner import Runner

MAX_TEXT_BYTES = 64 * MEGABYTE

Record = TypeVar("Record")


def overlay(record: Record, flags: object) -> Record:
    """The dataclass, with each field that a flag of the same name sets."""
    values: dict[str, Any] = {}
    for field in dataclasses.fields(record):  # type: ignore[arg-type]
        if (value := getattr(flags, field.name, None)) is not None:
            if isinstance(value, float) and math.isnan(value):
                raise LabError(f"Invalid {field.name}", "It is not a number.")
            values[field.name] = tuple(value) if isinstance(value, list) else value
    return dataclasses.replace(record, **values)  # type: ignore[type-var]


def with_schema_flags(source: Source, flags: SchemaFlags) -> Source:
    return dataclasses.replace(source, options=overlay(source.options, flags))


def read_stdin() -> str:
    return read_stream(sys.stdin.buffer, "standard input", MAX_TEXT_BYTES)


def preset_from(flags: RequestFlags, schema: SchemaFlags, base: Preset | None = None) -> Preset:
    preset = base or (open_target(flags.preset, flags.dialect) if flags.preset else Preset())
    if flags.grammar:
        given = open_target(str(flags.grammar), flags.dialect)
        preset = dataclasses.replace(
            preset, grammar=given.grammar, grammar_file=given.grammar_file, constrained=True
        )
    prompt = preset.prompt if flags.prompt is None else flags.prompt
    if flags.prompt == "-":
        prompt = piped_prompt()
    activation = overlay(preset.activation, flags)
    if flags.lazy is None and (flags.triggers or flags.trigger_patterns or flags.trigger_tokens):
        activation = dataclasses.replace(activation, lazy=True)
    return dataclasses.replace(
        preset,
        grammar=with_schema_flags(preset.grammar, schema),
        constrained=preset.constrained and not flags.no_grammar,
        prompt=prompt,
        mode=preset.mode if flags.raw is None else Mode.RAW if flags.raw else Mode.CHAT,
        system=preset.system if flags.system is None else flags.system,
        prefill=preset.prefill if flags.prefill is None else flags.prefill,
        accept_prompt=preset.accept_prompt if flags.accept_prompt is None else flags.accept_prompt,
        sampling=overlay(preset.sampling, flags),
        activation=activation,
    )


def piped_prompt() -> str:
    """Less the final line break, which `echo` and editors add unasked."""
    return read_stdin().replace("\r\n", "\n").removesuffix("\n")


def runnable_preset(flags: RequestFlags, schema: SchemaFlags) -> Preset:
    if not (flags.preset or flags.grammar or flags.no_grammar):
        raise LabError("No grammar", "Name a preset, or pass --grammar FILE or --no-grammar.")
    preset = preset_from(flags, schema)
    if flags.prompt is None and not (preset.prompt or preset.path or preset.prefill):
        if sys.stdin.isatty() or not (prompt := piped_prompt()):
            raise LabError("No prompt", "Pass --prompt TEXT, or pipe one in.")
        return dataclasses.replace(preset, prompt=prompt)
    return preset


def grammar_name(preset: Preset) -> str:
    """What line numbers are counted in."""
    return (
        str(shortest_path(preset.grammar_file))
        if preset.grammar_file
        else f"{preset.path or preset.name} (grammar)"
    )


def settings_from(flags: ModelFlags) -> Settings:
    if flags.model and flags.server:
        raise LabError("Two models", "Pass --model or --server, not both.")
    return load_settings().overridden(overlay(ModelOptions(), flags))


def load_runner(flags: ModelFlags) -> Runner:
    from gbnf_lab.generation.runner import Runner
    from gbnf_lab.models.loading import load_model

    with Progress() as progress:
        return Runner(load_model(settings_from(flags).model, progress))


def load_tokenizer(model: str | None) -> Tokenizer:
    from gbnf_lab.models.loading import load_vocabulary

    with Progress() as progress:
        return load_vocabulary(settings_from(ModelFlags(model)).model, progress)


def text_constraint(source: Source, model: str | None) -> tuple[Constraint, Tokenizer | None]:
    """Loads a vocabulary only if the grammar names tokens."""
    try:
        return build(source), None
    except VocabularyNeededError:
        tokenizer = load_tokenizer(model)
        return build(source, tokenizer), tokenizer
