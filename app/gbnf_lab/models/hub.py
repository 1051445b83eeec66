"""Downloads from huggingface.co."""

import contextlib
import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from tqdm import tqdm

from gbnf_lab.errors import LabError
from gbnf_lab.models.protocol import Progress
from gbnf_lab.text import inert

logging.getLogger("huggingface_hub").setLevel(
    logging.ERROR
)  # Its warnings would tear the TUI's screen.


@contextlib.contextmanager
def explained(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client has no common base for its HTTP and disk errors.
        if isinstance(error, LabError):
            raise
        cause = inert(str(error)).strip().splitlines() or [type(error).__name__]
        raise LabError(
            f"Cannot download {repository}",
            f"{' '.join(cause[:3])}\nWithout a connection, pass a GGUF file to --model.",
        ) from error


def download(repository: str, name: str, progress: Progress, cache: Path | None = None) -> Path:
    """Into a hub-style cache, where a file only appears once it is whole."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            progress(f"Downloading {name}", self.n / self.total if self.total else None)

    progress(f"Downloading {name}", None)
    with explained(repository):
        return Path(
            huggingface_hub.hf_hub_download(repository, name, cache_dir=cache, tqdm_class=Bar)
        )
