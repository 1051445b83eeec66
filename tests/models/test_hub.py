import functools
import json

import gguf
import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants, file_download, hf_api

from gbnf_lab.errors import LabError
from gbnf_lab.models.catalogue import default
from gbnf_lab.models.catalogue import hub as downloads
from gbnf_lab.models.catalogue.header import read_header
from gbnf_lab.models.catalogue.hub import fetch_gguf
from tests.models.mock_hub import MockHub

PARTS = [f"F16/m-F16-0000{number}-of-00002.gguf" for number in (1, 2)]
FILES = ["README.md", "m-Q4_K_M.gguf", "m-Q8_0.gguf", "mmproj-Q5_0.gguf", *PARTS]


def quietly(*_):
    pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    server = MockHub()
    server.repositories["a/m"] = {name: name.encode() * 500 for name in FILES}
    monkeypatch.setenv("LLAMA_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(default, "cache_folder", lambda: tmp_path / "cache")
    # The client reads its environment once, on import.
    monkeypatch.setattr(hf_api.api, "endpoint", server.url)
    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_OFFLINE": False,
        "HF_HUB_ETAG_TIMEOUT": constants.DEFAULT_ETAG_TIMEOUT,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "DOWNLOAD_CHUNK_SIZE": 1000,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(file_download.time, "sleep", quietly)  # Between retries.
    # Every chunk is reported, however soon it follows the last.
    eager = functools.partialmethod(downloads.tqdm.__init__, mininterval=0, miniters=1)
    monkeypatch.setattr(downloads, "tqdm", type("Eager", (downloads.tqdm,), {"__init__": eager}))
    yield server
    server.stop()


@pytest.fixture
def default_model(hub):
    """The default model's files, with one small layer."""
    config = {
        **dict.fromkeys(("num_hidden_layers", "num_attention_heads", "num_key_value_heads"), 1),
        **dict.fromkeys(("hidden_size", "intermediate_size", "max_position_embeddings"), 32),
        **dict.fromkeys(("rms_norm_eps", "rope_theta"), 0.5),
    }
    tokenizer = {"model": {"vocab": {"a": 0, "aa": 1}, "merges": ["a a"]}, "added_tokens": []}
    names = [f"model.layers.0.self_attn.{letter}_proj.weight" for letter in "qkvo"]
    files = {
        "config.json": json.dumps(config).encode(),
        "tokenizer_config.json": b"{}",
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors": safetensors.numpy.save(
            {name: np.ones((32, 32), np.float32) for name in names}
        ),
    }
    hub.repositories |= {model.repository: files for model in default.CONVERTIBLE}


def advances(reports, label):
    fractions = [done for said, done in reports if label in said and done is not None]
    return fractions == sorted(fractions) and len({f for f in fractions if 0 < f < 1}) > 2


def test_downloads_once_with_progress(hub, capfd):
    reports = []
    path = fetch_gguf("a/m", lambda *report: reports.append(report))
    assert path.read_bytes() == hub.repositories["a/m"]["m-Q4_K_M.gguf"]
    assert advances(reports, "m-Q4_K_M.gguf")
    assert reports[-1][1] == 1
    assert fetch_gguf("a/m:q4_k_m", quietly) == path
    assert hub.sent == ["m-Q4_K_M.gguf"]
    assert capfd.readouterr() == ("", "")


def test_a_split_model_comes_whole(hub):
    path = fetch_gguf("a/m:F16", quietly)
    assert path.match(PARTS[0])
    assert sorted(f"F16/{part.name}" for part in path.parent.iterdir()) == hub.sent == PARTS


def test_works_offline_with_what_is_here_whole(hub):
    path = fetch_gguf("a/m:Q8_0", quietly)
    hub.cut_short.add(PARTS[1])
    with pytest.raises(LabError, match="Cannot download a/m"):
        fetch_gguf("a/m:F16", quietly)
    hub.stop()
    assert fetch_gguf("a/m:Q8_0", quietly) == fetch_gguf("a/m", quietly) == path
    with pytest.raises(LabError, match="Without a connection"):
        fetch_gguf("a/m:F16", quietly)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("a/gone", "no such repository"),
        ("a/gated", "It is gated"),
        ("a/plain", "no GGUF model"),
        ("a/m:Q5_0", 'no "Q5_0" file. It has: F16, Q4_K_M, Q8_0.'),
    ],
)
def test_errors_name_the_cause(hub, spec, message):
    hub.repositories |= {"a/gated": {"g.gguf": b"g"}, "a/plain": {"model.safetensors": b"p"}}
    hub.gated.add("a/gated")
    with pytest.raises(LabError, match=message):
        fetch_gguf(spec, quietly)


def test_the_default_model_is_made_with_progress(default_model, tmp_path):
    reports = []
    path = default.ensure_converted(default.DEFAULT, lambda *report: reports.append(report))
    assert read_header(path).context == 32
    assert advances(reports, "model.safetensors")
    assert advances(reports, "Converting")
    assert not any((tmp_path / "cache" / "download").iterdir())


@pytest.mark.parametrize(
    "name", ["SmolLM2-360M", "smollm2-360m-instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"]
)
def test_a_larger_sibling_is_made_in_the_same_way(default_model, name):
    path = default.ensure_converted(default.convertible(name), quietly)
    assert path.name == "SmolLM2-360M-Instruct-Q8_0.gguf"
    assert gguf.GGUFReader(path).fields["general.name"].contents() == "SmolLM2-360M"


def test_other_names_and_files_are_not_taken_for_a_sibling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "SmolLM2-1.7B").touch()
    assert not default.convertible("SmolLM2-1.7B")
    assert not default.convertible("HuggingFaceTB/SmolLM2-360M")


@pytest.mark.parametrize("during", ["model.safetensors", "Converting"])
def test_ctrl_c_leaves_nothing_half_made(default_model, hub, tmp_path, during):
    interrupts = [KeyboardInterrupt]

    def interrupt(label, done):
        if during in label and done and interrupts:
            raise interrupts.pop()

    with pytest.raises(KeyboardInterrupt):
        default.ensure_converted(default.DEFAULT, interrupt)
    suffixes = {path.suffix for path in (tmp_path / "cache").rglob("*")}
    assert not suffixes & {".gguf", ".part", ".incomplete"}
    assert read_header(default.ensure_converted(default.DEFAULT, quietly))
    assert hub.sent.count("model.safetensors") == (1 if during == "Converting" else 2)


def test_a_dropped_connection_and_a_killed_conversion_are_made_good(default_model, hub):
    hub.cut_short.add("model.safetensors")
    with pytest.raises(LabError, match="Cannot download"):
        default.ensure_converted(default.DEFAULT, quietly)
    assert not default.DEFAULT.path.exists()
    hub.cut_short.clear()
    default.DEFAULT.path.parent.mkdir(exist_ok=True)
    default.DEFAULT.path.with_name(".killed.part").write_bytes(b"GGUF")
    path = default.ensure_converted(default.DEFAULT, quietly)
    assert list(path.parent.iterdir()) == [path]
