"""Where the program keeps and finds its files."""

import os
from pathlib import Path

from platformdirs import PlatformDirs

_PACKAGE = Path(__file__).parent
# The folder that holds `presets` and `grammars`: a wheel's copy, or else the checkout.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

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
