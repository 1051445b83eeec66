"""JSON as text: exact numbers, and the place of each value in the source."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from gbnf_lab.convert.limits import MAX_JSON_DEPTH, MAX_NUMBER_DIGITS
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import inert, quote, shorten

Path = tuple[str | int, ...]

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]|-?(?:NaN|Infinity|[0-9][-+.eE0-9]*)', re.DOTALL)
_SEPARATOR = re.compile(r"[\s:,\ufeff]*")
_DECODER = json.JSONDecoder()


def parse_json(source: str) -> Any:
    """The value, with a Decimal for each fraction. Raises `json.JSONDecodeError`."""
    depth = 0
    for token in _TOKEN.finditer(source):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > MAX_JSON_DEPTH:
            reason = f"Values may nest {MAX_JSON_DEPTH} deep"
            raise json.JSONDecodeError(reason, source, token.start())
        if token[0][0] not in '"[]{}' and (problem := _number_problem(token[0])):
            raise json.JSONDecodeError(problem, source, token.start())
    # A space in place of the BOM keeps the offsets.
    return json.loads(re.sub("^\ufeff", " ", source), parse_float=Decimal)


def _number_problem(text: str) -> str | None:
    if text.endswith(("N", "y")):
        return f"{text} is not a JSON number"
    exponent = re.search("[eE][-+]?([0-9]+)", text)
    if len(text) > MAX_NUMBER_DIGITS or (exponent and int(exponent[1]) > MAX_NUMBER_DIGITS):
        return f"A number may have {MAX_NUMBER_DIGITS} digits, and an exponent of as much"
    return None


def is_number(value: object) -> bool:
    return isinstance(value, int | Decimal) and not isinstance(value, bool)


def string_text(value: str) -> str:
    """The string as JSON writers usually spell it: with only the escapes that it needs."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def pointer(path: Path) -> str:
    """The JSON pointer, fit for a message."""
    steps = (str(step).replace("~", "~0").replace("/", "~1") for step in path)
    return inert("#" + "".join(f"/{shorten(step, 80)}" for step in steps)).replace("\n", "\\n")


def keyword_at(path: Path) -> str:
    return f"{quote(shorten(str(path[-1]), 80))} at {pointer(path)}" if path else "The schema"


def containers(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every object and array, outer ones first."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict | list):
            yield path, value
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            pending += (((*path, k), v) for k, v in entries if isinstance(v, dict | list))


class Locator:
    """Finds paths in valid JSON. Only the containers on the way are read."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._entries: dict[int, dict[str | int, tuple[Span, int]]] = {}

    def span(self, path: Path) -> Span:
        """The last key on the path, or for an array's item its first character."""
        start = self._skip(0)
        span = Span(start, start + 1)
        for step in path:
            if start not in self._entries:
                self._entries[start] = self._read(start)
            if step not in self._entries[start]:
                break
            span, start = self._entries[start][step]
        return span

    def _skip(self, position: int) -> int:
        found = _SEPARATOR.match(self._source, position)
        return found.end() if found else position

    def _read(self, start: int) -> dict[str | int, tuple[Span, int]]:
        entries: dict[str | int, tuple[Span, int]] = {}
        opener = self._source[start]
        position = self._skip(start + 1)
        while opener in "[{" and self._source[position] not in "]}":
            key, span = len(entries), Span(position, position + 1)
            if opener == "{":
                key, end = _DECODER.raw_decode(self._source, position)
                span, position = Span(position, end), self._skip(end)
            entries[key] = span, position
            position = self._skip(_DECODER.raw_decode(self._source, position)[1])
        return entries
