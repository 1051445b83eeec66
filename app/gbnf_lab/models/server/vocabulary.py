"""A server's vocabulary, learned token by token as it is needed."""

import functools
import threading
from collections.abc import Iterable

import msgspec

from gbnf_lab.constraints.protocol import Token
from gbnf_lab.constraints.vocabulary import exact_tokens
from gbnf_lab.models.server.connection import Checkpoint, Connection


class _Piece(msgspec.Struct):
    id: int
    piece: str | list[int]  # Bytes, where it is not whole characters.


class _Tokenized(msgspec.Struct):
    tokens: list[_Piece]


class _Detokenized(msgspec.Struct):
    content: str


class ServerVocabulary:
    """A tokenizer that asks the server. `controls` holds only the control tokens met so far."""

    def __init__(
        self, connection: Connection, size: int, ends: Iterable[int], bos: str, eos: str
    ) -> None:
        self.size = size
        self.ends = frozenset(ends)
        self.controls: frozenset[int] = frozenset()
        self._connection = connection
        self._pieces: dict[int, bytes] = {}
        self._ids = functools.lru_cache(maxsize=2048)(self._fetch)
        self._lock = threading.Lock()
        self.bos, self.eos = (
            -1 if (token := self.token_named(name)) is None else token for name in (bos, eos)
        )
        self.adds_bos = self._fetch("", True, add_special=True)[:1] == (self.bos,)

    def token(self, token: int) -> Token:
        """A token that the server has spelled out before."""
        return Token(token, self._pieces[token], token in self.ends, token in self.controls)

    def generated(self, token: int, piece: bytes, checkpoint: Checkpoint) -> Token:
        """A token from a completion, where control tokens come without their text."""
        if not piece and token not in self.controls:
            self._pieces[token] = self.text_of([token], checkpoint).encode()
            self._add_control(token)
        elif piece:
            self._pieces[token] = piece
        return self.token(token)

    def text_of(self, tokens: list[int], checkpoint: Checkpoint) -> str:
        """The text of these tokens. Part of a character comes back as U+FFFD."""
        body = {"tokens": tokens}
        return self._connection.ask("/detokenize", _Detokenized, body, checkpoint).content

    def tokenize(self, text: str, special: bool) -> list[int]:
        ids = self._ids(text, special)
        if special:
            # Neighbours of a control token can differ too, so each one is also tried alone.
            for token in set(ids).difference(self._ids(text, False), self.controls):
                name = self.token(token).text
                if self._ids(name, True) == (token,) != self._ids(name, False):
                    self._add_control(token)
        return list(ids)

    def token_named(self, name: str) -> int | None:
        tokens = self.tokenize(name, True)
        return tokens[0] if len(tokens) == 1 else None

    def split(self, text: str, *, special: bool = False) -> list[Token]:
        return exact_tokens(text, lambda part: list(map(self.token, self.tokenize(part, special))))

    def strips(self, token: int) -> tuple[bool, bool]:
        """Whether the token swallows the whitespace before it, and after it."""
        name = self.token(token).text
        return self._ids(f"\n{name}", True) == (token,), self._ids(f"{name}\n", True) == (token,)

    def _add_control(self, token: int) -> None:
        with self._lock:
            self.controls |= {token}

    def _fetch(self, text: str, special: bool, *, add_special: bool = False) -> tuple[int, ...]:
        body = {
            "content": text,
            "parse_special": special,
            "add_special": add_special,
            "with_pieces": True,
        }
        tokens = self._connection.ask("/tokenize", _Tokenized, body).tokens
        for token in tokens:
            piece = token.piece
            self._pieces[token.id] = piece.encode() if isinstance(piece, str) else bytes(piece)
        return tuple(token.id for token in tokens)
