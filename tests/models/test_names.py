import pytest

from gbnf_lab.models.catalogue.names import choose_file, is_hub_name


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "name", ["a/b", "Qwen/Qwen2.5-0.5B-Instruct-GGUF", "a/b-v0.1", "a/b:q4_k_m", "a/b.gguf:F16"]
)
def test_hub_names(name):
    assert is_hub_name(name)


@pytest.mark.parametrize(
    "name",
    [
        *["", "b", "./b", "../b", "~/b", "/a/b", "a/b/c", "C:/b", "a/b:", "a b/c", "a/b\n"],
        *["a/b.gguf", "a/b.GGUF", "a/b.ggfu", "a/b.guf", "a/b.Q4_0.gguff", "a/b.safetensors"],
    ],
)
def test_paths_and_mistyped_paths(name):
    assert not is_hub_name(name)


def test_what_is_in_a_local_folder_is_a_path(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "odd:name").touch()
    assert not is_hub_name("models/odd:name")
    assert not is_hub_name("models/missing")
    assert is_hub_name("models/missing:Q8_0")


@pytest.mark.parametrize(
    ("names", "tag", "chosen"),
    [
        (["m-F16.gguf", "m-Q8_0.gguf", "m-q4_k_m.gguf"], "", "m-q4_k_m.gguf"),
        (["m-F16.gguf", "m.Q8_0.gguf"], "", "m.Q8_0.gguf"),
        (["README.md", "imatrix.gguf", "mmproj-Q8_0.gguf", "z.gguf"], "", "z.gguf"),
        (["m-BF16.gguf", "m-F16.gguf"], "f16", "m-F16.gguf"),
        (["m-Q4_K_M.gguf"], "Q4_K", None),
        (["F16-00002-of-00002.gguf", "F16-00001-of-00002.gguf"], "F16", "F16-00001-of-00002.gguf"),
    ],
)
def test_chooses_as_llama_cpp_does(names, tag, chosen):
    assert choose_file(names, tag) == chosen
