"""Asking llama.cpp's real parser about a grammar, in a process that may hang or crash."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from gbnf_lab.text import inert, shorten

_START_SECONDS = 60  # To import llama.cpp and read a vocabulary, on a busy machine.
_NEEDS_VOCABULARY = "no vocab to parse token"


@dataclass(frozen=True, slots=True)
class ParserVerdict:
    loads: bool | None  # None where llama.cpp could not be asked.
    detail: str = ""


class _Child:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gbnf_lab.models.local.probe_child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # Its buffers count against the cap.
            start_new_session=True,  # Out of reach of the terminal and its Ctrl-C.
        )
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._replies.put(line)
        self._replies.put(b"")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, request: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # A dead child shows in `receive`.
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, seconds: float) -> bytes | None:
        """The next line: empty if the child has died, None if it is silent. Either ends it."""
        try:
            line = self._replies.get(timeout=seconds)
        except queue.Empty:
            line = None
        if not line:
            self.stop()
        return line

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()


class Probe:
    """Safe to call from any thread. The child starts on first use, and again after it dies."""

    def __init__(self, seconds: float = 3) -> None:
        self._seconds = seconds
        self._turn = threading.Lock()  # Held for a whole question.
        self._state = threading.Lock()  # Held briefly, so that `close` never waits for an answer.
        self._child: _Child | None = None
        self._is_closed = False

    def verdict(self, source: str, model_path: Path | None) -> ParserVerdict:
        """Blocks. The model's vocabulary is only read for a grammar that names tokens."""
        if not source.partition("\0")[0]:
            return ParserVerdict(False, "llama.cpp takes an empty text as no grammar at all.")
        with self._turn:
            verdict = self._ask(source, None)
            if not verdict.detail.startswith(_NEEDS_VOCABULARY):
                return verdict
            if model_path is None:
                return ParserVerdict(None, "llama.cpp needs a model to look up the named tokens.")
            return self._ask(source, str(model_path))

    def close(self) -> None:
        with self._state:
            self._is_closed = True
            if self._child:
                self._child.stop()

    def _running_child(self) -> _Child | None:
        with self._state, contextlib.suppress(OSError):
            if self._is_closed:
                return None
            if self._child and not self._child.is_alive:
                self._child.stop()
                self._child = None
            self._child = self._child or _Child()
        return self._child

    def _ask(self, source: str, model: str | None) -> ParserVerdict:
        unavailable = ParserVerdict(None, "llama.cpp could not be asked.")
        if not (child := self._running_child()):
            return unavailable
        child.send([source, model])
        if not child.receive(_START_SECONDS):
            return unavailable
        if reply := child.receive(self._seconds):
            loads, detail = json.loads(reply)
            return ParserVerdict(loads, inert(shorten(detail, 200)))
        if self._is_closed:
            return unavailable
        if reply is None:
            return ParserVerdict(False, f"llama.cpp hung: no answer within {self._seconds:g} s.")
        return ParserVerdict(False, "llama.cpp crashed or ran out of memory.")
