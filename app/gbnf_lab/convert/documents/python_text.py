"""A dict as Python prints it. The text is parsed and never run."""

import ast
import re
from bisect import bisect_left
from itertools import accumulate
from typing import Any

from gbnf_lab.convert.documents.document import (
    Document,
    Location,
    Locations,
    Notation,
    NotationError,
)
from gbnf_lab.convert.documents.json_text import TOO_DEEP, exact_number
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.limits import MAX_JSON_DEPTH
from gbnf_lab.grammar.syntax.nodes import Span

_JSON_WORDS = {"true": True, "false": False, "null": None}


def read_python(text: str) -> Document:
    """The document of a Python literal. Raises `NotationError`."""
    reader = _PythonReader(text)
    value = reader.read()
    return Document(text, Notation.PYTHON, value, lambda: reader.locations)


class _PythonReader:
    """The reader of one Python literal, which notes the place of each value."""

    def __init__(self, text: str) -> None:
        self.locations: Locations = {}
        self._text = text
        indent = len(text) - len(text.lstrip("\ufeff \t\r\n"))
        self._code = text[indent:]
        breaks = re.finditer(r"\r\n?|\n", self._code)
        self._lines = [indent, *(indent + found.end() for found in breaks)]
        # `ast` counts columns in bytes.
        widths = (len(character.encode(errors="replace")) for character in text)
        self._bytes = list(accumulate(widths, initial=0))

    def read(self) -> Any:
        try:
            tree = ast.parse(self._code, mode="eval")
        except SyntaxError as error:
            line = self._lines[min(error.lineno or 1, len(self._lines)) - 1]
            offset = min(line + max(error.offset or 1, 1) - 1, len(self._text))
            raise NotationError(offset, error.msg[:1].upper() + error.msg[1:]) from error
        except (ValueError, RecursionError, MemoryError) as error:
            raise NotationError(0, "Python cannot parse it") from error
        return self._value(tree.body, (), None)

    def _span(self, node: ast.expr) -> Span:
        ends = (node.lineno, node.col_offset), (node.end_lineno or 1, node.end_col_offset or 0)
        in_bytes = (self._bytes[self._lines[line - 1]] + column for line, column in ends)
        return Span(*(bisect_left(self._bytes, offset) for offset in in_bytes))

    def _value(self, node: ast.expr, path: JsonPath, key: Span | None) -> Any:
        span = self._span(node)
        self.locations[path] = Location(key, span)
        if len(path) > MAX_JSON_DEPTH:
            raise NotationError(span.start, TOO_DEEP)
        match node:
            case ast.Dict(keys, values):
                return dict(self._member(*pair, path) for pair in zip(keys, values, strict=True))
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item, (*path, n), None) for n, item in enumerate(items)]
            case ast.Constant(None | bool() | str() as value):
                return value
            case ast.Name(word) if word in _JSON_WORDS:
                return _JSON_WORDS[word]
        if (number := exact_number(self._text[span.start : span.end], span.start)) is None:
            raise NotationError(span.start, "This is code, where JSON needs a plain value")
        return number

    def _member(self, key: ast.expr | None, value: ast.expr, path: JsonPath) -> tuple[str, Any]:
        if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
            raise NotationError(self._span(key or value).start, "A key must be a string")
        return key.value, self._value(value, (*path, key.value), self._span(key))
