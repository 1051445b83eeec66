"""llguidance, as the child process drives it."""

import json

from llguidance import LLMatcher, LLParserLimits, LLTokenizer, TokenizerWrapper

from gbnf_lab.constraints.engines.protocol import EngineError, EngineGrammar, EngineVocabulary, Step
from gbnf_lab.constraints.protocol import NO_ID

_SPECIAL = b"\xff"  # llguidance's mark on a token that is not text.
_DEAD_END = "NoExtensionBias"
_SHORT_PREFIX = 64  # Up to here, reading a prefix 256 times costs less than copying the matcher.
# Otherwise the mask holds only the tokenizer's own spelling of forced text, and the probability of
# every other spelling would count as rejected by the grammar.
_NO_FORCING = '\n%llguidance {"no_forcing": true}\n'


class LlguidanceLibrary:
    """The llguidance package, with its form of one vocabulary.

    After the model's tokens come ours: one for each byte, an end, and one that nothing names.

    So plain text needs no model, and the model's end tokens can be named like any others.
    """

    bos_token_id = None

    def __init__(self, vocabulary: EngineVocabulary) -> None:
        self.first_byte = len(vocabulary.pieces)
        self.eos_token_id = self.first_byte + 256
        self.unnamed = self.eos_token_id + 1
        pieces = [*vocabulary.pieces, *(bytes([byte]) for byte in range(256)), b"", b""]
        self.tokens = [
            piece
            if piece and _SPECIAL not in piece and token not in vocabulary.special
            else _SPECIAL + b"<%d>" % token
            for token, piece in enumerate(pieces)
        ]
        self._tokenizer = LLTokenizer(TokenizerWrapper(self))

    def __call__(self, text: bytes) -> list[int]:
        return [self.first_byte + byte for byte in text]

    def compile(self, recipe: EngineGrammar) -> LarkEngine:
        matcher = self._matcher(recipe.text + _NO_FORCING)
        if matcher.is_error():
            # An unfinished grammar must not be told about the line that was added to it.
            raise EngineError(self._matcher(recipe.text).get_error() or matcher.get_error())
        return LarkEngine(self, matcher, recipe)

    def _matcher(self, text: str) -> LLMatcher:
        grammar = json.dumps({"grammars": [{"lark_grammar": text}]})
        limits = LLParserLimits(verbose_errors=False)
        return LLMatcher(self._tokenizer, grammar, log_level=0, limits=limits)


class LarkEngine:
    """An llguidance matcher.

    It never rolls back: llguidance cannot with `stop` or `max_tokens`, and miscounts `<[id]>`.
    """

    def __init__(self, library: LlguidanceLibrary, start: LLMatcher, recipe: EngineGrammar) -> None:
        self._spell = self._library = library
        self._start = start
        self._named = recipe.named
        self._counts_tokens = "max_tokens" in recipe.text
        self.reads_bytes_only = not (recipe.named or self._counts_tokens)
        self.restart()

    def restart(self) -> None:
        self._matcher = self._start.deep_copy()
        self._taken: list[Step] = []
        self._scout: tuple[bytes, LLMatcher] | None = None

    def take(self, step: Step) -> None:
        self._matcher.consume_tokens(self._ids(step))
        _check(self._matcher)
        self._taken.append(step)
        self._scout = None

    def refuses_at(self, step: Step) -> int | None:
        token, piece = step
        ids = self._ids(step)
        if (count := self._count(ids)) == len(ids):
            return None
        if token == NO_ID:
            return count
        if self._library.tokens[token].startswith(_SPECIAL):
            return 0
        return self._matcher.validate_tokens(self._spell(piece[:-1]))

    def finished(self) -> bool:
        return False

    def complete(self, prefix: bytes) -> bool:
        if prefix:
            return bool(self._allowed(prefix, [self._library.eos_token_id]))
        return self._matcher.is_accepting()

    def next_bytes(self, prefix: bytes) -> bytes:
        first = self._library.first_byte
        found = self._allowed(prefix, list(range(first, first + 255)))
        if not found and not self._named and not self.complete(prefix):
            # A lexer that has met a limit refuses everything, and says why only for a mask.
            _mask(self._matcher.deep_copy())
        return bytes([token - first for token in found])

    def next_tokens(self, prefix: bytes) -> list[str]:
        ids = [self._library.unnamed if token is None else token for _, token in self._named]
        found = self._allowed(prefix, ids) if ids else []
        return [label for (label, _), token in zip(self._named, ids, strict=True) if token in found]

    def mask(self) -> bytes:
        if (bits := _mask(self._matcher)) is not None:
            return bits
        # Asking at a dead end breaks the matcher for good.
        taken = self._taken
        self.restart()
        for step in taken:
            self.take(step)
        return bytes(self._library.first_byte // 8 + 1)

    def _ids(self, step: Step) -> list[int]:
        return self._spell(step[1]) if step[0] == NO_ID else [step[0]]

    def _count(self, ids: list[int]) -> int:
        if self._counts_tokens and len(ids) > 1:  # Validating ignores `max_tokens`.
            return self._matcher.deep_copy().try_consume_tokens(ids)
        count = self._matcher.validate_tokens(ids)
        _check(self._matcher)
        return count

    def _allowed(self, prefix: bytes, ids: list[int]) -> list[int]:
        matcher, read = self._near(prefix)
        before = self._spell(prefix[read:])
        validate, fitting = matcher.validate_tokens, len(before)
        found = [token for token in ids if validate([*before, token]) > fitting]
        _check(matcher)
        return found

    def _near(self, prefix: bytes) -> tuple[LLMatcher, int]:
        """A matcher that has read all but a little of the prefix, and how much it has read."""
        if len(prefix) <= _SHORT_PREFIX:
            return self._matcher, 0
        if not self._scout or not prefix[:-1].startswith(self._scout[0]):
            self._scout = prefix[:-1], self._matcher.deep_copy()
            self._scout[1].consume_tokens(self._spell(prefix[:-1]))
        return self._scout[1], len(self._scout[0])


def _mask(matcher: LLMatcher) -> bytes | None:
    """The matcher's mask, or None at a dead end."""
    bits = matcher.compute_bitmask()
    if _DEAD_END in matcher.get_error():
        return None
    _check(matcher)
    return bits


def _check(matcher: LLMatcher) -> None:
    if matcher.is_error():
        raise EngineError(matcher.get_error())
