"""The dataclasses that are saved keep every field that a release has written."""

import json
import shutil
from pathlib import Path

import pytest

from gbnf_lab.storage import history
from gbnf_lab.storage.conversations import load_conversation, save_conversation
from gbnf_lab.storage.drafts import orphans
from gbnf_lab.storage.settings import load_settings

# Files as a release wrote them. They are never regenerated: a new format adds new ones.
FORMATS = Path(__file__).parent / "formats"


def lost(old, new, place=""):
    """The places at which `new` lacks a value of `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [one for key in old for one in lost(old[key], new.get(key, ...), f"{place}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = enumerate(zip(old, new, strict=True))
        return [one for at, pair in pairs for one in lost(*pair, f"{place}/{at}")]
    return [] if old == new else [place]


@pytest.mark.parametrize("file", sorted(FORMATS.glob("*.chat.json")), ids=lambda file: file.name)
def test_every_saved_value_survives_opening_and_saving(file, tmp_path):
    save_conversation(load_conversation(file), copy := tmp_path / "copy.chat.json")
    assert lost(json.loads(file.read_bytes()), json.loads(copy.read_bytes())) == []


def test_settings_drafts_and_history_of_format_1_open(tmp_path):
    shutil.copytree(FORMATS / "home-1", tmp_path / "home")
    settings = load_settings()
    assert (settings.model.threads, settings.theme, settings.keys["run"]) == (8, "light", "ctrl+e")
    assert history.recall() == ["🐢", "First\nprompt"]
    [work] = [draft.load() for draft in orphans()]
    assert (work.preset.path.name, work.preset.prefill) == ("my preset.yaml", "[")
    assert work.turns[0].branch.text == "no"
