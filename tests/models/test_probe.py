import contextlib
import os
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


def test_a_build_that_has_mapped_much_memory_still_answers(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import mmap\nheld = mmap.mmap(-1, 1700 << 20, mmap.MAP_PRIVATE)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with contextlib.closing(Probe(seconds=30)) as probe:
        assert probe.verdict(f'root ::= "{"a" * 1_000_000}"', None) == ParserVerdict(True)


def test_parent_never_imports_llama_cpp():
    code = "import sys, gbnf_lab.models.local.probe; sys.exit('llama_cpp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
