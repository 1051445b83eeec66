"""Downloads from huggingface.co."""

import contextlib
import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from tqdm import tqdm

from gbnf_lab.errors import LabError
from gbnf_lab.models.catalogue import caches
from gbnf_lab.models.catalogue.names import (
    choose_file,
    model_files,
    parts_of,
    quantisation_of,
    stem_of,
)
from gbnf_lab.models.protocol import Progress
from gbnf_lab.text import inert, quote, shorten

LISTING_SECONDS = 10

# Its warnings would tear the TUI's screen.
logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


def fetch_gguf(spec: str, progress: Progress) -> Path:
    """The model that `owner/repo[:quant]` names; of a split one, its first part."""
    repository, _, quantisation = spec.partition(":")
    progress(f"Looking up {inert(repository)}", None)
    try:
        with explained(repository):
            info = huggingface_hub.model_info(repository, timeout=LISTING_SECONDS)
    except LabError:
        if cached := _cached(repository, quantisation):
            return cached
        raise
    names = sorted(file.rfilename for file in info.siblings or ())
    if not (chosen := choose_file(names, quantisation)):
        raise _no_such_file(repository, quantisation, names)
    paths = [download(repository, part, progress, caches.downloads()) for part in parts_of(chosen)]
    return paths[0]


def download(repository: str, name: str, progress: Progress, cache: Path) -> Path:
    """Fetches one file into a hub-style cache, where it only appears once it is whole."""
    label, furthest = f"Downloading {inert(name)}", 0.0

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            # A download can have two bars, for bytes received and for bytes written.
            nonlocal furthest
            furthest = max(furthest, min(self.n / self.total, 1.0) if self.total else 0.0)
            progress(label, furthest if self.total else None)

    progress(label, None)
    with explained(repository):
        return Path(
            huggingface_hub.hf_hub_download(repository, name, cache_dir=cache, tqdm_class=Bar)
        )


@contextlib.contextmanager
def explained(repository: str) -> Iterator[None]:
    try:
        yield
    except LabError:
        raise
    except Exception as error:  # The hub's client has no common base for its HTTP and disk errors.
        raise _failure(repository, _cause(error)) from error


def _cause(error: Exception) -> str:
    if isinstance(error, GatedRepoError):
        return "It is gated. Accept its terms on huggingface.co, and put your token in HF_TOKEN."
    if isinstance(error, RepositoryNotFoundError):
        return (
            "There is no such file here, and no such repository on huggingface.co. "
            "If it is private, put your token in HF_TOKEN."
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    words = inert(shorten(" ".join(str(error).split()), 300)) or type(error).__name__
    return f"{words}\nWithout a connection, pass a GGUF file to --model."


def _no_such_file(repository: str, quantisation: str, names: list[str]) -> LabError:
    tags = dict.fromkeys(quantisation_of(name) or stem_of(name) for name in model_files(names))
    if not tags:
        return _failure(repository, "It holds no GGUF model. Look for a name that ends in -GGUF.")
    offered = inert(", ".join(tags))
    return _failure(repository, f"It has no {quote(quantisation)} file. It has: {offered}.")


def _failure(repository: str, message: str) -> LabError:
    return LabError(f"Cannot download {inert(repository)}", message)


def _cached(repository: str, quantisation: str) -> Path | None:
    """The chosen model if it is cached whole, from the newest snapshot that has it."""
    snapshots = caches.downloads() / f"models--{repository.replace('/', '--')}" / "snapshots"
    whole: dict[str, Path] = {}
    with contextlib.suppress(OSError):
        for snapshot in sorted(snapshots.iterdir(), key=lambda path: path.stat().st_mtime):
            for path in snapshot.rglob("*.gguf"):
                if all(path.with_name(part).is_file() for part in parts_of(path.name)):
                    whole[path.relative_to(snapshot).as_posix()] = path
    chosen = choose_file(sorted(whole), quantisation)
    return whole[chosen] if chosen else None
