"""The GGUF files that are already on this machine."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gguf import LlamaFileType

from gbnf_lab.models.catalogue import caches
from gbnf_lab.models.catalogue.default import CONVERTIBLE, DEFAULT
from gbnf_lab.models.catalogue.header import read_header
from gbnf_lab.models.catalogue.names import parts_of, quantisation_of, stem_of
from gbnf_lab.text import inert

MAX_FOLDERS = 20_000  # Under one root, nearest first, in case that root is a whole disk.

_OLLAMA_MODEL = "application/vnd.ollama.image.model"
_FILE_TYPES = {kind.value: kind.name.partition("_")[2] for kind in LlamaFileType}


@dataclass(frozen=True)
class FoundModel:
    """A model on this machine."""

    name: str
    path: Path  # Of a split model, its first part.
    source: str
    size: int  # In bytes, all parts together.
    quantisation: str  # Empty if the file does not say.
    context: int | None


def discover(extra_folders: Sequence[Path] = ()) -> list[FoundModel]:
    """The models here, by source and name. A file with several names is listed under the first."""
    sources = {
        "default": [(DEFAULT.path.stem, DEFAULT.path)],
        "gbnf-lab": [(model.path.stem, model.path) for model in CONVERTIBLE],
        "Hugging Face": _gguf_files([caches.hugging_face()]),
        "llama.cpp": _gguf_files([caches.llama_cpp()]),
        "LM Studio": _gguf_files(caches.lm_studio()),
        "Ollama": [found for root in caches.ollama() for found in _ollama_blobs(root)],
        "folder": _gguf_files(extra_folders),
    }
    models: dict[object, FoundModel] = {}
    for source, files in sources.items():
        for name, path in sorted(files, key=lambda file: (file[0].lower(), file[1])):
            with contextlib.suppress(OSError, ValueError):  # A broken link, or a missing part.
                identity = _identity(path)
                if identity not in models and (model := _describe(name, path, source)):
                    models[identity] = model
    return list(models.values())


def _describe(name: str, path: Path, source: str) -> FoundModel | None:
    parts = parts_of(path.name)
    if parts[0] != path.name or "mmproj" in path.name.lower():
        return None
    size = sum(path.with_name(part).stat().st_size for part in parts)
    if not (header := read_header(path)) or header.architecture == "clip":
        return None
    stored = "" if header.file_type is None else _FILE_TYPES.get(header.file_type, "")
    # The name is the finer of the two: a Q4_K_XL file calls itself Q4_K_M.
    quantisation = inert(quantisation_of(path.name)) or stored
    return FoundModel(inert(name), path, source, size, quantisation, header.context)


def _gguf_files(roots: Sequence[Path]) -> list[tuple[str, Path]]:
    files = (file for root in roots for file in _files(root))
    return [(_name_of(file), file) for file in files if file.suffix.lower() == ".gguf"]


def _name_of(path: Path) -> str:
    """A file's name in the list. In a hub cache, it is what `--model` would call it."""
    for folder in path.parents:
        if folder.name == "snapshots" and folder.parent.name.startswith("models--"):
            repository = folder.parent.name.removeprefix("models--").replace("--", "/", 1)
            tag = quantisation_of(path.name)
            return f"{repository}:{tag}" if tag else f"{repository}/{stem_of(path.name)}"
    return stem_of(path.name)


def _ollama_blobs(root: Path) -> Iterator[tuple[str, Path]]:
    for manifest in _files(root / "manifests"):
        # The path is host/owner/model/tag, and Ollama shows neither its own host nor "library".
        *folders, tag = manifest.relative_to(root / "manifests").parts
        if folders and "ollama" in folders[0]:
            folders = folders[2:] if folders[1:2] == ["library"] else folders[1:]
        content = caches.read_json(manifest)
        layers = content.get("layers") if isinstance(content, dict) else None
        for layer in layers if isinstance(layers, list) else ():
            match layer:
                case {"mediaType": kind, "digest": str(digest)} if kind == _OLLAMA_MODEL:
                    yield f"{'/'.join(folders)}:{tag}", root / "blobs" / digest.replace(":", "-")


def _files(root: Path) -> Iterator[Path]:
    """The files below a folder. It follows links, but enters no folder twice and no hidden one."""
    waiting, seen = deque([root]), set[object]()
    while waiting and len(seen) < MAX_FOLDERS:
        folder, entries = waiting.popleft(), []
        with contextlib.suppress(OSError, ValueError):
            if (identity := _identity(folder)) not in seen:
                seen.add(identity)
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        for entry in entries:
            with contextlib.suppress(OSError):  # A link that leads back to itself.
                if not entry.is_dir():
                    yield Path(entry)
                elif not entry.name.startswith("."):
                    waiting.append(Path(entry))


def _identity(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
