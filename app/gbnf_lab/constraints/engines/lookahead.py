"""What can come next, worked out from an engine that only says which bytes it takes."""

import collections
import functools
import itertools
from collections.abc import Iterator

from gbnf_lab.constraints.engines.protocol import EngineMatcher
from gbnf_lab.constraints.protocol import END_OF_TEXT
from gbnf_lab.grammar.syntax.characters import write_member
from gbnf_lab.text import quote

MAX_FORCED = 256
MAX_SHOWN = 24  # Bytes of forced text in a label.
MAX_SEARCHED = 600  # Texts that the search for a completion may try.
MAX_LISTED = 3  # More characters than this are shown as a class.
MAX_PARTIAL = 12  # Beginnings of characters that a label may look into.

_LEAD_BYTES = frozenset(range(0xC2, 0xF5))


class Lookahead:
    """What can come next in an engine. Its answers are kept for as long as they hold."""

    def __init__(self, engine: EngineMatcher) -> None:
        self._engine = engine
        self._known: dict[bytes, bytes] = {}

    def move(self, piece: bytes | None) -> None:
        """Notes that the engine has taken a piece, or with None that it has gone elsewhere."""
        known, self._known = self._known, {}
        if piece and self._engine.reads_bytes_only:
            self._known = {k[len(piece) :]: v for k, v in known.items() if k.startswith(piece)}

    def forced(self, prefix: bytes = b"", most: int = MAX_FORCED) -> bytes:
        engine, text = self._engine, prefix
        while len(text) - len(prefix) < most and len(options := self._next(text)) == 1:
            if engine.complete(text) or engine.next_tokens(text):
                break
            text += options
        return text[len(prefix) :]

    def labels(self, prefix: bytes = b"", refused: str = "") -> list[str]:
        """The names of what can follow the prefix. `refused` is a character known not to fit."""
        found = self._text_labels(prefix, refused) + self._engine.next_tokens(prefix)
        return [*found, END_OF_TEXT] if self._engine.complete(prefix) else found

    def completion(self) -> str | None:
        """A text that finishes the grammar. Inside a character, it starts after that one."""
        for text in itertools.islice(self._shortest_first(), MAX_SEARCHED):
            if self._engine.complete(text):
                return text.decode(errors="ignore")
        return None

    def _shortest_first(self) -> Iterator[bytes]:
        yield b""
        waiting = collections.deque([b""])
        while waiting and len(text := waiting.popleft()) < MAX_FORCED:
            for byte in self._next(text):
                waiting.append(text + bytes([byte]))
                yield waiting[-1]

    def _next(self, prefix: bytes) -> bytes:
        if prefix not in self._known:
            self._known[prefix] = self._engine.next_bytes(prefix)
        return self._known[prefix]

    def _text_labels(self, prefix: bytes, refused: str) -> list[str]:
        if not (options := self._next(prefix)):
            return []
        if options[0] >> 6 == 2:
            return ["the rest of a character"]
        # A long prefix is costly to look past, so the forced text is left at its first character.
        most = MAX_SHOWN if len(prefix) < MAX_FORCED else 0
        if forced := self.forced(prefix, most).decode(errors="ignore"):
            return [quote(forced)]
        codes = [byte for byte in options if byte < 0x80]
        if _LEAD_BYTES.issubset(options):
            barred = sorted({*range(0x80), *map(ord, refused)}.difference(codes))
            return [f"[^{_members(tuple(barred))}]" if barred else "any character"]
        wide = self._wide_characters(prefix, options[len(codes) :])
        codes += wide or []
        labels = [quote(chr(code)) for code in codes]
        if len(codes) > MAX_LISTED:
            labels = [f"[{_members(tuple(codes))}]"]
        return [*labels, "some non-ASCII characters"] if wide is None else labels

    def _wide_characters(self, prefix: bytes, leads: bytes) -> list[int] | None:
        """The non-ASCII characters that fit, or None if there are too many to find out."""
        codes, partial = [], [bytes([lead]) for lead in leads]
        for start in partial:
            if len(partial) > MAX_PARTIAL:
                return None
            for byte in self._next(prefix + start):
                if character := (longer := start + bytes([byte])).decode(errors="ignore"):
                    codes.append(ord(character))
                else:
                    partial.append(longer)
        return sorted(codes)


@functools.lru_cache(maxsize=256)
def _members(codes: tuple[int, ...]) -> str:
    parts = []
    for _, pairs in itertools.groupby(enumerate(codes), lambda pair: pair[1] - pair[0]):
        run = [write_member(code) for _, code in pairs]
        parts.append(f"{run[0]}-{run[-1]}" if len(run) > 2 else "".join(run))
    return "".join(parts)
