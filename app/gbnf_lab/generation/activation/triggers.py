"""Lazy grammars, with llama.cpp's semantics: what fires is replayed into the grammar."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import regex

from gbnf_lab.constraints.judge import feed
from gbnf_lab.constraints.protocol import NO_ID, Cursor, Refusal, Token, Tokenizer, plain
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.request import Activation, is_token_id
from gbnf_lab.models.protocol import ReasoningMarks
from gbnf_lab.text import quote

PATTERN_SECONDS = 1.0

TriggerFinder = Callable[[Token, bytes], int | None]
"""Given the newest token and all bytes so far, where the grammar's part starts, if it does."""


class TriggerError(CheckError):
    """Settings under which the grammar could never take hold."""

    def __init__(self, code: str, message: str, trigger: str = "") -> None:
        super().__init__("The grammar could never start", message)
        self.code = code
        self.trigger = trigger


@dataclass(frozen=True, slots=True)
class TriggerWatch:
    """A lazy grammar that no trigger has started yet. Its triggers do not see reasoning."""

    start: Cursor
    find: TriggerFinder
    marks: ReasoningMarks | None
    thoughts: bytes | None = None  # Inside reasoning: its last bytes, where its end may begin.
    tokens: tuple[Token, ...] = ()
    text: bytes = b""

    def advance(self, token: Token) -> TriggerWatch | Cursor | Refusal:
        if self.marks and self.thoughts is not None:
            return self._think(self.marks, self.thoughts + token.piece, token)
        tokens, text = (*self.tokens, token), self.text + token.piece
        opener = self.marks.opener.encode() if self.marks else b""
        opened = text.find(opener, max(len(self.text) - len(opener) + 1, 0)) if opener else -1
        seen = text if opened < 0 else text[: opened + len(opener)]
        if (start := self.find(token, seen)) is not None:
            return self._replay(tokens, text, start)
        if opened < 0:
            return replace(self, tokens=tokens, text=text)
        inside = replace(self, thoughts=b"", tokens=(Token(NO_ID, seen),), text=seen)
        return inside.advance(Token(NO_ID, text[len(seen) :]))

    def _think(
        self, marks: ReasoningMarks, text: bytes, token: Token
    ) -> TriggerWatch | Cursor | Refusal:
        """A step inside the reasoning. Its end is shown to the triggers, as it may be one."""
        ends = [end.encode() for end in marks.ends]
        if not (found := [at for end in ends if (at := text.find(end)) >= 0]):
            return replace(self, thoughts=text[-max(map(len, ends)) :])
        rest = text[min(found) :]
        ending = token if rest == token.piece else Token(NO_ID, rest)
        return replace(self, thoughts=None).advance(ending)

    def _replay(self, tokens: Sequence[Token], text: bytes, start: int) -> Cursor | Refusal:
        fed = feed(self.start, _last_bytes(tokens, len(text) - start))
        if not fed.refusal:
            return fed.cursor
        # Counted from the last token's start, as for any other refusal.
        before = len(text[start:].decode(errors="ignore")) - len(tokens[-1].text)
        return replace(fed.refusal, offset=max(fed.offset - before, 0))


def trigger_finder(
    activation: Activation, start: Cursor, tokenizer: Tokenizer | None
) -> TriggerFinder:
    if not (activation.triggers or activation.trigger_patterns or activation.trigger_tokens):
        raise TriggerError(
            "trigger-missing",
            "The grammar is lazy but has no trigger, so it would never switch on.",
        )
    named = activation.trigger_tokens
    ids = {_token_id(name, tokenizer) for name in named} if tokenizer else set()
    for word in (*activation.triggers, *(name for name in named if not is_token_id(name))):
        _require_opening(word, start, tokenizer)
    sources = (*map(regex.escape, activation.triggers), *activation.trigger_patterns)
    patterns = [_compile(source) for source in sources]

    def find(token: Token, text: bytes) -> int | None:
        if token.id in ids:
            return len(text) - len(token.piece)
        starts = (_find(pattern, text) for pattern in patterns)
        return next((at for at in starts if at is not None), None)

    return find


def _last_bytes(tokens: Sequence[Token], count: int) -> list[Token]:
    """The tokens that hold the last `count` bytes, the first one cut to fit."""
    tail = []
    for token in reversed(tokens):
        if count <= 0:
            break
        tail.append(token if len(token.piece) <= count else Token(NO_ID, token.piece[-count:]))
        count -= len(token.piece)
    return tail[::-1]


def _token_id(name: str, tokenizer: Tokenizer) -> int:
    token = int(name) if is_token_id(name) else tokenizer.token_named(name)
    if token is None or token >= tokenizer.size:
        raise TriggerError(
            "trigger-invalid", f"{quote(name)} is not one token of this model. Use it as a word."
        )
    return token


def _require_opening(word: str, start: Cursor, tokenizer: Tokenizer | None) -> None:
    if not word:
        raise TriggerError("trigger-invalid", "A trigger is empty.")
    refusal = feed(
        start, tokenizer.split(word, special=True) if tokenizer else [plain(word)]
    ).refusal
    if refusal:
        raise TriggerError(
            "trigger-not-in-grammar",
            f"The trigger {quote(word)} is replayed into the grammar, but root cannot start with "
            f"it: {refusal.reason}.",
            word,
        )


def _compile(source: str) -> regex.Pattern[bytes]:
    try:
        return regex.compile(source.encode())
    except (regex.error, RecursionError) as error:
        raise TriggerError(
            "trigger-invalid", f"The pattern {quote(source)} is not valid: {error}."
        ) from error


def _find(pattern: regex.Pattern[bytes], text: bytes) -> int | None:
    """The start of the first group that matched anything, or else of the whole match."""
    anchored = pattern.pattern.startswith(b"^") and pattern.pattern.endswith(b"$")
    try:
        found = (pattern.fullmatch if anchored else pattern.search)(text, timeout=PATTERN_SECONDS)
    except TimeoutError as error:
        shown = quote(pattern.pattern.decode())
        raise LabError(
            "A trigger is too slow", f"The pattern {shown} backtracks too much."
        ) from error
    if not found:
        return None
    return found.start(next((at for at, group in enumerate(found.groups(), 1) if group), 0))
