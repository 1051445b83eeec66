"""Conversations as versioned JSON: the editors' state, and every turn with all its branches."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote_from_bytes, unquote_to_bytes

import msgspec

from gbnf_lab.errors import LabError
from gbnf_lab.files import MEGABYTE, read_text, replacing
from gbnf_lab.generation.trace import Trace, divergence
from gbnf_lab.storage.presets import Preset
from gbnf_lab.text import inert

FORMAT = "gbnf-lab conversation"
VERSION = 1
SUFFIX = ".chat.json"
MAX_BYTES = 512 * MEGABYTE


@dataclass(frozen=True)
class Conversation:
    """A preset with the turns that were run on it."""

    preset: Preset
    turns: tuple[Trace, ...] = ()
    path: Path | None = field(default=None, compare=False)  # Where it was read from.


class _Header(msgspec.Struct):
    """The part of a saved conversation that says how to read the rest."""

    format: str
    version: int


class _Turn(msgspec.Struct):
    """One turn as it is saved, with no step stored twice."""

    trace: Trace
    shared: list[int]  # For each branch, how many of its parent's steps come before its own.


class _Document(_Header):
    """A whole conversation as it is saved."""

    preset: Preset
    turns: list[_Turn]


def is_conversation(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIX)


def save_conversation(conversation: Conversation, path: Path, *, with_paths: bool = False) -> None:
    """Writes it. A file to share gets no paths, which would also aim its next save."""
    preset = conversation.preset
    if not with_paths:
        preset = _without_paths(replace(preset, cases=preset.all_cases()))
    document = _Document(FORMAT, VERSION, preset, [_pack(turn) for turn in conversation.turns])
    data = msgspec.json.encode(document, enc_hook=_write_path)
    if len(data) > MAX_BYTES:
        raise LabError(f"Cannot write {path}", f"It would be over {MAX_BYTES:,} bytes.")
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def load_conversation(path: Path, *, with_paths: bool = False) -> Conversation:
    text, title = read_text(path, MAX_BYTES), f"Cannot open {path}"
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise LabError(title, "It is not a saved conversation.")
        if header.version > VERSION:
            raise LabError(title, f"It has format {header.version}, from a newer gbnf-lab.")
        document = msgspec.json.decode(text, type=_Document, dec_hook=_read_path)
        turns = tuple(map(_unpack, document.turns))
    except (ValueError, IndexError, TypeError, RecursionError) as error:
        raise LabError(
            title, f"It is damaged, or not a conversation: {inert(str(error))}."
        ) from error
    preset = document.preset
    return Conversation(
        preset if with_paths else _without_paths(preset),
        turns,
        path.resolve(),
    )


def _without_paths(preset: Preset) -> Preset:
    paths: dict[str, Any] = {
        k: None for k, value in vars(preset).items() if isinstance(value, Path)
    }
    return replace(preset, **paths)


def _write_path(path: Path) -> str:
    """Percent-encoded, since a file name need not be valid text."""
    return quote_from_bytes(os.fsencode(path.absolute()))


def _read_path(_: type, text: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(text)))


def _pack(trace: Trace) -> _Turn:
    branches, shared = [], []
    for branch in trace.branches:
        before = () if branch.parent is None else trace.branches[branch.parent].steps
        count = divergence(before, branch.steps)
        shared.append(count if before[:count] == branch.steps[:count] else 0)
        branches.append(replace(branch, steps=branch.steps[shared[-1] :]))
    return _Turn(replace(trace, branches=tuple(branches)), shared)


def _unpack(turn: _Turn) -> Trace:
    branches = list(turn.trace.branches)
    for index, (branch, count) in enumerate(zip(turn.trace.branches, turn.shared, strict=True)):
        if branch.parent is not None and not 0 <= branch.parent < index:
            raise ValueError("a branch comes before its parent")
        before = () if branch.parent is None else branches[branch.parent].steps[:count]
        branches[index] = replace(branch, steps=before + branch.steps)
    if not 0 <= turn.trace.current < len(branches):
        raise ValueError("a turn has no current branch")
    return replace(turn.trace, branches=tuple(branches))
