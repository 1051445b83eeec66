"""Finds the special tokens in a prompt's text, but none in what people typed."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from gbnf_lab.models.chat.request import Json
from gbnf_lab.models.protocol import Spans
from gbnf_lab.text import require_utf8

# Private-use characters. One that the chat lacks breaks up its look-alikes of special tokens.
_SHIELDS = range(0xE000, 0xF900)


class SpecialSplitter:
    """A splitter of texts into plain text and special tokens in turn, with text at both ends."""

    def __init__(self, specials: Iterable[str]) -> None:
        longest_first = sorted(filter(None, specials), key=len, reverse=True)
        either = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._special = re.compile(f"({either})")
        self._special_start = re.compile(f"(?={either}).", re.DOTALL)

    def split_raw(self, text: str, text_spans: Spans) -> list[str]:
        """Splits a raw prompt. A special token that touches one of the spans is text."""
        parts, done = [], 0
        for found in self._special.finditer(text):
            if not any(start < found.end() and found.start() < end for start, end in text_spans):
                parts += [text[done : found.start()], found[0]]
                done = found.end()
        return [*parts, text[done:]]

    def split_rendered(self, body: Json, render: Callable[[Json], str]) -> list[str]:
        """Renders a chat, and splits it at only those special tokens that the template wrote."""
        typed = "\0".join(_texts(body))
        require_utf8(typed, "chat")
        if not self._special.search(typed):
            return self._special.split(render(body))
        shield = next(c for c in map(chr, _SHIELDS) if c not in typed and _escaped(c) not in typed)
        text = render(self._shielded(body, shield)).replace(_escaped(shield), shield)
        return [part.replace(shield, "") for part in self._special.split(text)]

    def _shielded(self, value: Any, shield: str) -> Any:
        if isinstance(value, str):
            return self._special_start.sub(lambda start: start[0] + shield, value)
        if isinstance(value, dict):
            return dict(self._shielded(list(item), shield) for item in value.items())
        return [self._shielded(item, shield) for item in value] if type(value) is list else value


def _escaped(character: str) -> str:
    """The character as a template writes it in ASCII JSON."""
    return json.dumps(character)[1:-1]


def _texts(body: Json) -> list[str]:
    texts: list[str] = []
    values: list[Any] = [body]
    for value in values:
        if type(value) is str:
            texts.append(value)
        elif type(value) is dict:
            texts += value
            values += value.values()
        elif type(value) is list:
            values += value
    return texts
