"""The settings list. Each row comes from a field of the preset."""

import dataclasses
import json
import typing
from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple

import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.storage.yaml_reader import parse_value
from gbnf_lab.text import quote, shorten
from gbnf_lab.tui.actions.base import Actions, Handlers
from gbnf_lab.tui.dialogs.picker import PickerEntry

ABOUT = {
    ("system",): "The system prompt",
    ("prefill",): "Starts the reply, and is accepted into the grammar",
    ("mode",): "raw uses no chat template",
    ("accept_prompt",): "The grammar covers the prompt too",
    ("constrained",): "false generates with no grammar",
    ("grammar", "dialect"): "The grammar's language",
    ("grammar", "options", "open_objects"): "JSON Schema: allow unlisted keys",
    ("grammar", "options", "compact"): "JSON Schema: no whitespace",
    ("grammar", "options", "dot_all"): "In a pattern, . also takes newlines",
    ("answer_rule",): "The rule that holds a case's answer",
    ("name",): "The preset's name",
    ("description",): "The preset's description",
}
LIST_HELP = 'One text, or several as JSON: ["\\n", "END"].'


class Setting(NamedTuple):
    """One field of the preset, found by its path."""

    path: tuple[str, ...]
    value: Any
    field: dataclasses.Field[Any]

    @property
    def about(self) -> str:
        return str(ABOUT.get(self.path) or self.field.metadata["about"])

    @property
    def shown(self) -> str:
        return quote(self.text) if type(self.value) is str else self.text

    @property
    def text(self) -> str:
        plain = isinstance(self.value, str)
        return str(self.value) if plain else json.dumps(self.value, ensure_ascii=False)


def _settings(record: Any, path: tuple[str, ...] = ()) -> Iterator[Setting]:
    for field in dataclasses.fields(record):
        here, value = (*path, field.name), getattr(record, field.name)
        if dataclasses.is_dataclass(value):
            yield from _settings(value, here)
        elif here in ABOUT or "about" in field.metadata:
            yield Setting(here, value, field)


def _with(record: Any, path: tuple[str, ...], value: Any) -> Any:
    inner = _with(getattr(record, path[0]), path[1:], value) if path[1:] else value
    return dataclasses.replace(record, **{path[0]: inner})


class SettingActions(Actions):
    """The commands that change a preset's settings."""

    def handlers(self) -> Handlers:
        return {
            "settings": self._show,
            "accept": partial(self._toggle, "accept_prompt"),
            "constrain": partial(self._toggle, "constrained"),
        }

    def _toggle(self, name: str) -> None:
        self.session.editor.change(**{name: not getattr(self.state.preset, name)})

    def _show(self, at: int = 0) -> None:
        rarely_needed = ("grammar", "name", "description")
        rows = sorted(_settings(self.state.preset), key=lambda row: row.path[0] in rarely_needed)
        choices = [
            PickerEntry(
                f"{row.path[-1]:<18} {shorten(row.shown, 16)}",
                partial(self._edit, row, index),
                row.about,
                keywords=row.path[-1],
            )
            for index, row in enumerate(rows)
        ]
        self.choose("Settings", choices, start=at)

    def _edit(self, row: Setting, index: int) -> None:
        def put(value: Any) -> None:
            self.session.editor.change(**vars(_with(self.state.preset, row.path, value)))
            self._show(index)

        if isinstance(row.value, bool):
            put(not row.value)
        elif isinstance(row.value, StrEnum):
            self.choose(
                row.path[-1],
                [PickerEntry(one, partial(put, one)) for one in type(row.value)],
                row.about,
            )
        else:
            many = isinstance(row.value, tuple)
            about = f"{row.about}. {LIST_HELP if many else ''}"
            text = "" if many and not row.value else row.text
            self.ask(
                row.path[-1],
                lambda typed: put(_parse(typed, row)),
                text,
                about,
                lines=isinstance(row.value, str),
            )


def _parse(text: str, row: Setting) -> Any:
    try:
        if typing.get_origin(row.field.type) is not tuple:
            return parse_value(text, row.field.type, row.field.metadata)
        if not text.startswith(('["', "[]")):
            return (text,) if text else ()
        return msgspec.json.decode(text, type=tuple[str, ...])
    except ValueError as error:
        raise LabError(row.path[-1], f"{error}.") from error
