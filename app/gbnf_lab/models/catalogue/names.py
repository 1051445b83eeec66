"""What the name of a model, or of a GGUF file, says about it."""

import os
import re
from collections.abc import Iterable

from gbnf_lab.text import nearest

_HUB_NAME = re.compile(r"(\w[\w.-]*)/(\w[\w.-]*)(:[\w.-]+)?", re.ASCII)
_MODEL_EXTENSIONS = ("gguf", "ggml", "bin", "safetensors")
_PART = re.compile(r"(.+)-(\d{5})-of-(\d{5})\.gguf", re.IGNORECASE)
_QUANTISATION = re.compile(
    r"(?:^|[-./])((?:[IT]?Q\d|B?F(?:16|32)|MXFP4|NVFP4)\w*)(?=[.-])", re.IGNORECASE
)
# The files beside a model that llama.cpp's -hf never takes for the model itself.
_COMPANIONS = ("mmproj", "imatrix", "mtp-", "dflash-", "eagle3-", "dspark-")
DEFAULT_QUANTISATIONS = ("Q4_K_M", "Q8_0")


def is_hub_name(name: str) -> bool:
    """Whether it is `owner/repo[:quant]`, and not a path, even a mistyped one."""
    if not (found := _HUB_NAME.fullmatch(name)) or os.path.lexists(name):
        return False
    owner, repository, quantisation = found.groups()
    if quantisation:
        return True
    stem, _, extension = repository.rpartition(".")
    is_file = stem and len(extension) < 12 and "-" not in extension
    if is_file and nearest(extension, _MODEL_EXTENSIONS):
        return False
    return not os.path.lexists(owner)


def parts_of(name: str) -> list[str]:
    """The names of all the parts of a split model, in order. Any other file is its only part."""
    if not (found := _PART.fullmatch(name)) or not int(found[3]):
        return [name]
    rest = name[found.end(2) :]
    return [f"{found[1]}-{number:05}{rest}" for number in range(1, int(found[3]) + 1)]


def stem_of(name: str) -> str:
    """The name without its extension and part number."""
    return found[1] if (found := _PART.fullmatch(name)) else name.rpartition(".")[0]


def quantisation_of(name: str) -> str:
    tags = _QUANTISATION.findall(name)
    return tags[-1].upper() if tags else ""


def model_files(names: Iterable[str]) -> list[str]:
    """Those of a repository's files that can be loaded as a model."""
    return [
        name
        for name in names
        if name.endswith(".gguf")
        and not any(word in name.rpartition("/")[2] for word in _COMPANIONS)
        and parts_of(name)[0] == name
    ]


def choose_file(names: Iterable[str], quantisation: str) -> str | None:
    """The file that llama.cpp's -hf takes."""
    models = model_files(names)
    for tag in [quantisation] if quantisation else DEFAULT_QUANTISATIONS:
        whole_word = re.compile(rf"(?:^|[-./]){re.escape(tag)}[.-]", re.IGNORECASE)
        if chosen := next(filter(whole_word.search, models), None):
            return chosen
    return models[0] if models and not quantisation else None
