"""What the child process needs from an engine."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

Step = tuple[int, bytes]
"""A token's id and piece. With NO_ID, plain text."""


class EngineError(Exception):
    """The engine's own words for a grammar that it refuses, or a limit that it met."""


class EngineVocabulary(NamedTuple):
    """A vocabulary as plain data."""

    pieces: Sequence[bytes]
    special: frozenset[int]


class EngineGrammar(NamedTuple):
    """A grammar's text, with what its engine needs beside it."""

    text: str
    named: tuple[tuple[str, int | None], ...] = ()
    """Each token terminal's label, and a token that it takes; None if it takes nearly all."""


class EngineMatcher(Protocol):
    """A matcher that only moves forwards. A `prefix` fits, and is looked past without moving."""

    reads_bytes_only: bool  # Where tokens begin and end makes no difference.

    def restart(self) -> None: ...

    def take(self, step: Step) -> None: ...

    def refuses_at(self, step: Step) -> int | None:
        """How many of the step's bytes fit, or None if it is allowed."""

    def finished(self) -> bool: ...

    def complete(self, prefix: bytes) -> bool: ...

    def next_bytes(self, prefix: bytes) -> bytes: ...

    def next_tokens(self, prefix: bytes) -> list[str]:
        """The labels of the token terminals that can follow."""

    def mask(self) -> bytes:
        """A bit for each token, lowest first."""


class EngineLibrary(Protocol):
    """An engine's package, with its form of one vocabulary."""

    def compile(self, recipe: EngineGrammar) -> EngineMatcher: ...
