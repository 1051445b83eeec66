"""The commands that generate, on the real model."""

from pathlib import Path

import pytest

MOODS = 'root ::= "happy" | "sad" | "angry"\n'
CHARLIE = "--raw", "--prompt", "Charlie slammed the door. Charlie is "


def test_run_streams_only_the_reply_to_stdout(lab):
    result = lab("run", "broken/leading-space")
    assert (result.status, result.out) == (0, "Paris\n")
    assert all(part in result.err for part in ("complete", "leading-space", "fix: Allow"))


def test_run_as_json_keeps_its_contract(lab, file):
    result = lab("run", "--grammar", file("a.gbnf", MOODS), *CHARLIE, "--prefill", "ha", "--json")
    report = result.json
    assert (result.status, report["text"], report["complete"]) == (0, "happy", True)
    assert (report["stop_reason"], report["tokens_per_second"] > 0) == ("end-token", True)
    step = report["steps"][0]
    assert {"token", "text", "rejected_mass"} <= set(step)
    for candidate in step["candidates"]:
        assert {"token", "text", "probability"} <= set(candidate)
        assert candidate["allowed"] == (candidate["reason"] is None)


def test_a_rejected_prompt_is_status_1(lab, file):
    result = lab("run", "--grammar", file("a.gbnf", MOODS), *CHARLIE, "--accept-prompt", "--json")
    assert (result.status, result.json["findings"][0]["code"]) == (1, "prompt-rejected")


def test_a_stop_string_is_never_printed(lab):
    result = lab("run", "broken/truncated")
    assert (result.status, result.out) == (1, " Paris\n")


def test_a_run_that_cannot_start_still_prints_json(lab, file, model_path):
    with model_path.open("rb") as whole:
        file("cut.gguf", whole.read(5_000_000))
    for arguments, status, message in (
        (["--grammar", file("a.gbnf", "root ::= x")], 1, "x"),
        (["--model", "missing.gguf"], 2, "missing.gguf"),
        (["--model", "cut.gguf"], 2, "cut.gguf"),
        (["--model", file("text.gguf", "Not a model.")], 2, "text.gguf"),
        (["--context", 256, "--prompt", "word " * 300], 2, "context holds 256"),
    ):
        result = lab("run", "sentiment", *arguments, "--json")
        assert (result.status, result.json["stop_reason"]) == (status, "not-started")
        assert message in result.json["findings"][0]["message"]


def test_odds(lab):
    answers = lab("odds", "sentiment", "--temperature", 1, "--json").json["answers"]
    assert answers[0]["text"] == " positive"
    assert sum(answer["model"] for answer in answers) == pytest.approx(1)


def test_generating_over_seeds_reports_the_rate_and_the_answers(lab):
    result = lab("test", "sentiment", "broken/truncated", "--generate", 3, "--json")
    good, bad = result.json["presets"]
    assert (result.status, good["completion_rate"], good["answers"]) == (1, 1, {" positive": 3})
    assert (bad["completion_rate"], bad["findings"]) == (0, {"truncated": 3})


def test_a_preset_with_cases_is_exported_with_another_prompt(lab):
    result = lab("export", "route-ticket", "--prompt", "Where is my hat?", "--to", "curl")
    assert (result.status, "Where is my hat?" in result.out) == (0, True)


def test_export_writes_a_page(lab):
    assert lab("export", "broken/leading-space", "--to", "html", "-o", "run.html").status == 0
    assert "leading-space" in Path("run.html").read_text()


def test_models_lists_the_default_one(lab, model_path):
    found = {one["path"]: one for one in lab("models", "--json").json["models"]}
    assert found[str(model_path)]["quantisation"] == "Q8_0"


def test_run_reports_the_prompt_and_the_grammar_that_it_used(lab, file):
    report = lab("run", "-g", file("a.gbnf", MOODS), *CHARLIE, "--json").json
    used = report["prompt_text"], report["grammar"], report["grammar_source"]
    assert used == (CHARLIE[-1], MOODS, "gbnf-lab")


@pytest.mark.parametrize("kind", ["curl", "html"])
def test_an_exported_conversation_has_its_turns_but_not_a_deleted_one(lab, kind):
    saved = Path(__file__).parents[1] / "storage/formats/conversation-1-deleted.chat.json"
    exported = lab("export", saved, "--to", kind).out
    assert ("Name a city." in exported, "hunter2" in exported) == (True, False)
    assert kind == "html" or "Name a fruit." in exported


@pytest.mark.parametrize(
    "arguments",
    [
        ["export", "p.yaml", "-o", "p.yaml"],
        ["export", "p.yaml", "-o", "./a.gbnf"],
        ["export", "-g", "a.gbnf", "-o", "a.gbnf"],
        ["test", ".", "--junit", "p.yaml"],
    ],
)
def test_no_command_writes_over_its_input(lab, file, arguments):
    texts = {"p.yaml": "grammar_file: a.gbnf\n", "a.gbnf": MOODS}
    for name, text in texts.items():
        file(name, text)
    assert lab(*arguments).status == 2
    assert {name: Path(name).read_text() for name in texts} == texts


def test_a_share_that_is_no_number_is_wrong_usage(lab):
    assert lab("test", "sentiment", "--min-complete", "nan").status == 2


def test_an_example_that_only_the_schema_refuses_fails(lab, file):
    schema = '{"type":"array","items":{"enum":["a","b"]},"uniqueItems":true}'
    text = (
        f"dialect: json\ngrammar: '{schema}'\nexamples:\n  accept: ['[\"a\",\"a\"]', '[\"a\"]']\n"
    )
    result = lab("test", file("p.yaml", text), "--json")
    assert (result.status, result.json["passed"], result.json["failed"]) == (1, 2, 1)
