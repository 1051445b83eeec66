"""The subschemas of a schema, and which of them would admit less if another admitted more."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.schema.reading.keywords import IN_PLACE, KEYWORDS
from gbnf_lab.production.engines.converter.references import follow
from gbnf_lab.production.engines.faults import Schema
from gbnf_lab.production.port.mends import Mended, without

TABLES = ("$defs", "definitions")
_MAPS = (*TABLES, "properties", "patternProperties", "dependencies", "dependentSchemas")
_DATA = ("const", "enum", "default", "examples", "example")
_UNEVALUATED = ("unevaluatedProperties", "unevaluatedItems")


def subschemas(root: Schema) -> Iterator[tuple[JsonPath, Schema]]:
    """Each subschema once, outer ones first.

    Objects under unknown keys count, as references lead there.
    """
    found: list[tuple[JsonPath, Schema]] = [((), root)]
    seen = {id(root)}
    for path, schema in found:
        yield path, schema
        for steps, inner in _inside(schema):
            if id(inner) not in seen:
                seen.add(id(inner))
                found.append((path + steps, inner))


def _inside(schema: Schema) -> Iterator[tuple[JsonPath, Schema]]:
    for keyword, value in schema.items():
        entries: Iterable[tuple[JsonPath, Any]] = [((keyword,), value)]
        if isinstance(value, list):
            entries = (((keyword, index), item) for index, item in enumerate(value))
        elif isinstance(value, dict) and keyword in _MAPS:
            entries = (((keyword, key), item) for key, item in value.items())
        if keyword not in _DATA:
            yield from ((steps, item) for steps, item in entries if isinstance(item, dict))


class Dependents:
    """Which schemas use which. A reference counts only if it is a plain path from the root."""

    def __init__(self, root: Schema) -> None:
        self._users: defaultdict[int, list[tuple[Schema, str]]] = defaultdict(list)
        for _, schema in subschemas(root):
            for steps, inner in _inside(schema):
                if steps[0] in KEYWORDS or steps[0] == "additionalItems":
                    self._users[id(inner)].append((schema, str(steps[0])))
            if found := follow(root, schema.get("$ref")):
                self._users[id(found[0])].append((schema, "$ref"))
            if "$dynamicRef" in schema or "$recursiveRef" in schema:
                self._users[id(root)].append((schema, "$ref"))

    def at_risk(self, loosened: Iterable[Schema]) -> list[tuple[Schema, str]]:
        """Each keyword that could refuse a value because one of these schemas now admits it."""
        risks: dict[tuple[int, str], Schema] = {}
        # With each schema, whether the loosened one applies to the same value as it does.
        pending = [(schema, True) for schema in loosened]
        seen = {(id(schema), True) for schema, _ in pending}
        for schema, is_in_place in pending:
            if is_in_place:
                risks |= {(id(schema), key): schema for key in _UNEVALUATED if key in schema}
            for user, keyword in self._users[id(schema)]:
                if keyword in ("not", "if", "oneOf"):
                    risks[id(user), keyword] = user
                elif keyword == "contains" and "maxContains" in user:
                    risks[id(user), "maxContains"] = user
                # Once it is dealt with, the user is looser in its turn.
                stays = keyword in ("not", "if") or (is_in_place and keyword in IN_PLACE)
                if (id(user), stays) not in seen:
                    seen.add((id(user), stays))
                    pending.append((user, stays))
        return [(schema, keyword) for (_, keyword), schema in risks.items()]


def defuse(schema: Schema, keyword: str) -> Mended:
    """The schema without a keyword that is at risk."""
    reason = "since it would otherwise refuse values that a looser part now admits"
    if keyword != "oneOf":
        gone = ("if", "then", "else") if keyword == "if" else (keyword,)
        return Mended(without(schema, *gone), f'Remove "{keyword}"', f"is removed, {reason}")
    if "anyOf" in schema:
        parts = [*schema.get("allOf", ()), {"anyOf": schema["anyOf"]}]
        schema = without(schema, "anyOf") | {"allOf": parts}
    renamed = {"anyOf" if key == "oneOf" else key: value for key, value in schema.items()}
    return Mended(renamed, 'Write "anyOf"', f'becomes "anyOf", {reason}')
