"""Lazy grammars, with llama.cpp's semantics: what fires is replayed into the grammar."""

import regex

from gbnf_lab.constraints.judge import feed
from gbnf_lab.constraints.protocol import Cursor, Token, Tokenizer, plain
from gbnf_lab.errors import CheckError, LabError
from gbnf_lab.generation.activation.state import Watcher
from gbnf_lab.generation.request import Activation
from gbnf_lab.text import quote

PATTERN_SECONDS = 1.0


class TriggerError(CheckError):
    """Settings under which the grammar could never take hold."""

    def __init__(self, code: str, message: str, trigger: str = "") -> None:
        super().__init__("The grammar could never start", message)
        self.code = code
        self.trigger = trigger


def trigger_watcher(activation: Activation, start: Cursor, tokenizer: Tokenizer | None) -> Watcher:
    if not (activation.triggers or activation.trigger_patterns or activation.trigger_tokens):
        raise TriggerError(
            "trigger-missing",
            "The grammar is lazy but has no trigger, so it would never switch on.",
        )
    named = activation.trigger_tokens
    ids = {_token_id(name, tokenizer) for name in named} if tokenizer else set()
    for word in (*activation.triggers, *(name for name in named if not name.isdecimal())):
        _require_opening(word, start, tokenizer)
    sources = (*map(regex.escape, activation.triggers), *activation.trigger_patterns)
    patterns = [_compile(source) for source in sources]

    def watch(token: Token, text: bytes) -> int | None:
        if token.id in ids:
            return len(text) - len(token.piece)
        starts = (_find(pattern, text) for pattern in patterns)
        return next((at for at in starts if at is not None), None)

    return watch


def _token_id(name: str, tokenizer: Tokenizer) -> int:
    token = int(name) if name.isdecimal() and len(name) < 12 else tokenizer.token_named(name)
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
