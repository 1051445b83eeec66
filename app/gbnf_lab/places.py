"""Where the program keeps and finds its files."""

import os
from pathlib import Path

from platformdirs import PlatformDirs

# In a checkout this folder holds links to the top-level folders; a wheel holds copies.
BUNDLED = Path(__file__).parent / "bundled"

_DIRS = PlatformDirs("gbnf-lab", appauthor=False)


def cache_folder() -> Path:
    """Downloads, which can be fetched again."""
    return _DIRS.user_cache_path


def config_folder() -> Path:
    """Settings and the user's presets."""
    return Path(os.environ.get("GBNF_LAB_HOME") or _DIRS.user_config_path)


def data_folder() -> Path:
    """Conversations, prompt history and unsaved work."""
    return Path(os.environ.get("GBNF_LAB_HOME") or _DIRS.user_data_path)
