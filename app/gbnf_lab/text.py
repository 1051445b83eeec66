"""Showing users' and models' text so that it stays text."""

import difflib
import re
from collections.abc import Iterable

from gbnf_lab.errors import LabError

# Control characters, and those that reorder or break a terminal's line.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}


def escape_code_point(code: int) -> str:
    """The numeric escape for a character, as GBNF and Python write it."""
    if code < 0x100:
        return f"\\x{code:02X}"
    return f"\\u{code:04X}" if code < 0x10000 else f"\\U{code:08X}"


def inert(text: str) -> str:
    """The text with whatever a terminal would act on spelled out. Newlines and tabs stay."""
    return _UNSAFE.sub(lambda found: escape_code_point(ord(found[0])), text)


def quote(text: str) -> str:
    """The text on one line in double quotes, which is also its GBNF literal."""
    return '"' + inert("".join(_SHORT_ESCAPES.get(char, char) for char in text)) + '"'


def require_utf8(text: str, what: str) -> None:
    """Python keeps the other bytes of a command's argument as lone surrogates."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise LabError(f"Unreadable {what}", "It holds bytes that are not UTF-8.") from error


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def percent(probability: float) -> str:
    """A probability that never rounds to 0% or 100% unless it is."""
    if 0 < probability < 0.001:
        return "<0.1%"
    if 0.999 < probability < 1 - 1e-9:
        return ">99.9%"
    return f"{probability:.1%}".replace(".0%", "%")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def file_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that a mistyped word most likely meant."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def one_line(text: str) -> str:
    """For lists, where quotes and backslashes read better as they are."""
    return inert(text).replace("\n", "↵").replace("\t", "→")
