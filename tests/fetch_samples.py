"""Unpacks llama.cpp's vocabularies, sample grammars and chat templates from its vendored source."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DOWNLOAD = Path(__file__).parent.parent / "tools" / "unpack-llama-source"
# Each pattern, and the subfolder that its files go to.
WANTED = {
    "llama.cpp/grammars/*.gbnf": "",
    "llama.cpp/models/ggml-vocab-llama-*.gguf": "",
    "llama.cpp/models/ggml-vocab-gemma-4.gguf": "",
    "llama.cpp/models/ggml-vocab-phi-3.gguf": "",
    "llama.cpp/models/ggml-vocab-qwen2.gguf": "",
    "llama.cpp/models/ggml-vocab-bert-bge.gguf": "",
    "llama.cpp/models/templates/*.jinja": "templates",
}


def fetch(folder):
    if all(any((folder / into).glob(Path(pattern).name)) for pattern, into in WANTED.items()):
        return
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([DOWNLOAD, sys.executable, scratch], check=True)
        for pattern, into in WANTED.items():
            (folder / into).mkdir(parents=True, exist_ok=True)
            for path in Path(scratch, "vendor").glob(pattern):
                shutil.copy(path, folder / into)


if __name__ == "__main__":
    fetch(Path(sys.argv[1]))
