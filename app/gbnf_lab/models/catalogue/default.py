"""The default model, fetched and converted once into the user's cache."""

import shutil
from pathlib import Path

from gbnf_lab.errors import LabError
from gbnf_lab.files import replacing
from gbnf_lab.models.protocol import Progress
from gbnf_lab.places import cache_folder

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


def default_path() -> Path:
    return cache_folder() / "models" / "SmolLM2-135M-Instruct-Q8_0.gguf"


def ensure_default(progress: Progress) -> Path:
    if (path := default_path()).exists():
        return path
    from filelock import FileLock

    from gbnf_lab.models.catalogue.hub import download
    from gbnf_lab.models.catalogue.smollm import write_gguf

    # Kept until the conversion has worked, so that a second try need not download again.
    work = cache_folder() / "download"
    progress("Preparing the default model", None)
    try:
        work.mkdir(parents=True, exist_ok=True)
        with FileLock(work.with_suffix(".lock")):
            if not path.exists():
                files = [download(REPOSITORY, name, progress, work) for name in FILES]
                for leftover in path.parent.glob(".*.part"):
                    leftover.unlink()
                with replacing(path) as scratch:
                    write_gguf(files[0].parent, scratch, progress)
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise LabError(f"Cannot write to {cache_folder()}", f"{error.strerror}.") from error
    return path
