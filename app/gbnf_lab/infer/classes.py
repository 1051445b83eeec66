"""The class of characters that a field's samples suggest."""

from collections import Counter
from collections.abc import Iterable

from gbnf_lab.grammar.build import charsets
from gbnf_lab.grammar.build.charsets import CharSet

LOWER = charsets.span(ord("a"), ord("z"))
UPPER = charsets.span(ord("A"), ord("Z"))
SPACE = charsets.of(" ")
HEX_LETTERS = charsets.of("abcdef"), charsets.of("ABCDEF")
_CONTROLS = charsets.span(0, 0x1F)
_ACCENTED = charsets.span(0xC0, 0x24F)
_OTHER_SCRIPTS = charsets.span(0x250, 0xD7FF)


def widened(texts: Iterable[str]) -> CharSet:
    """The characters seen, each with its whole alphabet."""
    members = charsets.of("".join(texts))
    for whole in (LOWER, UPPER, charsets.DIGITS, _ACCENTED, _OTHER_SCRIPTS):
        if members & whole:
            members |= whole
    return members


def all_but(delimiters: str, texts: Iterable[str]) -> CharSet:
    """Any character on a line, apart from those delimiters that the texts do not hold."""
    return ~(_CONTROLS | charsets.of(delimiters)) | charsets.of("".join(texts))


def has_rare_marks(texts: Iterable[str]) -> bool:
    """Whether few texts hold some mark, which hints at others that none of them shows."""
    holders = Counter(character for text in texts for character in set(text))
    return any(count <= 2 and not one.isalnum() for one, count in holders.items())
