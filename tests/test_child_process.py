import os
import pickle
import subprocess
import sys

import pytest

from gbnf_lab.child_process import ChildError, ChildLostError, ChildProcess
from gbnf_lab.runtime import interruptible

CHILD = """
import os, time
from gbnf_lab.child_process import confine, serve

class Answers:
    pid, sleep, crash, number, confine = map(
        staticmethod, (os.getpid, time.sleep, os.abort, int, confine)
    )
    def allocate(self, size):
        return len(bytes(size))

serve(Answers())
"""


@pytest.fixture
def child(tmp_path, monkeypatch):
    (tmp_path / "answers.py").write_text(CHILD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    child = ChildProcess("answers")
    child.start()
    child.ask(30, "confine", 100 << 20)
    yield child
    child.kill()


def test_the_child_outlives_an_exception(child):
    pid = child.ask(30, "pid")
    with pytest.raises(ChildError, match="invalid literal"):
        child.ask(30, "number", "x")
    assert child.ask(30, "pid") == pid


@pytest.mark.parametrize(
    ("question", "hung"), [((0.05, "sleep", 60), True), ((60, "crash"), False)]
)
def test_a_lost_child_is_started_again(child, question, hung):
    with pytest.raises(ChildLostError) as lost:
        child.ask(*question)
    assert lost.value.hung == hung
    child.start()
    assert child.ask(30, "number", "7") == 7


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the cap")
def test_memory_is_capped(child):
    assert child.ask(30, "allocate", 50 << 20) == 50 << 20
    with pytest.raises(ChildError):
        child.ask(30, "allocate", 200 << 20)


def test_a_wait_can_be_interrupted_which_ends_the_child(child):
    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), interruptible(stop):
        child.ask(600, "sleep", 600)
    assert not child.is_running


def test_a_child_whose_parent_has_gone_exits():
    question = pickle.dumps((30, "number", ["7"]))
    ended = subprocess.run([sys.executable, "-c", CHILD], input=question, capture_output=True)
    assert (ended.returncode, pickle.loads(ended.stdout)) == (0, (True, 7))
