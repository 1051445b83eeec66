"""Checks a finished reply against its schema, for the keywords that a grammar could not enforce."""

import functools
import re
import time
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

import regex
from jsonschema import Draft202012Validator, ValidationError, validators

from gbnf_lab.convert.documents.document import NotationError
from gbnf_lab.convert.documents.json_text import is_number, json_text, parse_json
from gbnf_lab.convert.documents.paths import containers, shown_pointer
from gbnf_lab.convert.result import Neighbour
from gbnf_lab.convert.schema.meaning.formats import FORMATS, LENGTH_LIMITS
from gbnf_lab.convert.schema.reading.keywords import DEPENDENCIES, KEYWORDS, REFERENCE
from gbnf_lab.convert.schema.reading.nodes import SchemaNode
from gbnf_lab.convert.schema.reading.schemas import read_schemas
from gbnf_lab.grammar.diagnostics import locate
from gbnf_lab.grammar.regex.ecmascript import PatternError, respell
from gbnf_lab.grammar.regex.patterns import unrolled_size
from gbnf_lab.text import inert, quote, shorten

_SECONDS = 2.0
_MAX_MESSAGES = 20
_MAX_PATTERN_MINIMUM = 100_000  # `regex` unrolls a repeat's minimum in memory.
# Where Python's meaning is not ECMAScript's, each with the flag that calls for Python's.
_RESPELLINGS = {
    "$": (r"\Z", "m"),
    ".": (r"[^\n\r\u2028\u2029]", "s"),
    r"\b": (r"(?a:\b)", "u"),
    r"\B": (r"(?a:\B)", "u"),
}
_DATA = ("enum", "const")
_STOCK = Draft202012Validator.VALIDATORS
_WORDING = {
    "uniqueItems": "has the same item twice",
    "anyOf": 'matches none of the schemas in "anyOf"',
    "oneOf": 'does not match exactly one of the schemas in "oneOf"',
    "not": 'matches the schema in "not"',
    "contains": 'has no item that matches "contains"',
    None: "is not allowed",
}


def violations(schema_source: str, reply: str, neighbours: Sequence[Neighbour] = ()) -> list[str]:
    """Why the reply fails the schema; empty if it passes. The schema must be one that converts."""
    try:
        value = parse_json(reply)
    except NotationError as error:
        line, column = locate(reply, error.offset)
        return [f"The reply is not JSON at line {line}, column {column}: {error.reason}."]
    forms = _forms(schema_source, tuple(neighbours))
    name = value.get("name") if isinstance(value, dict) else None
    if not (root := forms.get(name if isinstance(name, str) else None) or forms.get(None)):
        return ['The reply is not a call: its "name" is none of the tools.']
    try:
        messages = dict.fromkeys(
            map(_describe, islice(_Validation(value).errors(root), _MAX_MESSAGES))
        )
    except TimeoutError, RecursionError, MemoryError:
        return ["The reply could not be checked: the schema takes too long or nests too deep."]
    return list(messages)


@functools.lru_cache(maxsize=8)
def _forms(schema_source: str, neighbours: tuple[Neighbour, ...]) -> dict[str | None, SchemaNode]:
    """The schema of each tool's call, and under None that of a reply that is no call."""
    return {reply.tool: reply.node for reply in read_schemas(schema_source, neighbours).replies}


def _describe(error: ValidationError) -> str:
    keyword = None if error.validator is None else str(error.validator)
    expected: Any = error.validator_value
    value: Any = error.instance
    if keyword == "required":
        missing = ", ".join(quote(key) for key in expected if key not in value)
        problem = f"lacks the required {missing}"
    elif keyword in _WORDING:
        problem = _WORDING[keyword]
    elif keyword in _DATA or not isinstance(expected, dict | bool):
        shown = json_text(expected)
        problem = f'fails "{keyword}": {inert(shorten(shown, 120))}'
    else:
        problem = f'has a member that "{keyword}" does not allow'
    return f"The value at {shown_pointer(tuple(error.absolute_path))} {problem}."


class _Validation:
    """One validation by `jsonschema`, with exact numbers, ECMAScript patterns and a deadline."""

    def __init__(self, value: Any) -> None:
        self._value = value
        self._keys = {k for _, inner in containers(value) if isinstance(inner, dict) for k in inner}
        self._deadline = time.monotonic() + _SECONDS
        self._compiled: dict[str, regex.Pattern[str] | None] = {}
        self._numbers: dict[SchemaNode, int] = {}
        self._nodes: list[SchemaNode] = []

    def errors(self, root: SchemaNode) -> Iterator[ValidationError]:
        schema = self._reference(root)
        definitions = {str(number): self._export(node) for number, node in enumerate(self._nodes)}
        keywords = _STOCK | {
            "pattern": self._pattern,
            "format": self._format,
            "multipleOf": _multiple_of,
        }
        checker = Draft202012Validator.TYPE_CHECKER.redefine(
            "integer", lambda _, value: is_number(value) and value == int(value)
        )
        timed = {name: self._timed(check) for name, check in keywords.items()}
        validator = validators.extend(Draft202012Validator, timed, type_checker=checker)  # type: ignore[no-untyped-call]
        yield from validator(schema | {"$defs": definitions}).iter_errors(self._value)

    def _time_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def _timed(self, check: Any) -> Any:
        def timed(*arguments: Any) -> Any:
            self._time_left()
            return check(*arguments)

        return timed

    def _reference(self, node: SchemaNode) -> dict[str, Any]:
        if self._numbers.setdefault(node, len(self._nodes)) == len(self._nodes):
            self._nodes.append(node)
        return {"$ref": f"#/$defs/{self._numbers[node]}"}

    def _export(self, value: Any) -> Any:
        """A node as a plain 2020-12 schema, with no ids and no references but to `$defs`."""
        if isinstance(value, list):
            return list(map(self._export, value))
        if isinstance(value, dict):
            return {key: self._export(inner) for key, inner in value.items()}
        if not isinstance(value, SchemaNode):
            return value
        if value.keywords.get("enum") == []:
            return False
        schema: dict[str, Any] = {}
        applied = []
        for keyword, inner in value.keywords.items():
            if KEYWORDS[keyword] is REFERENCE:
                applied.append(self._reference(inner))
            elif KEYWORDS[keyword] is DEPENDENCIES:
                applied.append({"dependentSchemas": self._export(inner)})
            elif keyword == "allOf":
                applied += self._export(inner)
            elif keyword == "patternProperties":
                schema[keyword] = self._by_matching_keys(inner)
            else:
                schema[keyword] = inner if keyword in _DATA else self._export(inner)
        return schema | {"allOf": applied}

    def _by_matching_keys(self, schemas: dict[str, SchemaNode]) -> dict[str, Any]:
        """`patternProperties` with each pattern replaced by the keys that it matches.

        `jsonschema` would run the patterns itself, with no time limit.
        """
        exported = {}
        for number, (pattern, node) in enumerate(schemas.items()):
            keys = [key for key in self._keys if self._search(pattern, key) is not False]
            listing = "|".join(map(re.escape, keys)) if keys else "(?!)"
            is_usable = self._compile(pattern) is not None
            exported[rf"(?#{number})\A(?:{listing})\Z"] = self._export(node) if is_usable else True
        return exported

    def _compile(self, pattern: str) -> regex.Pattern[str] | None:
        if pattern not in self._compiled:
            self._time_left()
            self._compiled[pattern] = _compile(pattern)
        return self._compiled[pattern]

    def _search(self, pattern: str, text: str) -> bool | None:
        """Whether the pattern matches, or None if it is unusable, of which the user was warned."""
        compiled = self._compile(pattern)
        return compiled and bool(compiled.search(text, timeout=self._time_left()))

    def _pattern(self, _: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and self._search(pattern, value) is False:
            yield ValidationError("pattern")

    def _format(self, _: Any, name: str, value: Any, __: Any) -> Iterator[ValidationError]:
        if name in FORMATS:
            yield from self._pattern(_, f"^(?:{FORMATS[name]})$", value, __)
        if name in LENGTH_LIMITS:
            yield from self._pattern(_, LENGTH_LIMITS[name].check, value, __)


def _compile(pattern: str) -> regex.Pattern[str] | None:
    try:
        respelled = respell(pattern)
        if unrolled_size(respelled) > _MAX_PATTERN_MINIMUM:
            return None
        flags = "".join(re.findall(r"\(\?([a-z]+)", pattern))
        differing = {piece: new for piece, (new, flag) in _RESPELLINGS.items() if flag not in flags}
        return regex.compile("".join(differing.get(piece, piece) for piece, _ in respelled.pieces))
    except PatternError, regex.error:
        return None


def _multiple_of(_: Any, step: int | Decimal, value: Any, __: Any) -> Iterator[ValidationError]:
    if is_number(value) and Fraction(value) % Fraction(step):
        yield ValidationError("multipleOf")
