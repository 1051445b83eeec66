"""What the engines do with strings, numbers and listed values. Each function names the rule."""

from collections.abc import Collection

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.grammar.build.expressions import ANY_TEXT, lengths
from gbnf_lab.production.engines.converter.bounds import BOUNDS, check_counts, check_integer
from gbnf_lab.production.engines.converter.forms import KNOWN_FORMATS
from gbnf_lab.production.engines.converter.keywords import (
    ANY_TYPE,
    binding,
    failed_by,
    holds_for_lengths,
    values_of,
)
from gbnf_lab.production.engines.converter.objects import literal_quirk
from gbnf_lab.production.engines.converter.patterns import check_pattern, pattern_meaning
from gbnf_lab.production.engines.converter.rulebook import Rulebook, byte_length
from gbnf_lab.production.engines.faults import Site
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk
from gbnf_lab.text import quote, shorten

_LENGTHS = ("minLength", "maxLength")
_FORMAT_LENGTHS = {"date": (10, 10), "time": (9, 18), "date-time": (20, 29), "uuid": (36, 36)}
_READ_ELSEWHERE = (
    *("type", "enum", "const", "allOf", "anyOf", "pattern", "format", *_LENGTHS),
    *("properties", "required", "additionalProperties", "items", "prefixItems"),
    *("minItems", "maxItems"),
)


def report_skipped(site: Site, keywords: Collection[str], winner: str) -> None:
    """Reports keywords that are not read. `winner` is the one that chose the schema's form."""
    for keyword in keywords:
        if keyword == "format" and site.schema[keyword] not in KNOWN_FORMATS:
            site.hits(Quirk.FORMAT, keyword, detail=quote(shorten(site.schema[keyword], 40)))
        elif keyword in _READ_ELSEWHERE or winner in ("$ref", "enum", "const"):
            site.hits(Quirk.SHADOWED, keyword, detail=f'"{winner}"')
        else:
            site.hits(Quirk.NUMBER_BOUND if keyword in BOUNDS else Quirk.KEYWORD, keyword)


def read_values(site: Site, name: str, rules: Rulebook) -> str:
    keyword = "const" if "const" in site.schema else "enum"
    if not (values := values_of(site.schema) or []):
        site.hits(Quirk.UNTIDY, keyword)
    if quirk := literal_quirk(values):
        site.hits(quirk, keyword)
    report_skipped(site, failed_by(values, site.schema, [keyword]), keyword)
    return rules.add_values(name, site.schema, values)


def read_string(site: Site, name: str, rules: Rulebook) -> str:
    schema = site.schema
    if site.engine is Engine.LLAMA_CPP and ("pattern" in schema or "format" in schema):
        _check_unread_values(site)
    if "pattern" in schema:
        check_pattern(site)
        pattern = str(schema["pattern"])
        _report_beside(site, "pattern", lengths(pattern_meaning(pattern) or ANY_TEXT))
        counted = pattern.count("{") * (2 * len(name) + 12)
        return rules.add(name, schema, 20 + byte_length(pattern) * 5 // 4 + counted)
    if (format_name := schema.get("format")) in KNOWN_FORMATS:
        kind = format_name.rstrip("12345")
        if kind.startswith("date"):
            site.hits(Quirk.MONTH_LENGTH, "format")
        _report_beside(site, "format", _FORMAT_LENGTHS[kind])
        rule = rules.built_in(kind)
        return rule if kind == "uuid" else rules.add(name, schema, len(f"{rule}-string"))
    check_counts(site, *_LENGTHS)
    report_skipped(site, binding(schema, ["string"], _LENGTHS), "type")
    if any(keyword in schema for keyword in _LENGTHS):
        return rules.add(name, schema, 24 + len(rules.built_in("char")))
    return rules.built_in("string")


def _report_beside(site: Site, winner: str, span: tuple[int, int | None]) -> None:
    """`span` has the least and the most length that the winning keyword writes."""
    skipped = binding(site.schema, ["string"], [winner])
    report_skipped(
        site, [k for k in skipped if not holds_for_lengths(k, site.schema, span)], winner
    )


def _check_unread_values(site: Site) -> None:
    """The vendored converter minds a malformed value even in a keyword that it then skips."""
    for keyword in _LENGTHS:
        if type(value := site.schema.get(keyword, 0)) is not int or not 0 <= value < 2**31:
            site.hits(Quirk.UNTIDY, keyword)
    if not isinstance(site.schema.get("format", ""), str):
        site.hits(Quirk.MALFORMED, "format")


def read_scalar(site: Site, name: str, rules: Rulebook) -> str:
    schema, stated = site.schema, site.schema["type"]
    report_skipped(site, binding(schema, [stated], BOUNDS * (stated == "integer")), "type")
    if stated == "integer":
        check_integer(site)
        if bounds := [int(schema[key]) for key in BOUNDS if is_number(schema.get(key))]:
            return rules.add_integer(name, schema, bounds)
    return rules.built_in(stated)


def read_anything(site: Site, name: str, rules: Rulebook) -> str:
    if not site.schema:
        # As a whole, the empty schema is everybody's way to ask for an object.
        if site.path:
            site.hits(Quirk.EMPTY)
    elif not site.hits(Quirk.TYPELESS):
        skipped = binding(site.schema, ANY_TYPE)
        for keyword in skipped:
            if keyword in _READ_ELSEWHERE and keyword != "format":
                site.hits(Quirk.NEEDS_TYPE, keyword)
        report_skipped(site, [k for k in skipped if k not in _READ_ELSEWHERE or k == "format"], "")
    return rules.add(name, site.schema, len(rules.built_in("value")))
