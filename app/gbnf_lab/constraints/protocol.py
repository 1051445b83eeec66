"""What every grammar engine offers, and the plain data in which it answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

lazy import numpy as np
lazy from numpy.typing import NDArray

from gbnf_lab.errors import LabError
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import quote

type Mask = NDArray[np.bool_]

NO_ID = -1
END_OF_TEXT = "the end"


class VocabularyNeededError(LabError):
    """A grammar that names tokens, met where no model is loaded."""

    def __init__(self) -> None:
        super().__init__("A model is needed", "The grammar names tokens of a model's vocabulary.")


class Token(NamedTuple):
    """A token as a grammar sees it. With NO_ID, it is plain text of any length."""

    id: int
    piece: bytes
    is_end: bool = False
    is_control: bool = False

    @property
    def text(self) -> str:
        """Its text. Bytes that are only part of a character show as escapes."""
        return self.piece.decode(errors="backslashreplace")


def plain(text: str) -> Token:
    return Token(NO_ID, text.encode())


@dataclass(frozen=True, slots=True)
class Terminal:
    """Something that a grammar can match next. Only GBNF knows its span and rule path."""

    label: str
    span: Span | None = None
    path: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a token does not fit. `offset` counts the token's characters that did."""

    offset: int
    found: str  # Ready to show: a quoted character, or words such as "the end token".
    expected: tuple[Terminal, ...]

    @property
    def reason(self) -> str:
        return f"found {self.found}, expected {list_terminals(self.expected)}"


def refusal_at(token: Token, fitting: int, expected: tuple[Terminal, ...]) -> Refusal:
    """The refusal of a token of which the first `fitting` bytes fit."""
    if token.is_end or not token.piece:
        return Refusal(0, "the end token" if token.is_end else "a token with no text", expected)
    before = token.piece[:fitting].decode(errors="ignore")
    start = fitting
    while start and token.piece[start : start + 1] and token.piece[start] >> 6 == 2:
        start -= 1
    character = token.piece[start : start + 4].decode(errors="surrogateescape")[:1]
    if "\udc80" <= character <= "\udcff":
        byte = token.piece[min(fitting, len(token.piece) - 1)]
        return Refusal(len(before), f"byte {byte:02X} of a character", expected)
    return Refusal(len(before), quote(character), expected)


def spans_of(terminals: Iterable[Terminal]) -> tuple[Span, ...]:
    return tuple(dict.fromkeys(terminal.span for terminal in terminals if terminal.span))


def labels_of(terminals: Iterable[Terminal]) -> list[str]:
    return list(dict.fromkeys(terminal.label for terminal in terminals))


def list_terminals(terminals: Sequence[Terminal], most: int = 5) -> str:
    labels = labels_of(terminals)
    if not labels:
        return "nothing: the grammar has no way on from here"
    if len(labels) > most:
        return f"{', '.join(labels[:most])} or others"
    return labels[0] if len(labels) == 1 else f"{', '.join(labels[:-1])} or {labels[-1]}"


class Tokenizer(Protocol):
    """The part of a vocabulary that a remote model can offer too."""

    @property
    def size(self) -> int: ...

    def token_named(self, name: str) -> int | None:
        """The one token that `name` is, if it is one."""

    def split(self, text: str, *, special: bool = False) -> list[Token]:
        """Tokens whose pieces add up to exactly `text`: no BOS and no added space."""


class Cursor(Protocol):
    """A place in a grammar. It never changes, so keeping one is all that a rewind needs."""

    @property
    def complete(self) -> bool:
        """Whether the text so far is in the language."""

    @property
    def finished(self) -> bool:
        """Whether the engine ends the generation here by itself, with no end token."""

    def advance(self, token: Token) -> Cursor | None:
        """The place after the token, or None if it is refused. An end token does not move it."""

    def mask(self) -> Mask:
        """For each token of the vocabulary, whether `advance` takes it. Read-only."""

    def expected(self) -> tuple[Terminal, ...]: ...

    def refusal(self, token: Token) -> Refusal:
        """Why `advance` refuses the token."""

    def matched(self, token: Token) -> tuple[Terminal, ...]:
        """The terminals that consume an allowed token, in order; empty if the engine won't say."""

    def forced(self) -> bytes:
        """Text that must come next. It may stop short of all that is forced."""

    def completion(self) -> str | None:
        """The shortest text that completes the grammar, if the engine can find one."""


class Constraint(Protocol):
    """A compiled grammar, in any dialect."""

    @property
    def reads_tokens(self) -> bool:
        """Whether it names tokens, so that a text has to be tokenized before it is judged."""

    def start(self) -> Cursor: ...
