"""Asking llama.cpp's real parser about a grammar, in a process that may hang or crash."""

import threading
from dataclasses import dataclass
from pathlib import Path

from gbnf_lab.child_process import ChildError, ChildLostError, ChildProcess
from gbnf_lab.text import inert, shorten

_START_SECONDS = 60  # To import llama.cpp and read a vocabulary, on a busy machine.
_NEEDS_VOCABULARY = "no vocab to parse token"


@dataclass(frozen=True, slots=True)
class ParserVerdict:
    """Whether llama.cpp loads a grammar, and if not, its own words for why."""

    loads: bool | None  # None where llama.cpp could not be asked.
    detail: str = ""


_UNAVAILABLE = ParserVerdict(None, "llama.cpp could not be asked.")


class Probe:
    """llama.cpp's parser in a child process, which starts on first use. Any thread may call it."""

    def __init__(self, seconds: float = 3) -> None:
        self._seconds = seconds
        self._turn = threading.Lock()  # Not for `close`, which must not wait for an answer.
        self._child = ChildProcess(f"{__package__}.probe_child")
        self._is_closed = False

    def verdict(self, source: str, model_path: Path | None) -> ParserVerdict:
        """Waits for the verdict. The vocabulary is read only if the grammar names tokens."""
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
        self._is_closed = True
        self._child.kill()

    def _ask(self, source: str, model: str | None) -> ParserVerdict:
        try:
            if not self._is_closed:
                if not self._child.is_running:
                    self._child.start()
                self._child.ask(_START_SECONDS, "use_model", model)
        except ChildError, ChildLostError, OSError:
            return _UNAVAILABLE
        if self._is_closed:
            self._child.kill()  # It may have started since `close`.
            return _UNAVAILABLE
        try:
            loads, detail = self._child.ask(self._seconds, "judge", source, model is not None)
        except (ChildError, ChildLostError) as error:
            if self._is_closed:
                return _UNAVAILABLE
            if isinstance(error, ChildLostError) and error.hung:
                return ParserVerdict(
                    False, f"llama.cpp hung: no answer within {self._seconds:g} s."
                )
            return ParserVerdict(False, "llama.cpp crashed or ran out of memory.")
        return ParserVerdict(loads, inert(shorten(detail, 200)))
