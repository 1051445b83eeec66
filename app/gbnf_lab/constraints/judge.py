"""Whether a whole text is in a grammar's language, and if not, where it leaves it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from gbnf_lab.constraints.dialects import Dialect, Source, unenforced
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
lazy from gbnf_lab.convert.schema.validate import violations

# A grammar means every character, so these are named rather than forgiven.
_INVISIBLE: dict[str, Callable[[str], str]] = {
    "without its final line break": lambda text: text.rstrip("\r\n"),
    "with LF in place of its CRLF line breaks": lambda text: text.replace("\r\n", "\n"),
    "with LF line breaks and no final one": lambda text: text.replace("\r\n", "\n").rstrip("\n"),
}


class Verdict(StrEnum):
    """How a whole text stands to a grammar."""

    MATCH = "match"
    INCOMPLETE = "incomplete"
    MISMATCH = "mismatch"
    INVALID = "invalid"  # The grammar takes the text, but the schema behind it does not.


@dataclass(frozen=True)
class MatchResult:
    """The verdict on a text, with where it stopped fitting and what was expected there."""

    verdict: Verdict
    offset: int  # Characters that fit.
    expected: tuple[Terminal, ...]
    found: str = ""
    completion: str | None = None
    violations: tuple[str, ...] = ()

    @property
    def reason(self) -> str:
        if self.verdict is Verdict.MISMATCH:
            return Refusal(0, self.found, self.expected).reason
        if self.verdict is Verdict.MATCH:
            return "matches"
        if self.verdict is Verdict.INVALID:
            return f"the grammar takes it, but the schema does not. {' '.join(self.violations)}"
        if self.completion:
            return f"unfinished; {quote(shorten(self.completion, 60))} would finish it"
        return f"unfinished; expected {list_terminals(self.expected)}"


@dataclass(frozen=True)
class FeedResult:
    """How far some tokens got. `cursor` stands after those that fit."""

    cursor: Cursor
    count: int
    offset: int  # Characters that fit, counting those of the refused token.
    refusal: Refusal | None


def feed(cursor: Cursor, tokens: Iterable[Token]) -> FeedResult:
    pieces: list[bytes] = []
    refusal = None
    for token in tokens:
        if (moved := cursor.advance(token)) is None:
            refusal = cursor.refusal(token)
            break
        cursor = moved
        pieces.append(token.piece)
    fitting = len(b"".join(pieces).decode(errors="ignore"))
    return FeedResult(cursor, len(pieces), fitting + (refusal.offset if refusal else 0), refusal)


def schema_violations(source: Source, text: str) -> list[str]:
    """Why the source's schema refuses the text. Other dialects ask nothing beyond their grammar."""
    if source.dialect is not Dialect.JSON:
        return []
    return violations(source.text, text, source.neighbours)


def judge(
    constraint: Constraint,
    text: str,
    tokenizer: Tokenizer | None = None,
    *,
    source: Source | None = None,
) -> MatchResult:
    """The verdict on a text. With the source, it must also pass what the grammar leaves out."""
    tokens = [plain(text)]
    if constraint.reads_tokens and tokenizer:
        tokens = tokenizer.split(text, special=True)
    fed = feed(constraint.start(), tokens)
    if fed.refusal:
        return MatchResult(Verdict.MISMATCH, fed.offset, fed.refusal.expected, fed.refusal.found)
    if fed.cursor.complete:
        broken = tuple(schema_violations(source, text)) if source and unenforced(source) else ()
        verdict = Verdict.INVALID if broken else Verdict.MATCH
        return MatchResult(verdict, fed.offset, fed.cursor.expected(), violations=broken)
    return MatchResult(
        Verdict.INCOMPLETE, fed.offset, fed.cursor.expected(), completion=fed.cursor.completion()
    )


def would_match(
    constraint: Constraint,
    text: str,
    tokenizer: Tokenizer | None = None,
    *,
    source: Source | None = None,
) -> str | None:
    """For a refused text, the change to its line breaks with which it matches, if there is one."""
    for how, clean in _INVISIBLE.items():
        if (cleaned := clean(text)) != text:
            result = judge(constraint, cleaned, tokenizer, source=source)
            if result.verdict is Verdict.MATCH:
                return how
    return None
