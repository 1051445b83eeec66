"""An engine's process, and the grammars that stand compiled in it."""

import threading
import weakref
from typing import Any

from gbnf_lab.child_process import ChildError, ChildLostError, ChildProcess
from gbnf_lab.constraints.engines.protocol import EngineError, EngineVocabulary
from gbnf_lab.constraints.vocabulary import Vocabulary

MAX_GRAMMARS = 8  # Kept compiled in one process.
START_SECONDS = 120  # To import the package and index a vocabulary, on a busy machine.


class EngineHost:
    """The process for one package and vocabulary.

    Hold `lock` from calling `place_of` until `ask` returns.
    """

    def __init__(self, package: str, vocabulary: EngineVocabulary) -> None:
        self.lock = threading.Lock()
        self._package = package
        self._vocabulary = vocabulary
        self._places: dict[int, Any] = {}
        self._child = ChildProcess(f"{__package__}.child")

    def place_of(self, key: int) -> Any:
        """Where the grammar stands in the process, or None if it has to be compiled."""
        if not self._child.is_running:
            self._places.clear()
            self._child.start()
            try:
                self._ask(START_SECONDS, "start", self._package, self._vocabulary)
            except EngineError:
                self._child.kill()
                raise
        return self._places.get(key)

    def ask(self, seconds: float, key: int, place: object, *request: object) -> Any:
        """The process's answer, after which the grammar stands at `place`. Raises EngineError."""
        self._places.pop(key, None)
        dropped = list(self._places)[: 1 - MAX_GRAMMARS]
        for old in dropped:
            del self._places[old]
        answer = self._ask(seconds, "ask", dropped, key, *request)
        self._places[key] = place
        return answer

    def _ask(self, seconds: float, method: str, *arguments: object) -> Any:
        try:
            return self._child.ask(seconds, method, *arguments)
        except ChildError as error:
            raise EngineError(str(error)) from None
        except ChildLostError as error:
            hang = f"gave no answer within {seconds:g} s"
            fate = hang if error.hung else "crashed or ran out of memory"
            raise EngineError(f"{self._package} {fate}") from None


_NO_MODEL = Vocabulary([], [], [], lambda *_: [])
_hosts: weakref.WeakKeyDictionary[Vocabulary, dict[str, EngineHost]] = weakref.WeakKeyDictionary()


def host_for(package: str, vocabulary: Vocabulary | None) -> EngineHost:
    """The package's host for the vocabulary. Its process lasts as long as the vocabulary does."""
    vocabulary = vocabulary or _NO_MODEL
    plain = EngineVocabulary(vocabulary.pieces, vocabulary.controls | vocabulary.ends)
    return _hosts.setdefault(vocabulary, {}).setdefault(package, EngineHost(package, plain))
