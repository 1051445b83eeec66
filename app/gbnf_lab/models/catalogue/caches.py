"""Where other programs keep their models."""

import contextlib
import json
import os
from pathlib import Path

from platformdirs import user_cache_path

from gbnf_lab.errors import LabError
from gbnf_lab.files import MEGABYTE, read_text, user_path

# Where Ollama keeps them when it runs as a Linux service.
OLLAMA_SERVICE = (Path("/usr/share/ollama/.ollama/models"), Path("/var/lib/ollama"))


def hugging_face() -> Path:
    caches = _variable("XDG_CACHE_HOME") or _home() / ".cache"
    home = _variable("HF_HOME") or caches / "huggingface"
    return _variable("HF_HUB_CACHE") or _variable("HUGGINGFACE_HUB_CACHE") or home / "hub"


def downloads() -> Path:
    """Where llama.cpp's -hf puts a model, so that both programs use one copy."""
    return _variable("LLAMA_CACHE") or hugging_face()


def llama_cpp() -> Path:
    """The folder that older llama.cpp builds download to."""
    return _variable("LLAMA_CACHE") or user_cache_path("llama.cpp", appauthor=False, opinion=False)


def lm_studio() -> list[Path]:
    homes = [_home() / ".lmstudio", _home() / ".cache" / "lm-studio"]
    with contextlib.suppress(LabError):
        if moved := read_text(_home() / ".lmstudio-home-pointer", MEGABYTE).strip().strip('"'):
            homes.insert(0, Path(moved))
    folders = [home / "models" for home in homes]
    for home in homes:
        match read_json(home / "settings.json"):
            case {"downloadsFolder": str(chosen)} if chosen:
                folders.append(Path(chosen))
    return folders


def ollama() -> list[Path]:
    chosen = _variable("OLLAMA_MODELS")
    return [chosen] if chosen else [_home() / ".ollama" / "models", *OLLAMA_SERVICE]


def read_json(path: Path) -> object:
    """The file's JSON, or None if it is missing or damaged."""
    try:
        return json.loads(read_text(path, MEGABYTE)) if path.is_file() else None
    except LabError, OSError, ValueError, RecursionError:
        return None


def _home() -> Path:
    return _expand("~")


def _variable(name: str) -> Path | None:
    return _expand(value) if (value := os.environ.get(name)) else None


def _expand(text: str) -> Path:
    return user_path(os.path.expandvars(text))
