"""JSON as text: exact numbers, comments, and the place of each value."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from gbnf_lab.convert.documents.document import (
    Document,
    Location,
    Locations,
    Notation,
    NotationError,
)
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.limits import MAX_JSON_DEPTH, MAX_NUMBER_DIGITS
from gbnf_lab.grammar.syntax.nodes import Span

TOO_DEEP = f"Values may nest {MAX_JSON_DEPTH} deep"

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(
    rf"{_STRING}|[][{{}}]|-?(?:NaN|Infinity|[0-9][-+.eE0-9]*)|true|false|null", re.DOTALL
)
JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)((?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)\Z")
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z)|\A\ufeff)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*+,|(,)(?=\s*+[]}}])", re.DOTALL)
# The usual causes of a fault, by its first character. Python's message leaves them to be guessed.
_SLIPS = {
    "#": "A comment in JSON starts with //",
    "`": "Remove the Markdown fence around it",
    "'": "JSON strings take straight double quotes",
    "“": "JSON strings take straight double quotes",
    "\xa0": "This is a non-breaking space",
}


def read_json(text: str) -> Document:
    """JSON as editors take it, with comments and trailing commas. Raises `NotationError`."""
    strict = _blanked(_LAST_COMMA, _blanked(_COMMENT, text))
    return Document(text, Notation.JSON, parse_json(strict), lambda: locate_json(strict))


def parse_json(text: str) -> Any:
    """The value of strict JSON, with a Decimal for each fraction. Raises `NotationError`."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_JSON_DEPTH:
            raise NotationError(token.start(), TOO_DEEP)
        if token[0][0] not in '"[]{}tfn':
            _require_usable_number(token[0], token.start())
    try:
        return json.loads(text, parse_float=Decimal)
    except json.JSONDecodeError as error:
        slip = _SLIPS.get(text[error.pos : error.pos + 1])
        raise NotationError(error.pos, slip or re.sub("( starting)? at$", "", error.msg)) from error


def exact_number(text: str, offset: int) -> int | Decimal | None:
    """The number that the text is in JSON, if it is one. Raises `NotationError` past the limits."""
    if not (found := JSON_NUMBER.fullmatch(text)):
        return None
    _require_usable_number(text, offset)
    return Decimal(text) if found[1] else int(text)


def _require_usable_number(text: str, offset: int) -> None:
    if text.endswith(("N", "y")):
        raise NotationError(offset, f"{text} is not a JSON number")
    exponent = re.search("[eE][-+]?([0-9]+)", text)
    if len(text) > MAX_NUMBER_DIGITS or (exponent and int(exponent[1]) > MAX_NUMBER_DIGITS):
        reason = f"A number may have {MAX_NUMBER_DIGITS} digits, and an exponent of as much"
        raise NotationError(offset, reason)


def locate_json(text: str) -> Locations:
    """Where each value stands in strict JSON. If it is cut off, open values run to its end."""
    locations: Locations = {}
    tokens = _TOKEN.finditer(text)
    end = 0  # Of the value that was read last.

    def until(closer: str) -> Iterator[re.Match[str]]:
        nonlocal end
        for token in tokens:
            if token[0] == closer:
                end = token.end()
                return
            yield token
        end = len(text)

    def read(token: re.Match[str], path: JsonPath, key: Span | None) -> None:
        nonlocal end
        end = token.end()
        if token[0] == "[":
            for index, item in enumerate(until("]")):
                read(item, (*path, index), None)
        elif token[0] == "{":
            for name in until("}"):
                if member := next(tokens, None):
                    read(member, (*path, json.loads(name[0])), Span(*name.span()))
        locations[path] = Location(key, Span(token.start(), end))

    if first := next(tokens, None):
        read(first, (), None)
    return locations


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """The text with spaces in place of the pattern's group, which keeps the offsets."""
    return pattern.sub(lambda found: " " * len(found[1]) if found[1] else found[0], text)


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def json_text(value: Any, indent: int | str | None = None) -> str:
    """The value as JSON writers usually spell it: with only the escapes that it needs."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=float)
    return text.encode(errors="backslashreplace").decode()
