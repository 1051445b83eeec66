"""`infer`, from a file to a grammar or a preset."""

from pathlib import Path

from gbnf_lab.storage.presets import load_preset

SAMPLES = "GO 12\r\nGO 7\r\n\r\nGO 340\r\n"


def test_the_grammar_goes_to_stdout(lab, file):
    grammar = file("go.gbnf", lab("infer", file("go.txt", SAMPLES)).out)
    assert [lab("match", grammar, "--text", text).status for text in ("GO 5", "GO")] == [0, 1]


def test_a_preset_gets_the_samples_as_examples_and_is_not_written_over(lab, file):
    arguments = "infer", file("go.txt", SAMPLES), "-o", "go.yaml"
    assert lab(*arguments).status == 0
    assert [one.text for one in load_preset(Path("go.yaml")).examples] == [
        "GO 12",
        "GO 7",
        "GO 340",
    ]
    assert lab(*arguments).status == 2


def test_gbnf_is_not_written_under_another_dialects_name(lab, file):
    assert lab("infer", file("go.txt", SAMPLES), "-o", "go.json").status == 2
    assert not Path("go.json").exists()
