"""Unsaved work, kept on disk so that it survives a crash.

Each running copy holds a lock on its own draft. The system drops the lock when the process dies,
however it dies, and only then is the draft offered to another.
"""

import contextlib
import functools
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

lazy from filelock import FileLock

from gbnf_lab.errors import LabError
from gbnf_lab.generation.trace import Trace
from gbnf_lab.places import data_folder
from gbnf_lab.storage.conversations import Conversation, load_conversation, save_conversation
from gbnf_lab.storage.presets import Preset


class Draft:
    """One copy's unsaved work. Editors and turns have a file each, so a key rewrites no trace."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or data_folder() / "drafts" / uuid.uuid4().hex
        self._preset: Preset | None = None
        self._turns: tuple[Trace, ...] = ()

    @property
    def saved_at(self) -> datetime:
        return datetime.fromtimestamp(self._folder.stat().st_mtime)

    def save(self, conversation: Conversation) -> None:
        if not self.claim():
            raise LabError(f"Cannot write to {self._folder}", "The disk may be full or read-only.")
        if conversation.preset != self._preset:
            editors = replace(conversation, turns=())
            save_conversation(editors, self._folder / "editors.json", with_paths=True)
            self._preset = conversation.preset
        for index, turn in enumerate(conversation.turns):
            if index >= len(self._turns) or turn is not self._turns[index]:
                save_conversation(Conversation(Preset(), (turn,)), self._turn_file(index))
        for index in range(len(conversation.turns), len(self._turns)):
            self._turn_file(index).unlink(missing_ok=True)
        self._turns = conversation.turns

    def load(self) -> Conversation:
        preset = load_conversation(self._folder / "editors.json", with_paths=True).preset
        files = sorted(self._folder.glob("turn-*.json"))
        self._turns = tuple(load_conversation(file).turns[0] for file in files)
        return Conversation(preset, self._turns)

    def claim(self) -> bool:
        """Takes the draft's lock, and tells whether it could: another copy may hold it."""
        with contextlib.suppress(OSError):
            if not self._lock.is_locked:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._lock.acquire()
        return self._lock.is_locked

    def release(self) -> None:
        """Leaves the draft for the next start."""
        self._lock.release()

    def discard(self) -> None:
        self.release()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._preset, self._turns = None, ()

    @functools.cached_property
    def _lock(self) -> FileLock:
        return FileLock(self._folder / "lock", timeout=0, thread_local=False)

    def _turn_file(self, index: int) -> Path:
        return self._folder / f"turn-{index:06}.json"


def orphans() -> Iterator[Draft]:
    """Drafts that no running copy holds, newest first. Each comes claimed."""
    stamps = {}
    for file in (data_folder() / "drafts").glob("*/editors.json"):
        with contextlib.suppress(OSError):
            stamps[file.parent] = file.parent.stat().st_mtime
    for folder in sorted(stamps, key=lambda folder: -stamps[folder]):
        if (draft := Draft(folder)).claim():
            yield draft
