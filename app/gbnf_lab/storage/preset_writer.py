"""Writes presets so that every character comes back, and comments stay where they can."""

import contextlib
import dataclasses
import os
from pathlib import Path
from typing import Any

import yaml

from gbnf_lab.constraints.dialects import Dialect, dialect_of
from gbnf_lab.errors import LabError
from gbnf_lab.files import read_text, write_text
from gbnf_lab.storage.presets import MAX_PRESET_BYTES, Preset, parse_preset


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # PyYAML falls back to double quotes by itself where a block would lose anything, but it
        # takes these three for line breaks, which a reader then normalises.
        odd_breaks = any(character in data for character in "\x85\u2028\u2029")
        style = '"' if odd_breaks else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def save_preset(preset: Preset, path: Path) -> None:
    """The grammar goes inline unless the preset has a `grammar_file`, which must be saved first."""
    document = _document(preset, path)
    text = _dump(document)
    with contextlib.suppress(LabError):
        patched = _patch(read_text(path, MAX_PRESET_BYTES), document, path)
        # Anchors and flow style can defeat a patch, so it has to read back the same.
        if parse_preset(patched, path) == parse_preset(text, path):
            text = patched
    if len(text.encode()) > MAX_PRESET_BYTES:
        raise LabError(f"Cannot write {path}", f"It would be over {MAX_PRESET_BYTES:,} bytes.")
    write_text(path, text)


def _patch(old: str, document: dict[str, Any], path: Path) -> str:
    """The old text, with only the top-level entries that changed written anew."""
    before = _document(parse_preset(old, path), path)
    top = yaml.compose(old, yaml.SafeLoader)
    assert top
    keys = [key for key, _ in top.value]
    starts = [key.start_mark.index for key in keys]
    parts, pending = [old[: starts[0]]], dict(document)
    for key, start, end in zip(keys, starts, [*starts[1:], len(old)], strict=True):
        value, text = pending.pop(key.value, None), old[start:end]
        if value != before.get(key.value):
            comments = "".join(line for line in text.splitlines(True) if line.startswith("#"))
            text = ("" if value is None else _dump({key.value: value})) + comments
        parts.append(text if text.endswith("\n") or not text else text + "\n")
    added = {key: value for key, value in pending.items() if value != before.get(key)}
    return "".join(parts) + (_dump(added) if added else "")


def _dump(document: dict[str, Any]) -> str:
    text = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def _document(preset: Preset, path: Path) -> dict[str, Any]:
    source, file = preset.grammar, preset.grammar_file
    grammar = {"grammar": source.text}
    if file:
        grammar = {"grammar_file": Path(os.path.relpath(file, path.parent.resolve())).as_posix()}
    implied = dialect_of(file) if file else Dialect.GBNF
    examples = {
        "accept": [example.text for example in preset.examples if example.accept],
        "reject": [example.text for example in preset.examples if not example.accept],
    }
    optional = {
        "dialect": "" if source.dialect is implied else source.dialect.value,
        "schema_options": _changes(source.options),
        "mode": preset.mode.value,
        "system": preset.system,
        "prompt": preset.prompt,
        "prefill": preset.prefill,
        "accept_prompt": preset.accept_prompt,
        "sampling": _changes(preset.sampling),
        "examples": {key: texts for key, texts in examples.items() if texts},
    }
    activation = _changes(preset.activation)
    return {
        "name": preset.name,
        **({"description": preset.description} if preset.description else {}),
        **grammar,
        **({} if preset.constrained else {"constrained": False}),
        **({"lazy": preset.activation.lazy, **activation} if activation else {}),
        **{key: value for key, value in optional.items() if value},
    }


def _changes(record: Any) -> dict[str, Any]:
    defaults = dataclasses.asdict(type(record)())
    return {
        key: value for key, value in dataclasses.asdict(record).items() if value != defaults[key]
    }
