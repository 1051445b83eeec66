"""Writes presets so that every character comes back, and what did not change stays as written."""

import contextlib
import dataclasses
import json
import os
from enum import Enum
from pathlib import Path
from typing import Any

import yaml

from gbnf_lab.errors import LabError
from gbnf_lab.files import read_text, write_text
from gbnf_lab.grammar.syntax.lexicon import BOM
from gbnf_lab.storage.presets import MAX_PRESET_BYTES, Preset, parse_preset
from gbnf_lab.storage.turns import written_turn
from gbnf_lab.storage.yaml_layout import comments
from gbnf_lab.storage.yaml_patch import Caution, changes, dump, patch

_PASSES = 3  # A change can alter what the text implies, as a trigger does `lazy`.


def save_preset(preset: Preset, path: Path) -> None:
    """Starts from the text at `preset.path`, or else at `path`, so a copy keeps comments too.

    The grammar goes inline unless the preset has a `grammar_file`, which must be saved first.
    """
    origin = preset.path if preset.path and preset.path.is_file() else path
    old = ""
    if origin.is_file():
        with contextlib.suppress(LabError):
            old = read_text(origin, MAX_PRESET_BYTES, keep_bom=True)
    bom, old = BOM * old.startswith(BOM), old.removeprefix(BOM)
    wanted = _document(preset, path)
    revisions = (_revised(old, origin, wanted, path, caution) for caution in Caution)
    revised = next(filter(None, revisions), None)
    text = bom + (revised or "".join(_comment_lines(old)) + _fresh(wanted, path))
    if len(text.encode()) > MAX_PRESET_BYTES:
        raise LabError(f"Cannot write {path}", f"It would be over {MAX_PRESET_BYTES:,} bytes.")
    write_text(path, text)


def _revised(
    text: str, origin: Path, wanted: dict[str, Any], path: Path, caution: Caution
) -> str | None:
    """The text changed until it reads back as wanted, comments and all. None if it does not."""
    remarks = sorted(_comment_lines(text))
    with contextlib.suppress(LabError):
        for _ in range(_PASSES + 1):
            present = _document(parse_preset(text, origin), origin)
            if present == wanted and origin == path:
                # A new block of text swallows an indented comment below it.
                return text if sorted(_comment_lines(text)) == remarks else None
            text, origin = patch(text, present, wanted, caution), path
    return None


def _fresh(wanted: dict[str, Any], path: Path) -> str:
    # The name and the grammar are always written, and a grammar's file implies its dialect.
    implied = _document(Preset(), path) | {"name": None, "grammar": None}
    if "grammar_file" in wanted:
        implied["dialect"] = wanted["dialect"]
    text = dump(changes(implied, wanted))
    return _revised(text, path, wanted, path, Caution.NONE) or text


def _comment_lines(text: str) -> list[str]:
    with contextlib.suppress(yaml.YAMLError):
        return [f"{comment[0]}\n" for comment in comments(text)]
    return []


def _document(preset: Preset, path: Path) -> dict[str, Any]:
    """Every key with its value, defaults included, in the order of a new file."""

    def link(file: Path | None) -> str | None:
        return Path(os.path.relpath(file, path.parent.resolve())).as_posix() if file else None

    templating, template_file = _settings(preset.templating), _template_file(preset)
    with contextlib.suppress(ValueError):
        if isinstance(options := json.loads(templating["template_options"] or "{}"), dict):
            templating["template_options"] = options
    if template_file:
        del templating["chat_template"]
    document = {
        "name": preset.name,
        "description": preset.description,
        "grammar": None if preset.grammar_file else preset.grammar.text,
        "grammar_file": link(preset.grammar_file),
        "dialect": preset.grammar.dialect.value,
        "schema_options": _settings(preset.grammar.options),
        "constrained": preset.constrained,
        **_settings(preset.activation),
        "mode": preset.mode.value,
        **templating,
        "chat_template_file": link(template_file),
        "system": preset.system,
        "history": [written_turn(message) for message in preset.history],
        "prompt": preset.prompt,
        "prefill": preset.prefill,
        "accept_prompt": preset.accept_prompt,
        "sampling": _settings(preset.sampling),
        "examples": {
            "accept": [example.text for example in preset.examples if example.accept],
            "reject": [example.text for example in preset.examples if not example.accept],
        },
        "answer_rule": preset.answer_rule,
        "cases_file": link(preset.cases_file),
        "cases": [case.written for case in preset.cases],
        "original": preset.original and _settings(preset.original),
    }
    return {key: value for key, value in document.items() if value is not None}


def _template_file(preset: Preset) -> Path | None:
    """The template's file, while that still holds the preset's template."""
    file, template = preset.chat_template_file, preset.templating.chat_template
    with contextlib.suppress(LabError):
        return file if file and read_text(file, MAX_PRESET_BYTES) == template else None
    return None


def _settings(record: Any) -> dict[str, Any]:
    def written(value: Any) -> Any:
        if isinstance(value, Enum):
            return value.value
        return [written(item) for item in value] if isinstance(value, tuple) else value

    return {key: written(value) for key, value in dataclasses.asdict(record).items()}
