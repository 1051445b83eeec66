"""kbnf, as the child process drives it."""

import copy
import functools
from collections.abc import Iterable
from typing import Any

import kbnf
import numpy as np

from gbnf_lab.constraints.engines.protocol import EngineError, EngineGrammar, EngineVocabulary, Step
from gbnf_lab.files import MEGABYTE

_MAX_REGEX_BYTES = 32 * MEGABYTE
_WRAPPER = "gbnf_lab_whole_text"
_SEAL = "\x01sealed\x02"


class KbnfLibrary:
    """The kbnf package, with its form of one vocabulary."""

    def __init__(self, vocabulary: EngineVocabulary) -> None:
        self.size = len(vocabulary.pieces)
        self.bytes = _vocabulary(bytes([byte]) for byte in range(256))
        self._pieces = vocabulary.pieces

    @functools.cached_property
    def tokens(self) -> Any:
        return _vocabulary(self._pieces)

    def compile(self, recipe: EngineGrammar) -> KbnfEngine:
        return KbnfEngine(self, recipe.text)


class KbnfEngine:
    """A kbnf matcher. It cannot try text without taking it, so text is tried on copies.

    What is copied knows only single bytes and has no cache. A second engine makes the masks.
    """

    reads_bytes_only = False  # It finishes after the token in which `start` is first complete.

    def __init__(self, library: KbnfLibrary, grammar: str) -> None:
        self._library = library
        self._grammar = grammar
        self._start = _compile(grammar, library.bytes)
        self._masker: Any = None
        self.restart()

    def restart(self) -> None:
        self._engine = copy.copy(self._start)
        self._text = bytearray()
        self._masked: int | None = None  # How much of the text the masker has read.
        self._is_whole = False

    def take(self, step: Step) -> None:
        self._is_whole = self.complete(step[1])
        self._engine.try_accept_new_bytes(step[1])
        self._text += step[1]

    def refuses_at(self, step: Step) -> int | None:
        if _after(self._engine, piece := step[1]):
            return None
        engine, read, fits, fails = self._engine, 0, 0, len(piece)
        while fails - fits > 1:
            middle = (fits + fails) // 2
            if not (moved := _after(engine, piece[read:middle])):
                fails = middle
                continue
            fits = middle
            if not moved.is_finished():
                engine, read = moved, middle
        return fits

    def finished(self) -> bool:
        return bool(self._engine.is_finished())

    def complete(self, prefix: bytes) -> bool:
        if not prefix:
            return self._is_whole
        if not _after(self._engine, prefix).is_finished():
            return False
        if not _after(self._engine, prefix[:-1]).is_finished():
            return True
        # Finished within the piece, and kbnf does not say whether the rest is whole as well.
        sealed = _after(self._sealed, bytes(self._text) + prefix + _SEAL.encode())
        return bool(sealed and sealed.is_finished())

    def next_bytes(self, prefix: bytes) -> bytes:
        engine = _after(self._engine, prefix)
        engine.compute_allowed_token_ids()
        return bytes(engine.get_allowed_token_ids_from_last_computation())

    def next_tokens(self, prefix: bytes) -> list[str]:
        return []

    def mask(self) -> bytes:
        if self._masker is None:
            self._masker = _compile(self._grammar, self._library.tokens, caches=True)
        masker, mask = self._masker, np.zeros(self._library.size, np.bool_)
        if self._masked is None:
            masker.reset()
        if unread := bytes(self._text[self._masked :]):
            masker.try_accept_new_bytes(unread)
        self._masked = len(self._text)
        masker.compute_allowed_token_ids()
        if len(ids := np.empty(masker.get_number_of_allowed_token_ids(), np.intp)):
            masker.write_allowed_token_ids_to_buffer(ids.ctypes.data, len(ids))
        mask[ids] = True
        return np.packbits(mask, bitorder="little").tobytes()

    @functools.cached_property
    def _sealed(self) -> Any:
        grammar = f'{self._grammar}\n{_WRAPPER} ::= start "{_SEAL}";'
        return _compile(grammar, self._library.bytes, start=_WRAPPER)


def _after(engine: Any, text: bytes) -> Any:
    """The engine after the text, or None if it is refused. The given one stays where it is."""
    if not text:
        return engine
    moved = copy.copy(engine)
    try:
        moved.try_accept_new_bytes(text)
    except BaseException:  # Undoing refused text can panic, which is one more reason for a copy.
        return None
    return moved


def _vocabulary(pieces: Iterable[bytes]) -> Any:
    tokens = {token: kbnf.Token(piece) for token, piece in enumerate(pieces) if piece}
    return kbnf.Vocabulary(tokens, dict.fromkeys(tokens, ""))


def _compile(grammar: str, vocabulary: Any, *, caches: bool = False, start: str = "start") -> Any:
    config = kbnf.Config()
    regexes, engine = config.regex_config, config.engine_config  # These are copies.
    regexes.max_memory_usage = _MAX_REGEX_BYTES
    if not caches:
        regexes.min_tokens_required_for_eager_regex_cache = None
    engine.cache_enabled = caches
    config.regex_config, config.engine_config, config.start_nonterminal = regexes, engine, start
    try:
        return kbnf.InternalEngine(grammar, vocabulary, config)
    except ValueError as error:
        raise EngineError(str(error)) from error
