"""The traffic log and its recordings."""

import contextlib
import json
from dataclasses import replace

import pytest

from gbnf_lab.errors import LabError
from gbnf_lab.production.recording import Capture, CaptureUpdate, Recorder
from gbnf_lab.session import traffic
from gbnf_lab.session.traffic import TrafficLog, load_recording
from gbnf_lab.storage.library import open_target
from tests.production.samples import ASK, case, chat

REFUSAL = json.dumps({"error": {"message": "Failed to parse input at pos 22: JSON"}})
FAILED = Capture(
    0, "/v1/chat/completions", json.dumps(case("invoice-request")), 500, "llama.cpp", REFUSAL
)


def test_a_watched_failure_has_its_cause_and_opens_with_its_remedy():
    from gbnf_lab.doctor.examine import examine

    log = TrafficLog("")
    log.update(CaptureUpdate(1, FAILED, is_last=True))
    log.wait_until_judged()
    (entry,) = log.entries()
    assert entry.failed and entry.prompt.startswith("Invoice INV")
    assert [finding.code for finding in entry.findings] == ["grammar-dropped"]
    preset, branch = log.open(1)
    assert preset.original.body == FAILED.body
    assert "[0-9]" in examine(branch)[0].remedy.request.grammar.text


@pytest.mark.parametrize(
    "body", [{"messages": ASK}, chat({"type": "object", "minProperties": -1})], ids=["chat", "odd"]
)
def test_what_only_check_refuses_is_not_said_to_have_lost_its_grammar(body):
    choice = {"message": {"content": "{}"}, "finish_reason": "stop"}
    answer = json.dumps({"choices": [choice], "system_fingerprint": "b9222-3c585b3"})
    log = TrafficLog("")
    log.update(
        CaptureUpdate(1, replace(FAILED, body=json.dumps(body), status=200, answer=answer), True)
    )
    log.wait_until_judged()
    assert [(entry.verdict, entry.findings) for entry in log.entries()] == [("✓ complete", ())]


@pytest.mark.parametrize(("limit", "most"), [("MAX_KEPT_EXCHANGES", 3), ("MAX_KEPT_BYTES", 350)])
def test_the_oldest_finished_exchanges_make_room(monkeypatch, limit, most):
    monkeypatch.setattr(traffic, limit, most)
    log = TrafficLog("")
    for number in range(1, 9):
        log.update(CaptureUpdate(number, Capture(0, "/x", answer="a" * 100), is_last=number > 1))
    assert [entry.number for entry in log.entries()] == [1, 7, 8]
    with pytest.raises(LabError, match="latest"):
        log.open(2)


def test_a_recording_grows_over_runs_and_outlives_a_torn_line(tmp_path):
    path = tmp_path / "traffic.json"
    for capture in (FAILED, Capture(1, "/api/chat", json.dumps(chat()))):
        with contextlib.closing(Recorder(path)) as recorder:
            recorder.add(capture)
        with path.open("a") as file:
            file.write('{"started": 2, "pa')
    log = load_recording(path)
    assert [entry.path for entry in log.entries()] == [FAILED.path, "/api/chat"]
    assert "2 damaged lines" in log.title
    latest = open_target(str(path))
    assert (latest.original.path, latest.request_file) == ("/api/chat", None)


def test_a_body_that_is_no_request_still_opens():
    log = TrafficLog("")
    log.update(CaptureUpdate(1, Capture(0, "/completion", "{}", 200, "", '{"stop": true}'), True))
    log.wait_until_judged()
    assert log.entries()[0].verdict == "✓ complete"


def test_another_kind_of_file_is_not_recorded_over(tmp_path):
    (path := tmp_path / "request.json").write_text("{}")
    with pytest.raises(LabError, match="not a recording"):
        Recorder(path)
    assert path.read_text() == "{}"
