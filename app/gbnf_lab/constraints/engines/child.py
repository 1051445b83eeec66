"""The process in which an engine runs."""

import sys
from collections.abc import Callable, Sequence

from gbnf_lab.child_process import confine, serve
from gbnf_lab.constraints.engines.lookahead import Lookahead
from gbnf_lab.constraints.engines.protocol import (
    EngineGrammar,
    EngineLibrary,
    EngineMatcher,
    EngineVocabulary,
    Step,
)
lazy from gbnf_lab.constraints.engines.kbnf import KbnfLibrary
lazy from gbnf_lab.constraints.engines.llguidance import LlguidanceLibrary

MAX_MEMORY = 4 << 30


class LoadedGrammar:
    """A grammar and the steps that it has read. The keys of `answers` are the questions."""

    def __init__(self, engine: EngineMatcher) -> None:
        self._engine = engine
        self._steps: list[Step] = []
        self._ahead = ahead = Lookahead(engine)
        self.answers: dict[str, Callable[..., object]] = {
            "status": lambda: (engine.complete(b""), engine.finished()),
            "fits": lambda step: engine.refuses_at(step) is None,
            "refusal": self._refusal,
            "mask": engine.mask,
            "labels": ahead.labels,
            "forced": ahead.forced,
            "completion": ahead.completion,
        }

    def go(self, kept: int, steps: Sequence[Step]) -> None:
        if kept < len(self._steps):
            steps, self._steps = [*self._steps[:kept], *steps], []
            self._engine.restart()
            self._ahead.move(None)
        for step in steps:
            self._engine.take(step)
            self._ahead.move(step[1])
        self._steps += steps

    def _refusal(self, step: Step) -> tuple[int, list[str]]:
        """The bytes that fit, and what could stand in place of the refused character."""
        piece = step[1]
        start = fitting = self._engine.refuses_at(step) or 0
        while start and piece[start] >> 6 == 2:
            start -= 1
        refused = piece[start : start + 4].decode(errors="ignore")[:1] if start < fitting else ""
        return fitting, self._ahead.labels(piece[:start], refused)


def _library(package: str, vocabulary: EngineVocabulary) -> EngineLibrary:
    if package == "llguidance":
        return LlguidanceLibrary(vocabulary)
    sys.modules["torch"] = None  # type: ignore[assignment]  # kbnf would spend seconds on it.
    return KbnfLibrary(vocabulary)


class _Grammars:
    """What the process holds. Its methods are what the host can ask for."""

    def start(self, package: str, vocabulary: EngineVocabulary) -> None:
        confine(MAX_MEMORY)
        self._library = _library(package, vocabulary)
        self._loaded: dict[int, LoadedGrammar] = {}

    def ask(
        self,
        dropped: Sequence[int],
        key: int,
        new: EngineGrammar | None,
        route: tuple[int, Sequence[Step]],
        question: str,
        *about: object,
    ) -> object:
        for old in dropped:
            del self._loaded[old]
        grammar = LoadedGrammar(self._library.compile(new)) if new else self._loaded[key]
        self._loaded.pop(key, None)  # It is put back only if all goes well.
        grammar.go(*route)
        answer = grammar.answers[question](*about)
        self._loaded[key] = grammar
        return answer


if __name__ == "__main__":
    serve(_Grammars())
