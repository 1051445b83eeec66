"""Prompts sent before, one JSON string to a line."""

import contextlib
import json
from collections.abc import Collection
from pathlib import Path

from gbnf_lab.files import exists, replacing
from gbnf_lab.places import data_folder

KEPT = 500


def _path() -> Path:
    return data_folder() / "history.jsonl"


def remember(prompt: str) -> None:
    """Appends, so that running copies never overwrite each other. A failure is not worth a stop."""
    with contextlib.suppress(OSError):
        _path().parent.mkdir(parents=True, exist_ok=True)
        _path().touch(mode=0o600)
        with _path().open("ab", buffering=0) as file:
            file.write(f"\n{json.dumps(prompt)}".encode())


def forget(prompts: Collection[str]) -> None:
    """Takes the prompts of a deleted turn out of the file."""
    if exists(_path()):
        gone = {json.dumps(prompt).encode() for prompt in prompts}
        kept = [line for line in _path().read_bytes().splitlines() if line not in gone]
        with replacing(_path()) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_bytes(b"\n".join(kept))


def recall() -> list[str]:
    """The earlier prompts, newest first and each once."""
    prompts = []
    with contextlib.suppress(OSError):
        for line in reversed(_path().read_bytes().splitlines()[-KEPT:]):
            with contextlib.suppress(ValueError):  # A full disk can cut a line short.
                prompts.append(str(json.loads(line)))
    return list(dict.fromkeys(prompts))
