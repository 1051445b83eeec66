import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gbnf_lab.models.local.probe import ParserVerdict, Probe
from tests import oracle

GOOD = 'root ::= "é"'
EXHAUSTS_MEMORY = 'root ::= gap root "x" | "y"\ngap ::= " "?'


@pytest.fixture(scope="module")
def probe():
    probe = Probe()
    yield probe
    probe.close()


def test_gives_llama_cpps_complaint_and_prints_nothing(probe, capfd):
    assert probe.verdict(GOOD, None) == ParserVerdict(True)
    assert probe.verdict("root ::= lost", None) == ParserVerdict(
        False, "Undefined rule identifier 'lost'"
    )
    assert "left recursion" in probe.verdict("root ::= root", None).detail
    assert probe.verdict("root ::= \x1b[2J\nnext", None).detail.endswith(r"at \x1B[2J")
    assert probe.verdict("", None).loads is False
    assert capfd.readouterr() == ("", "")


def test_named_tokens_need_a_model(probe, tmp_path):
    model = oracle.vocabulary_path("llama-spm")
    assert probe.verdict("root ::= <[5]>", None).loads is True
    assert probe.verdict("root ::= <s>", None).loads is None
    assert probe.verdict("root ::= <s>", tmp_path / "missing.gguf").loads is None
    assert probe.verdict("root ::= <s>", model).loads is True
    assert probe.verdict("root ::= <nope>", model) == ParserVerdict(False, "invalid token '<nope>'")


def test_threads_get_their_own_answers(probe):
    with ThreadPoolExecutor(4) as pool:
        verdicts = pool.map(lambda n: probe.verdict(f"root ::= r{n}", None), range(20))
    assert all(f"'r{n}'" in verdict.detail for n, verdict in enumerate(verdicts))


def test_survives_a_hang_and_stays_closed():
    probe = Probe(seconds=0.5)
    verdict = probe.verdict(EXHAUSTS_MEMORY, None)
    assert verdict.loads is False
    assert "hung" in verdict.detail or "memory" in verdict.detail
    assert probe.verdict(GOOD, None).loads is True
    probe.close()
    assert probe.verdict(GOOD, None).loads is None


def test_child_exits_when_its_parent_is_gone():
    command = [sys.executable, "-m", "gbnf_lab.models.local.probe_child"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(json.dumps([EXHAUSTS_MEMORY, None]).encode() + b"\n")
        child.stdin.flush()
        assert child.stdout.readline().strip() == b"ready"
        child.stdin.close()
        assert child.wait(timeout=30) == 0


def test_parent_never_imports_llama_cpp():
    code = "import sys, gbnf_lab.models.local.probe; sys.exit('llama_cpp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
