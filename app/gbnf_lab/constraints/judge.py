"""Whether a whole text is in a grammar's language, and if not, where it leaves it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from gbnf_lab.constraints.protocol import (
    Constraint,
    Cursor,
    Refusal,
    Terminal,
    Token,
    Tokenizer,
    list_terminals,
    plain,
)
from gbnf_lab.text import quote, shorten


class Verdict(StrEnum):
    MATCH = "match"
    INCOMPLETE = "incomplete"
    MISMATCH = "mismatch"


@dataclass(frozen=True)
class MatchResult:
    verdict: Verdict
    offset: int  # Characters that fit.
    expected: tuple[Terminal, ...]
    found: str = ""
    completion: str | None = None

    @property
    def reason(self) -> str:
        if self.verdict is Verdict.MISMATCH:
            return Refusal(0, self.found, self.expected).reason
        if self.verdict is Verdict.MATCH:
            return "matches"
        if self.completion:
            return f"unfinished; {quote(shorten(self.completion, 60))} would finish it"
        return f"unfinished; expected {list_terminals(self.expected)}"


@dataclass(frozen=True)
class Fed:
    """How far some tokens got. `cursor` stands after those that fit."""

    cursor: Cursor
    count: int
    offset: int  # Characters that fit, counting those of the refused token.
    refusal: Refusal | None


def feed(cursor: Cursor, tokens: Iterable[Token]) -> Fed:
    pieces: list[bytes] = []
    refusal = None
    for token in tokens:
        if (moved := cursor.advance(token)) is None:
            refusal = cursor.refusal(token)
            break
        cursor = moved
        pieces.append(token.piece)
    fitting = len(b"".join(pieces).decode(errors="ignore"))
    return Fed(cursor, len(pieces), fitting + (refusal.offset if refusal else 0), refusal)


def judge(constraint: Constraint, text: str, tokenizer: Tokenizer | None = None) -> MatchResult:
    tokens = [plain(text)]
    if constraint.reads_tokens and tokenizer:
        tokens = tokenizer.split(text, special=True)
    fed = feed(constraint.start(), tokens)
    if fed.refusal:
        return MatchResult(Verdict.MISMATCH, fed.offset, fed.refusal.expected, fed.refusal.found)
    if fed.cursor.complete:
        return MatchResult(Verdict.MATCH, fed.offset, fed.cursor.expected())
    return MatchResult(
        Verdict.INCOMPLETE, fed.offset, fed.cursor.expected(), completion=fed.cursor.completion()
    )
