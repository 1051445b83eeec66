"""From what a user names and sets to a preset, and to the request that a run makes of it."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gbnf_lab.constraints.dialects import Dialect, Source, build, named_dialect
from gbnf_lab.constraints.protocol import Constraint, Tokenizer, VocabularyNeededError
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.evaluate.inputs import first_request
from gbnf_lab.files import read_text, user_path
from gbnf_lab.generation.request import Request
from gbnf_lab.models.protocol import ModelOptions, Progress
from gbnf_lab.production.holders.holder import read_holder
from gbnf_lab.session.core.turns import request_to_retry, without_deleted_text
from gbnf_lab.storage.conversations import Conversation, is_conversation, load_conversation
from gbnf_lab.storage.library import open_target
from gbnf_lab.storage.presets import MAX_PRESET_BYTES, Preset
from gbnf_lab.storage.settings import load_settings
from gbnf_lab.storage.yaml_reader import parse_value
from gbnf_lab.text import nearest, quote
lazy from gbnf_lab.models.loading import load_vocabulary

_OWN_SETTINGS = ("system", "prompt", "prefill", "mode", "accept_prompt", "constrained")
_TRIGGERS = ("triggers", "trigger_patterns", "trigger_tokens")


def open_conversation(name: str, dialect: Dialect | None = None) -> Conversation:
    """A saved conversation, or whatever else the name stands for as one with no turns."""
    if not is_conversation(path := user_path(name)):
        return Conversation(open_target(name, dialect))
    saved = load_conversation(path)
    turns = without_deleted_text(saved.turns, saved.preset.history)
    return Conversation(saved.preset, turns, saved.path)


def read_whole(path: Path) -> Source:
    """The schema, tool list or whole request that a file holds, also inside a curl command."""
    holder = read_holder(path, named_dialect(path) or Dialect.JSON)
    if not holder.grammars:
        raise CheckError(f"No schema in {path}", holder.problems[0].message)
    return holder.grammars[0].source


def request_of(conversation: Conversation) -> Request:
    """What running the prompt would ask for, if the conversation were opened in the playground."""
    return request_to_retry(first_request(conversation.preset), conversation.turns)


def files_of(preset: Preset) -> list[Path]:
    """Every file that the preset was read from."""
    file = preset.grammar_file or preset.path
    neighbours = [file.parent / one.name for one in preset.grammar.neighbours] if file else []
    return [value for value in vars(preset).values() if isinstance(value, Path)] + neighbours


def with_settings(preset: Preset, settings: Mapping[str, Any]) -> Preset:
    """The preset with other values for some of its keys. None leaves a key as it is."""
    given = {key: value for key, value in settings.items() if value is not None}
    if any(given.get(key) for key in _TRIGGERS):
        given.setdefault("lazy", True)
    if file := given.pop("chat_template_file", None):
        given["chat_template"] = read_text(Path(file), MAX_PRESET_BYTES)
        if not given["chat_template"].strip():
            raise LabError("Not a chat template", f"{file} is empty.")
        preset = replace(preset, chat_template_file=Path(file).resolve())
    known = list(_OWN_SETTINGS)

    def overlaid(record: Any, names: tuple[str, ...] | None = None) -> Any:
        fields = [one for one in dataclasses.fields(record) if not names or one.name in names]
        known.extend(one.name for one in fields)
        values = {
            one.name: setting_value(one.name, given.pop(one.name), one.type, one.metadata)
            for one in fields
            if one.name in given
        }
        return replace(record, **values)

    changed: Preset = replace(
        overlaid(preset, _OWN_SETTINGS),
        grammar=replace(preset.grammar, options=overlaid(preset.grammar.options)),
        sampling=overlaid(preset.sampling),
        activation=overlaid(preset.activation),
        templating=overlaid(preset.templating),
    )
    for key in given:
        close = nearest(key, known)
        hint = f" Did you mean {close}?" if close else ""
        raise LabError("Unknown setting", f"There is none named {quote(key)}.{hint}")
    return changed


def setting_value(name: str, value: Any, kind: Any, limits: Mapping[str, Any] | None = None) -> Any:
    """A value from a program or the command line, held to the rules of one in a file."""
    if getattr(kind, "__origin__", None) is tuple:
        return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)
    try:
        text = json.dumps(value) if isinstance(value, dict) else str(value)
        return parse_value(text, kind, limits or {})
    except ValueError as error:
        raise LabError(f"Invalid {name}", f"It {error}.") from error


def load_tokenizer(model: str | None, progress: Progress = lambda *_: None) -> Tokenizer:
    """The vocabulary of a model, or of the one that the settings name."""
    return load_vocabulary(load_settings().overridden(ModelOptions(model)).model, progress)


def text_constraint(
    source: Source, model: str | None = None, progress: Progress = lambda *_: None
) -> tuple[Constraint, Tokenizer | None]:
    """A grammar ready to judge texts. A vocabulary is loaded only if it names tokens."""
    try:
        return build(source), None
    except VocabularyNeededError:
        tokenizer = load_tokenizer(model, progress)
        return build(source, tokenizer), tokenizer
