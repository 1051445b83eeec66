"""The shapes that single keywords ask for. Combinators are left to `logic`."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.limits import AUTOMATON_STEPS, Budget
from gbnf_lab.convert.regex.scanner import Scanner
from gbnf_lab.convert.schema.meaning.formats import FORMATS
from gbnf_lab.convert.schema.meaning.shapes import (
    ANYTHING,
    NEVER,
    WHOLE,
    Array,
    Bound,
    Contains,
    Gap,
    KeySet,
    Literals,
    Number,
    Object,
    Shape,
    String,
    Term,
    term_of,
)
from gbnf_lab.convert.schema.reading.nodes import SchemaNode
from gbnf_lab.grammar.build.expressions import Nonterminal
from gbnf_lab.grammar.regex.ecmascript import PatternError, respell
from gbnf_lab.grammar.regex.patterns import parse_pattern
from gbnf_lab.text import quote, shorten

_TYPES: dict[str, Shape] = {
    "object": Object(),
    "array": Array(),
    "string": String(),
    "number": Number(),
    "integer": Number(steps=(WHOLE,), is_integer=True),
    "boolean": Literals(("true", "false")),
    "null": Literals(("null",)),
}
_SIZES: dict[str, type[String | Array | Object]] = {
    "Length": String,
    "Items": Array,
    "Properties": Object,
}
_NUMBER_FORMATS = ("int32", "int64", "uint32", "uint64", "float", "double")


def only(*constrained: Shape) -> list[Shape]:
    """Shapes for a keyword that constrains its own type, and lets the others pass."""
    by_type = {type(shape): shape for shape in constrained}
    return [by_type.get(type(shape), shape) for shape in ANYTHING]


def _exactly(value: Any, path: JsonPath) -> Term:
    return (SchemaNode(path[:-1], {"const": value}, {"const": str(path[-1])}),)


def _enumerated(values: list[Any], path: JsonPath) -> list[Shape]:
    words = {True: "true", False: "false", None: "null"}
    shapes: list[Shape] = [
        String(tuple(dict.fromkeys(value for value in values if isinstance(value, str)))),
        Number(tuple(dict.fromkeys(filter(is_number, values)))),
        Literals(tuple({words[v]: None for v in values if v is None or isinstance(v, bool)})),
    ]
    shapes = [shape for shape in shapes if getattr(shape, "values", None)]
    for value in values:
        if isinstance(value, list):
            items = tuple(_exactly(item, path) for item in value)
            shapes.append(Array(items, low=len(value), high=len(value)))
        elif isinstance(value, dict):
            named = tuple((key, _exactly(item, path)) for key, item in value.items())
            closed = ((KeySet(but_names=frozenset(value)), NEVER),)
            shapes.append(Object(named, closed, tuple(value), listed=tuple(value)))
    return shapes


class Assertions:
    """The source of the shapes that single keywords ask for."""

    def __init__(self, dot_all: bool, work: Budget) -> None:
        self._work = work
        self.budget = Budget(AUTOMATON_STEPS)
        self._dot_all = dot_all
        self._scanners: dict[tuple[str, bool], Scanner] = {}

    def shapes(self, node: SchemaNode, keyword: str) -> list[Shape] | None:
        """The keyword's shapes, or None if it asks nothing by itself."""
        value, path = node.keywords[keyword], node.at(keyword)
        if keyword == "type":
            return [_TYPES[name] for name in value]
        if keyword in ("enum", "const"):
            values = value if keyword == "enum" else [value]
            return [replace(shape, origins=(path,)) for shape in _enumerated(values, path)]
        if keyword == "format" and value in _NUMBER_FORMATS:
            return only(Number(gaps=(Gap(path, 'state the range as "minimum" and "maximum"'),)))
        try:
            shape = self._shape(node, keyword, value)
        except PatternError as error:
            gaps = (Gap(path, f"{error.reason} (character {error.span.start + 1} of the pattern)"),)
            if keyword == "pattern":
                return only(String(gaps=gaps))
            if keyword == "additionalProperties":
                gaps = (Gap(path, 'it depends on "patternProperties", which is not enforced'),)
            return only(Object(gaps=gaps, is_opened=True))
        return only(replace(shape, origins=(path,))) if shape else None

    def _scanner(self, source: str, *, is_format: bool = False) -> Scanner:
        if (source, is_format) not in self._scanners:
            respelled = respell(FORMATS[source] if is_format else source)
            self._work.spend(100 + 5 * respelled.weight)
            body = parse_pattern(respelled, whole=is_format, dot_all=self._dot_all)
            if is_format:
                body = Nonterminal(source, body, is_shared=True)
            self._scanners[source, is_format] = Scanner(body, self.budget)
        return self._scanners[source, is_format]

    def _shape(self, node: SchemaNode, keyword: str, value: Any) -> Shape | None:
        if keyword[3:] in _SIZES:
            sized = _SIZES[keyword[3:]]
            return sized(low=value) if keyword.startswith("min") else sized(high=value)
        match keyword:
            case "minimum" | "exclusiveMinimum":
                return Number(low=Bound(Fraction(value), keyword != "minimum"))
            case "maximum" | "exclusiveMaximum":
                return Number(high=Bound(Fraction(value), keyword != "maximum"))
            case "multipleOf":
                return Number(steps=((Fraction(value), True),))
            case "format" if value not in FORMATS:
                reason = f"there is no grammar for the format {quote(shorten(value, 40))}"
                return String(gaps=(Gap(node.at(keyword), reason),))
            case "pattern" | "format":
                return String(
                    patterns=((self._scanner(value, is_format=keyword == "format"), True),)
                )
        return _array(node, keyword, value) or self._object(node, keyword, value)

    def _object(self, node: SchemaNode, keyword: str, value: Any) -> Object | None:
        match keyword:
            case "required":
                return Object(required=tuple(dict.fromkeys(value)))
            case "propertyNames":
                return Object(names=term_of(value))
            case "properties":
                named = tuple((key, term_of(schema)) for key, schema in value.items())
                return Object(named, listed=tuple(value), evaluated=tuple(value), is_described=True)
            case "patternProperties":
                ruled = tuple((KeySet(self._scanner(p)), term_of(v)) for p, v in value.items())
                evaluated = tuple(map(self._scanner, value))
                return Object(ruled=ruled, evaluated=evaluated, is_described=True)
            case "additionalProperties":
                names = frozenset(node.keywords.get("properties", ()))
                patterns = tuple(map(self._scanner, node.keywords.get("patternProperties", ())))
                return Object(
                    ruled=((KeySet(None, names, patterns), term_of(value)),), is_opened=True
                )
        return None


def _array(node: SchemaNode, keyword: str, value: Any) -> Array | None:
    match keyword:
        case "prefixItems":
            return Array(tuple(map(term_of, value)), evaluated=len(value))
        case "items":
            skipped = ((),) * len(node.keywords.get("prefixItems", ()))
            if term_of(value) == NEVER:
                return Array(high=len(skipped), has_items=True)
            return Array(skipped, term_of(value), has_items=True)
        case "contains":
            low, high = node.keywords.get("minContains", 1), node.keywords.get("maxContains")
            return Array(contains=(Contains(term_of(value), 0, low, high),))
        case "uniqueItems" if value and node.keywords.get("maxItems", 2) > 1:
            return Array(gaps=(Gap(node.at(keyword), "a grammar cannot compare items"),))
    return None
