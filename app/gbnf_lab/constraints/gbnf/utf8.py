"""What the first bytes of a character's UTF-8 tell about it."""

import codecs
from typing import NamedTuple

from gbnf_lab.grammar.syntax.nodes import Ranges

CONTINUATIONS = range(0x80, 0xC0)

# First and last character, continuation bytes and first lead byte, for each longer encoding.
_LENGTHS = (
    (0x80, 0x7FF, 1, 0xC0),
    (0x800, 0xFFFF, 2, 0xE0),
    (0x10000, 0x10FFFF, 3, 0xF0),
)


class PossibleCharacters(NamedTuple):
    """The code points that a character can still become, with `owed` bytes to come."""

    low: int
    high: int
    owed: int

    def after(self, byte: int) -> PossibleCharacters | None:
        bits = 6 * self.owed
        return self.narrowed(self.low >> bits << 6 | byte & 0x3F) if byte in CONTINUATIONS else None

    def narrowed(self, leading_bits: int) -> PossibleCharacters | None:
        """Those that start with the bits, which one more byte has spelled."""
        size = 64 ** (self.owed - 1)
        low, high = (
            max(leading_bits * size, self.low),
            min((leading_bits + 1) * size - 1, self.high),
        )
        return PossibleCharacters(low, high, self.owed - 1) if low <= high else None

    def lie_within(self, characters: Ranges) -> bool:
        """Whether any continuation bytes at all give one of the characters."""
        is_full = self.high - self.low + 1 == 64**self.owed
        return is_full and any(low <= self.low and self.high <= high for low, high in characters)

    def meet(self, characters: Ranges) -> bool:
        return any(low <= self.high and self.low <= high for low, high in characters)


def begin_character(lead: int) -> PossibleCharacters | None:
    """What a character that starts with this byte can become. None if it starts no long one."""
    first, last, owed, first_lead = _LENGTHS[(lead >= 0xE0) + (lead >= 0xF0)]
    return PossibleCharacters(first, last, owed + 1).narrowed(lead - first_lead)


def split_characters(piece: bytes) -> tuple[str, PossibleCharacters | None]:
    """The whole characters of a piece that ends inside one, and what that one can become.

    There are no candidates if the piece is not the start of any UTF-8.
    """
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        whole = decoder.decode(piece)
    except UnicodeDecodeError:
        return "", None
    lead, *rest = decoder.getstate()[0]
    last = begin_character(lead)
    for byte in rest:
        last = last and last.after(byte)
    return whole, last


def still_owed(owed: int, piece: bytes) -> int | None:
    """Continuation bytes due after the piece, by llama.cpp's lenient count; None if it objects."""
    if any(byte >> 6 != 2 for byte in piece[:owed]):
        return None
    index = owed
    while index < len(piece):
        if (lead := piece[index]) >> 6 == 2:
            return None
        index += 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    return index - len(piece)
