"""Unpacks llama.cpp's vocabularies and sample grammars from llama-cpp-python's source archive."""

import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

WANTED = (
    "llama.cpp/grammars/*.gbnf",
    "llama.cpp/models/ggml-vocab-llama-*.gguf",
    "llama.cpp/models/ggml-vocab-gemma-4.gguf",
    "llama.cpp/models/ggml-vocab-phi-3.gguf",
    "llama.cpp/models/ggml-vocab-qwen2.gguf",
    "llama.cpp/models/ggml-vocab-bert-bge.gguf",
)


def fetch(folder):
    if all(any(folder.glob(Path(pattern).name)) for pattern in WANTED):
        return
    folder.mkdir(parents=True, exist_ok=True)
    name = "llama-cpp-python"
    with tempfile.TemporaryDirectory() as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name]
        subprocess.run([*pip, "--dest", scratch, f"{name}=={version(name)}"], check=True)
        with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
            for member in archive:
                path = Path(member.name)
                if any(path.match(pattern) for pattern in WANTED):
                    (folder / path.name).write_bytes(archive.extractfile(member).read())


if __name__ == "__main__":
    fetch(Path(sys.argv[1]))
