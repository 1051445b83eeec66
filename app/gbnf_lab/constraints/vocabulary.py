"""A model's tokens as bytes."""

from collections.abc import Callable, Iterable, Sequence

from gbnf_lab.constraints.protocol import NO_ID, Token, Tokenizer


def exact_tokens(text: str, tokenize: Callable[[str], list[Token]]) -> list[Token]:
    """Tokenizes text as the middle of a document, without SentencePiece's leading space."""
    wanted = text.encode()
    # A newline takes the added space, and merges with nothing in the vocabularies that add one.
    for lead in ("", "\n"):
        tokens = tokenize(lead + text)
        surplus = sum(len(token.piece) for token in tokens) - len(wanted)
        while lead and tokens and surplus > 0:
            surplus -= len(tokens.pop(0).piece)
        if b"".join(token.piece for token in tokens) == wanted:
            return tokens
    # Some tokenizers normalise, or add a space after each special token.
    aligned, rest = [], wanted
    for token in tokenize(text):
        piece = token.piece if rest.startswith(token.piece) else token.piece.removeprefix(b" ")
        if not rest.startswith(piece):
            break
        if piece:
            aligned.append(token if piece == token.piece else Token(NO_ID, piece))
        rest = rest[len(piece) :]
    return [*aligned, Token(NO_ID, rest)] if rest else aligned


class Vocabulary:
    """All of a model's tokens.

    `tokenize(text, special)` is the model's own, and `special` lets it produce control tokens.
    """

    def __init__(
        self,
        pieces: Sequence[bytes],
        ends: Iterable[int],
        controls: Iterable[int],
        tokenize: Callable[[str, bool], list[int]],
    ) -> None:
        self.pieces = pieces
        self.ends = frozenset(ends)
        self.controls = frozenset(controls)
        self.tokenize = tokenize
        self._tokens: dict[int, Token] = {}  # Shared, since a trace names each many times.

    @property
    def size(self) -> int:
        return len(self.pieces)

    def token(self, token: int) -> Token:
        if token not in self._tokens:
            kinds = token in self.ends, token in self.controls
            self._tokens[token] = Token(token, self.pieces[token], *kinds)
        return self._tokens[token]

    def token_named(self, name: str) -> int | None:
        tokens = self.tokenize(name, True)
        return tokens[0] if len(tokens) == 1 else None

    def split(self, text: str, *, special: bool = False) -> list[Token]:
        return exact_tokens(text, lambda part: list(map(self.token, self.tokenize(part, special))))


def speller_of(tokenizer: Tokenizer | None) -> Callable[[int], str] | None:
    """How samples write a token id. One that the model lacks has no text."""
    if not isinstance(tokenizer, Vocabulary):
        return None
    return lambda token: tokenizer.token(token).text if token < tokenizer.size else ""
