"""An engine's process behind the Constraint protocol."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

lazy import numpy as np

from gbnf_lab.constraints.engines.host import host_for
from gbnf_lab.constraints.engines.protocol import EngineError, EngineGrammar, Step
from gbnf_lab.constraints.protocol import (
    NO_ID,
    Mask,
    Refusal,
    Terminal,
    Token,
    Tokenizer,
    refusal_at,
)
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.text import inert, quote, shorten

LOAD_SECONDS = 5.0
ANSWER_SECONDS = 20.0

_keys = itertools.count()


@dataclass(frozen=True)
class EnginePackage:
    """An engine's Python package, and whether it matches a control token by its text."""

    name: str
    controls_are_text: bool


class EngineConstraint:
    """A grammar in an engine's process, for any thread. Masks and tokens need a Vocabulary."""

    def __init__(
        self,
        package: EnginePackage,
        recipe: EngineGrammar,
        tokenizer: Tokenizer | None,
        explain: Callable[[str], GrammarError],
    ) -> None:
        self.package = package
        self.reads_tokens = bool(recipe.named)
        self.vocabulary = tokenizer if isinstance(tokenizer, Vocabulary) else None
        self.latest_mask: tuple[Trail, Mask] | None = None
        self._recipe = recipe
        self._key = next(_keys)
        self._host = host_for(package.name, self.vocabulary)
        self._root = Trail(None, (NO_ID, b""))
        try:
            self._ask(LOAD_SECONDS, self._root, "status")
        except EngineError as error:
            raise explain(str(error)) from None

    def start(self) -> EngineCursor:
        return EngineCursor(self, self._root)

    def ask(self, trail: Trail, question: str, *about: object) -> Any:
        try:
            return self._ask(ANSWER_SECONDS, trail, question, *about)
        except EngineError as error:
            raise LabError(f"{self.package.name} gave up", sentence(str(error))) from None

    def _ask(self, seconds: float, trail: Trail, *question: object) -> Any:
        with self._host.lock:
            standing = self._host.place_of(self._key)
            recipe = None if standing else self._recipe
            route = trail.route_from(standing or self._root)
            return self._host.ask(seconds, self._key, trail, recipe, route, *question)


class Trail:
    """The steps from the start, shared with every trail that begins the same way."""

    __slots__ = ("before", "length", "step")

    def __init__(self, before: Trail | None, step: Step) -> None:
        self.before = before or self
        self.step = step
        self.length: int = before.length + 1 if before else 0

    def route_from(self, other: Trail) -> tuple[int, list[Step]]:
        """How many of the other's steps to keep, and the steps to take after them."""
        trail, steps = self, []
        while trail is not other:
            if trail.length < other.length:
                other = other.before
            else:
                steps.append(trail.step)
                trail = trail.before
        return trail.length, steps[::-1]


class EngineCursor:
    """A place in the grammar, as a trail that the engine follows when it is asked a question."""

    __slots__ = ("_expected", "_grammar", "_status", "_trail")

    def __init__(self, grammar: EngineConstraint, trail: Trail) -> None:
        self._grammar = grammar
        self._trail = trail
        self._status: tuple[bool, bool] | None = None
        self._expected: tuple[Terminal, ...] | None = None

    @property
    def complete(self) -> bool:
        return self._known_status()[0]

    @property
    def finished(self) -> bool:
        return self._known_status()[1]

    def advance(self, token: Token) -> EngineCursor | None:
        if self.complete if token.is_end else token.id == NO_ID and not token.piece:
            return self
        if not self._is_read(token):
            return None
        step, latest = self._step(token), self._grammar.latest_mask
        if latest and latest[0] is self._trail and token.id != NO_ID:
            fits = latest[1][token.id]
        else:
            fits = self._ask("fits", step)
        return EngineCursor(self._grammar, Trail(self._trail, step)) if fits else None

    def mask(self) -> Mask:
        vocabulary = self._grammar.vocabulary
        assert vocabulary
        bits = np.frombuffer(self._ask("mask"), np.uint8)
        mask = np.unpackbits(bits, count=vocabulary.size, bitorder="little").view(np.bool_)
        for end in vocabulary.ends:
            mask[end] = self.complete or (mask[end] and self._grammar.reads_tokens)
        mask.flags.writeable = False
        self._grammar.latest_mask = self._trail, mask
        return mask

    def expected(self) -> tuple[Terminal, ...]:
        if self._expected is None:
            self._expected = _terminals(self._ask("labels"))
        return self._expected

    def refusal(self, token: Token) -> Refusal:
        if token.is_end or not token.piece:
            return refusal_at(token, 0, self.expected())
        if token.is_control and not self._grammar.package.controls_are_text:
            return Refusal(0, f"the special token {quote(token.text)}", self.expected())
        fitting, labels = self._ask("refusal", self._step(token))
        return refusal_at(token, fitting, _terminals(labels))

    def matched(self, token: Token) -> tuple[Terminal, ...]:
        return ()

    def forced(self) -> bytes:
        text: bytes = self._ask("forced")
        return text

    def completion(self) -> str | None:
        text: str | None = self._ask("completion")
        return text

    def _is_read(self, token: Token) -> bool:
        """Whether the engine reads the token. Only a token terminal takes one with no text."""
        if self._grammar.reads_tokens:
            return True
        is_special = token.is_control and not self._grammar.package.controls_are_text
        return bool(token.piece) and not (token.is_end or is_special)

    def _step(self, token: Token) -> Step:
        return token.id if self._grammar.vocabulary else NO_ID, token.piece

    def _known_status(self) -> tuple[bool, bool]:
        if self._status is None:
            self._status = self._ask("status")
        assert self._status
        return self._status

    def _ask(self, question: str, *about: object) -> Any:
        return self._grammar.ask(self._trail, question, *about)


def _terminals(labels: Iterable[str]) -> tuple[Terminal, ...]:
    return tuple(map(Terminal, labels))


def sentence(message: str) -> str:
    """An engine's message on one line, without its backtrace."""
    words = message.partition("<backtrace>")[0].split()
    return inert(shorten(" ".join(words).rstrip("."), 300)) + "."
