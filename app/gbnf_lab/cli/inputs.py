"""From a command's options to the things that it works on."""

import sys
from dataclasses import replace

from gbnf_lab.api import Lab
from gbnf_lab.cli import console
from gbnf_lab.cli.options import ModelFlags, RequestFlags, SchemaFlags
from gbnf_lab.constraints.dialects import Source, diagnose
from gbnf_lab.constraints.protocol import Constraint, Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.files import MEGABYTE, read_stream
from gbnf_lab.generation.request import Mode
from gbnf_lab.grammar.diagnostics import GrammarError, Severity
from gbnf_lab.models.protocol import ModelOptions, Progress
from gbnf_lab.session import loading
from gbnf_lab.storage.conversations import Conversation
from gbnf_lab.storage.library import grammar_name, open_grammar
from gbnf_lab.storage.presets import Preset
from gbnf_lab.storage.settings import Settings, load_settings
lazy from gbnf_lab.generation.runner import Runner

MAX_TEXT_BYTES = 64 * MEGABYTE
_NOT_SETTINGS = ("preset", "grammar", "dialect", "no_grammar", "raw")


def with_schema_flags(source: Source, flags: SchemaFlags) -> Source:
    return loading.with_settings(Preset(grammar=source), vars(flags)).grammar


def read_stdin() -> str:
    return read_stream(sys.stdin.buffer, "standard input", MAX_TEXT_BYTES)


def conversation_from(
    flags: RequestFlags, schema: SchemaFlags, base: Conversation | None = None
) -> Conversation:
    """What the command names, or else `base`, with the options laid over its preset."""
    if not base:
        named = flags.preset and loading.open_conversation(flags.preset, flags.dialect)
        base = named or Conversation(Preset())
    preset = base.preset
    if flags.grammar:
        given = open_grammar(str(flags.grammar), flags.dialect)
        preset = replace(
            preset, grammar=given.grammar, grammar_file=given.grammar_file, constrained=True
        )
    settings = {key: value for key, value in vars(flags).items() if key not in _NOT_SETTINGS}
    settings |= vars(schema) | {
        "prompt": _piped_prompt() if flags.prompt == "-" else flags.prompt,
        "mode": None if flags.raw is None else Mode.RAW if flags.raw else Mode.CHAT,
        "constrained": False if flags.no_grammar else None,
    }
    return replace(base, preset=loading.with_settings(preset, settings))


def runnable(flags: RequestFlags, schema: SchemaFlags) -> Conversation:
    """Like `conversation_from`, for a command that needs a grammar and a prompt."""
    if not (flags.preset or flags.grammar or flags.no_grammar):
        raise LabError("No grammar", "Name a preset, or pass --grammar FILE or --no-grammar.")
    work = conversation_from(flags, schema)
    preset = work.preset
    has_prompt = preset.prompt or preset.path or preset.prefill or preset.original or work.turns
    if flags.prompt is not None or has_prompt:
        return work
    if sys.stdin.isatty() or not (prompt := _piped_prompt()):
        raise LabError("No prompt", "Pass --prompt TEXT, or pipe one in.")
    return replace(work, preset=replace(preset, prompt=prompt))


def _piped_prompt() -> str:
    """Standard input less the final line break, which `echo` and editors add unasked."""
    return read_stdin().replace("\r\n", "\n").removesuffix("\n")


def check_grammar(preset: Preset) -> None:
    """Before the model loads: errors end the command, and warnings say what to watch for."""
    diagnostics = diagnose(preset.grammar) if preset.constrained else []
    if errors := [one for one in diagnostics if one.severity is Severity.ERROR]:
        raise GrammarError(preset.grammar.text, errors)
    warnings = [one for one in diagnostics if one.severity is Severity.WARNING]
    console.show_diagnostics(grammar_name(preset), preset.grammar.text, warnings)


def settings_from(flags: ModelFlags) -> Settings:
    return load_settings().overridden(ModelOptions(**vars(flags)))


def open_lab(flags: ModelFlags, progress: Progress) -> Lab:
    return Lab(**vars(flags), progress=progress)


def load_runner(flags: ModelFlags) -> Runner:
    with console.ProgressLine() as progress:
        return open_lab(flags, progress).load()


def load_tokenizer(model: str | None) -> Tokenizer:
    with console.ProgressLine() as progress:
        return loading.load_tokenizer(model, progress)


def text_constraint(source: Source, model: str | None) -> tuple[Constraint, Tokenizer | None]:
    with console.ProgressLine() as progress:
        return loading.text_constraint(source, model, progress)
