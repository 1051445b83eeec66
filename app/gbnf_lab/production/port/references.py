"""Makes every `$ref` a plain path to a definition at the root, under a name that is safe."""

import re
from collections.abc import Collection, Iterator
from itertools import count
from typing import Any
from urllib.parse import unquote

from gbnf_lab.convert.documents.paths import JsonPath, containers, pointer, value_at
from gbnf_lab.production.engines.converter.keywords import members_of
from gbnf_lab.production.engines.converter.references import follow
from gbnf_lab.production.engines.converter.rulebook import reference_name
from gbnf_lab.production.engines.faults import Schema
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.port.mends import as_object, without
from gbnf_lab.production.port.subschemas import TABLES, subschemas
lazy from gbnf_lab.convert.schema.reading.references import References

_IDS = ("$id", "id")
_SETTLED = re.compile(r"#/(\$defs|definitions|components/schemas)/[^/~%]+")


def has_loose_references(root: Schema) -> bool:
    """Whether a reference relies on an id, or on the layout that other rewrites change."""
    holders = [schema for _, schema in subschemas(root) if isinstance(schema.get("$ref"), str)]
    return bool(holders) and (
        bool(_inner_ids(root)) or not all(_is_settled(root, one["$ref"]) for one in holders)
    )


def _is_settled(root: Schema, reference: str) -> bool:
    found = _SETTLED.fullmatch(reference) and follow(root, reference)
    return bool(found and isinstance(found[0], dict))


def _inner_ids(root: Schema) -> list[tuple[Schema, str]]:
    """The ids that change what "#" means below them."""
    return [
        (schema, keyword)
        for path, schema in subschemas(root)
        for keyword in _IDS
        if path and isinstance(schema.get(keyword), str) and not schema[keyword].startswith("#")
    ]


class Definitions:
    """The root's table of definitions, which it changes in place."""

    def __init__(self, root: Schema, taken_rules: Collection[str]) -> None:
        self._root = root
        self._table = "definitions" if "definitions" in root and "$defs" not in root else "$defs"
        self._taken_rules = taken_rules
        self._words = _keys_in(root)

    def add(self, schema: Schema, wish: str) -> str:
        """Adds a definition, and gives the reference to it."""
        stem = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", wish))
        names = (f"{stem[:40] or 'Schema'}{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if self._is_free(name))
        self._words.add(name)
        self._root[self._table] = members_of(self._root, self._table) | {name: schema}
        return f"#/{self._table}/{name}"

    def _is_free(self, name: str) -> bool:
        rule = reference_name(f"#/{self._table}/{name}", Engine.LLAMA_CPP)
        return name not in self._words and rule not in self._taken_rules

    def settle(self, renamed: Collection[str]) -> list[Schema]:
        """Rewrites loose references and those in `renamed`. Gives the ones that lead nowhere."""
        root, lost = self._root, []
        uses: dict[JsonPath, tuple[Any, list[Schema]]] = {}
        for holder, target, place in self._targets():
            if isinstance(target, dict | bool):
                uses.setdefault(place, (target, []))[1].append(holder)
            else:
                lost.append(holder)
        for schema, keyword in _inner_ids(root):
            del schema[keyword]
        moving = {
            place: use
            for place, use in uses.items()
            if not _is_settled(root, pointer(place)) or pointer(place) in renamed
        }
        self._take_out(moving)
        # The root comes last, so that its copy has its own reference as rewritten.
        for place, (target, holders) in sorted(uses.items(), key=lambda use: not use[0]):
            reference = pointer(place)
            if place in moving:
                reference = self.add(self._as_definition(target), _wish(place))
            for holder in holders:
                holder["$ref"] = reference
        return lost

    def _targets(self) -> Iterator[tuple[Schema, Any, JsonPath]]:
        """Each schema with a reference, what that leads to, and where that is."""
        root = self._root
        resolver = References(root, ())
        for path, holder in subschemas(root):
            if not isinstance(reference := holder.get("$ref"), str):
                continue
            try:
                target, place = resolver.resolve(reference, (*path, "$ref")) or (None, None)
            except LookupError:
                target, place = self._misplaced(reference)
            # A definition that was moved here stands in two places, of which this is the one.
            if (plain := follow(root, reference)) and plain[0] is target:
                place = plain[1]
            yield holder, target, (reference,) if place is None else place

    def _take_out(self, places: Collection[JsonPath]) -> None:
        """Removes definitions from their tables, and then the tables that are empty."""
        tabled = [place for place in places if len(place) > 1 and place[-2] in TABLES]
        owners = {id(schema) for _, schema in subschemas(self._root)}
        for owner, place in [(value_at(self._root, place[:-2]), place) for place in tabled]:
            table, name = place[-2:]
            if id(owner) in owners and isinstance(owner.get(table), dict):
                owner[table] = without(owner[table], name)
                if not owner[table]:
                    del owner[table]
        self._words = _keys_in(self._root) | {str(place[-1]) for place in tabled if len(place) == 2}

    def _as_definition(self, target: Schema | bool) -> Schema:
        if isinstance(target, bool):
            return as_object(target)
        if target is self._root:
            return without(target, *TABLES, *_IDS, "$schema", "$anchor")
        return target

    def _misplaced(self, reference: str) -> tuple[Any, JsonPath | None]:
        """The only definition of that name, in a table that is not at the root."""
        name = unquote(reference).rpartition("/")[2]
        places = [
            (schema[table][name], (*path, table, name))
            for path, schema in subschemas(self._root)
            for table in TABLES
            if name in members_of(schema, table)
        ]
        is_clear = places and all(target == places[0][0] for target, _ in places)
        return places[0] if is_clear else (None, None)


def _keys_in(root: Schema) -> set[str]:
    return {key for _, inner in containers(root) if isinstance(inner, dict) for key in inner}


def _wish(place: JsonPath) -> str:
    return next((step for step in reversed(place) if isinstance(step, str)), "Root")
