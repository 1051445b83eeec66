"""The default model and its larger siblings, each fetched and converted once into the cache."""

import shutil
from dataclasses import dataclass
from pathlib import Path

lazy from filelock import FileLock

from gbnf_lab.errors import LabError
from gbnf_lab.files import replacing
from gbnf_lab.models.protocol import Progress
from gbnf_lab.places import cache_folder
lazy from gbnf_lab.models.catalogue.hub import download
lazy from gbnf_lab.models.catalogue.smollm import write_gguf

FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True)
class ConvertibleModel:
    """A model that is published as safetensors, and that gbnf-lab turns into a Q8_0 GGUF."""

    name: str  # What `--model` takes, and what the loaded model calls itself.
    download_size: int  # In bytes, roughly.
    size: int  # Of the GGUF file.

    @property
    def repository(self) -> str:
        return f"HuggingFaceTB/{self.name}-Instruct"

    @property
    def path(self) -> Path:
        return cache_folder() / "models" / f"{self.name}-Instruct-Q8_0.gguf"


DEFAULT = ConvertibleModel("SmolLM2-135M", 271_000_000, 145_000_000)
CONVERTIBLE = (
    DEFAULT,
    ConvertibleModel("SmolLM2-360M", 726_000_000, 386_000_000),
    ConvertibleModel("SmolLM2-1.7B", 3_425_000_000, 1_820_000_000),
)


def convertible(name: str | None) -> ConvertibleModel | None:
    """The one that a `--model` value names. No value names the default; a file here goes first."""
    if name is None:
        return DEFAULT
    for model in CONVERTIBLE:
        names = model.name, f"{model.name}-Instruct", model.path.stem, model.repository
        if name.lower() in map(str.lower, names) and not Path(name).is_file():
            return model
    return None


def ensure_converted(model: ConvertibleModel, progress: Progress) -> Path:
    if (path := model.path).exists():
        return path
    # Kept until the conversion has worked, so that a second try need not download again.
    work = cache_folder() / "download" / model.name
    progress(f"Preparing {model.name}", None)
    try:
        work.mkdir(parents=True, exist_ok=True)
        # One lock for all models, so that a half-written file can only be a dead process's.
        with FileLock(cache_folder() / "download.lock"):
            if not path.exists():
                files = [download(model.repository, name, progress, work) for name in FILES]
                for leftover in path.parent.glob(".*.part"):
                    leftover.unlink()
                with replacing(path) as scratch:
                    write_gguf(model.name, files[0].parent, scratch, progress)
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise LabError(f"Cannot write to {cache_folder()}", f"{error.strerror}.") from error
    return path
