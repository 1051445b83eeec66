"""Starts an engine's process, and starts it again when a grammar has brought it down."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
import weakref
from typing import Any

from gbnf_lab.constraints.engines.protocol import EngineError, EngineVocabulary
from gbnf_lab.constraints.vocabulary import Vocabulary

MAX_GRAMMARS = 8  # Kept compiled in one process.


class Host:
    """One package and one vocabulary. Hold `lock` from reading `places` until `ask` returns."""

    def __init__(self, package: str, vocabulary: EngineVocabulary) -> None:
        self.package = package
        self.lock = threading.Lock()
        self.places: dict[int, Any] = {}  # Where each grammar stands in the process, by its key.
        self._words = vocabulary
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, seconds: float, key: int, place: object, *request: object) -> Any:
        """Raises EngineError. Otherwise the grammar stands at `place` afterwards."""
        self.places.pop(key, None)
        dropped = list(self.places)[: 1 - MAX_GRAMMARS]
        for old in dropped:
            del self.places[old]
        if not self._process:
            self._start()
        worked, answer = self._exchange((seconds, dropped, (key, *request)), seconds)
        if not worked:
            raise EngineError(answer)
        self.places[key] = place
        return answer

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        self._stop = weakref.finalize(self, _stop, self._process)
        self._exchange((self.package, self._words), float("inf"))

    def _exchange(self, message: object, seconds: float) -> tuple[bool, Any]:
        assert self._process and self._process.stdin and self._process.stdout
        started = time.monotonic()
        try:
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
            reply: tuple[bool, Any] = pickle.load(self._process.stdout)
        except BaseException as error:  # After Ctrl-C too, or the next reply would be this one.
            self._stop()
            self._process = None
            self.places.clear()
            if not isinstance(error, OSError | EOFError | pickle.UnpicklingError):
                raise
            if time.monotonic() - started >= seconds:
                raise EngineError(f"{self.package} gave no answer within {seconds:g} s") from None
            raise EngineError(f"{self.package} crashed or ran out of memory") from None
        return reply


def _stop(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), process:
        process.kill()


_NO_MODEL = Vocabulary([], [], [], lambda *_: [])
_hosts: weakref.WeakKeyDictionary[Vocabulary, dict[str, Host]] = weakref.WeakKeyDictionary()


def host_for(package: str, vocabulary: Vocabulary | None) -> Host:
    """Its process lasts as long as the vocabulary does."""
    vocabulary = vocabulary or _NO_MODEL
    plain = EngineVocabulary(vocabulary.pieces, vocabulary.controls | vocabulary.ends)
    return _hosts.setdefault(vocabulary, {}).setdefault(package, Host(package, plain))
