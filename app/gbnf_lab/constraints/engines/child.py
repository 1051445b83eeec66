"""The process in which an engine runs. It answers one pickled question at a time."""

import faulthandler
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import Any

from gbnf_lab.constraints.engines.lookahead import Lookahead
from gbnf_lab.constraints.engines.protocol import (
    Engine,
    EngineGrammar,
    EngineVocabulary,
    Library,
    Step,
)
from gbnf_lab.runtime import confine

MAX_MEMORY = 4 << 30


class LoadedGrammar:
    """A grammar and the steps that it has read. The keys of `answers` are the questions."""

    def __init__(self, engine: Engine) -> None:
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


def _library(package: str, vocabulary: EngineVocabulary) -> Library:
    if package == "llguidance":
        from gbnf_lab.constraints.engines.llguidance import Llguidance

        return Llguidance(vocabulary)
    sys.modules["torch"] = None  # type: ignore[assignment]  # kbnf would spend seconds on it.
    from gbnf_lab.constraints.engines.kbnf import Kbnf

    return Kbnf(vocabulary)


def main() -> None:
    confine("RLIMIT_DATA", MAX_MEMORY)
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    places: dict[int, LoadedGrammar] = {}

    def reply(worked: bool, value: object) -> None:
        pickle.dump((worked, value), replies)
        replies.flush()

    def answer(
        key: int, recipe: EngineGrammar | None, route: Any, question: str, *about: object
    ) -> Any:
        if recipe:
            places[key] = LoadedGrammar(library.compile(recipe))
        places[key].go(*route)
        return places[key].answers[question](*about)

    library = _library(*pickle.load(requests))
    reply(True, None)
    while True:
        seconds, dropped, request = pickle.load(requests)  # Its EOFError ends the process.
        # Unlike a Python thread, this timer fires while an engine holds the interpreter's lock.
        faulthandler.dump_traceback_later(seconds, exit=True)
        for key in dropped:
            places.pop(key, None)
        try:
            reply(True, answer(*request))
        except BaseException as error:  # A Rust panic is not an Exception.
            places.pop(request[0], None)
            reply(False, str(error))
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    main()
