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


def test_export_writes_a_page(lab):
    assert lab("export", "broken/leading-space", "--to", "html", "-o", "run.html").status == 0
    assert "leading-space" in Path("run.html").read_text()


def test_models_lists_the_default_one(lab, model_path):
    found = {one["path"]: one for one in lab("models", "--json").json["models"]}
    assert found[str(model_path)]["quantisation"] == "Q8_0"
