import json
import os
import subprocess
import sys

import gguf
import pytest

from gbnf_lab.models.catalogue import caches
from gbnf_lab.models.catalogue import discover as discovery
from gbnf_lab.models.catalogue.discover import FoundModel, discover
from gbnf_lab.models.catalogue.header import Header, read_header
from tests import oracle
from tests.models.tiny import save

VARIABLES = "XDG_CACHE_HOME HF_HOME HF_HUB_CACHE HUGGINGFACE_HUB_CACHE LLAMA_CACHE OLLAMA_MODELS"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in VARIABLES.split():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(caches, "OLLAMA_SERVICE", ())
    return tmp_path


def write(path, architecture="llama"):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_token_list(["general.file_type", "llama.context_length"])
    writer.add_context_length(2048)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q5_K_M)
    save(writer)
    return path


def write_ollama(root, name, digest):
    write(root / "blobs" / f"sha256-{digest}")
    layers = [
        {"mediaType": "application/vnd.ollama.image.projector", "digest": "sha256:00"},
        {"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{digest}"},
    ]
    (manifest := root / "manifests" / name).parent.mkdir(parents=True)
    manifest.write_text(json.dumps({"layers": layers}))


def listed(*folders):
    return [(model.source, model.name) for model in discover(folders)]


def test_describes_a_file(home):
    path = write(home / "mine" / "deep" / "tiny.gguf")
    expected = FoundModel("tiny", path, "folder", path.stat().st_size, "Q5_K_M", 2048)
    assert discover([home / "mine"]) == [expected]


def test_looks_in_the_usual_places(home):
    write(discovery.DEFAULT.path)
    repository = home / ".cache/huggingface/hub/models--a--b-GGUF"
    for revision in ("1", "2"):
        (snapshot := repository / "snapshots" / revision).mkdir(parents=True)
        (snapshot / "b-q8_0.gguf").symlink_to(write(repository / "blobs" / "ab"))
    write(caches.llama_cpp() / "old.gguf")
    write(home / ".lmstudio/models/a/b/studio.gguf")
    write_ollama(home / ".ollama/models", "ollama.test/library/gemma/2b", "11")
    write_ollama(home / ".ollama/models", "ollama.test/ada/poet/latest", "22")
    assert listed(home / ".lmstudio") == [
        ("default", discovery.DEFAULT.path.stem),
        ("Hugging Face", "a/b-GGUF:Q8_0"),
        ("llama.cpp", "old"),
        ("LM Studio", "studio"),
        ("Ollama", "ada/poet:latest"),
        ("Ollama", "gemma:2b"),
    ]


def test_follows_each_program_to_where_it_was_moved(home, monkeypatch):
    for variable in ("HF_HOME", "LLAMA_CACHE", "OLLAMA_MODELS"):
        monkeypatch.setenv(variable, str(home / variable))
    write(home / "HF_HOME/hub/models--a--b/snapshots/1/c.gguf")
    write(home / "LLAMA_CACHE/d.gguf")
    write_ollama(home / "OLLAMA_MODELS", "hub.test/a/e/Q4_0", "11")
    write(home / "studio/models/f.gguf")
    write(home / "disk/g.gguf")
    (home / ".lmstudio-home-pointer").write_text(f"{home / 'studio'}\n")
    (home / "studio/settings.json").write_text(json.dumps({"downloadsFolder": str(home / "disk")}))
    assert [name for _, name in listed()] == ["a/b/c", "d", "f", "g", "hub.test/a/e:Q4_0"]


def test_a_split_model_is_one_entry_if_it_is_whole(home):
    parts = [write(home / f"big-F16-0000{number}-of-00002.gguf") for number in (1, 2)]
    write(home / "half-00001-of-00002.gguf")
    size = sum(part.stat().st_size for part in parts)
    assert discover([home]) == [FoundModel("big-F16", parts[0], "folder", size, "F16", 2048)]


def test_leaves_out_whatever_is_not_a_model(home):
    whole = write(home / "good.gguf").read_bytes()
    write(home / "mmproj-good.gguf")
    write(home / "eyes.gguf", "clip")
    for name, content in {"empty": b"", "text": b"hello", "cut": whole[:58]}.items():
        (home / f"{name}.gguf").write_bytes(content)
    for name, target in {"gone.gguf": "nowhere", "self.gguf": "self.gguf", "up": "."}.items():
        (home / name).symlink_to(target)
    os.mkfifo(home / "pipe.gguf")
    (manifests := home / ".ollama/models/manifests").mkdir(parents=True)
    for index, content in enumerate(["{", "[]", '{"layers": null}', '{"layers": [1, {}]}']):
        (manifests / str(index)).write_text(content)
    assert listed(home, home / "missing", home / "good.gguf") == [("folder", "good")]


def test_reads_a_header_with_a_real_vocabulary():
    assert read_header(oracle.vocabulary_path("llama-bpe")) == Header("llama", 1, 8192)


def test_does_not_import_llama_cpp():
    code = "import sys, gbnf_lab.models.catalogue.discover; print('llama_cpp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
