"""Walks a schema as an engine's converter does, and collects the faults on the way."""

from typing import Any

from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.paths import JsonPath, value_at
from gbnf_lab.production.engines.converter import all_of, scalars
from gbnf_lab.production.engines.converter.arrays import check_array
from gbnf_lab.production.engines.converter.forms import SchemaForm, form_of
from gbnf_lab.production.engines.converter.keywords import (
    binding,
    holds_for_keys,
    members_of,
)
from gbnf_lab.production.engines.converter.merging import constraints_of, types_of
from gbnf_lab.production.engines.converter.objects import check_keys
from gbnf_lab.production.engines.converter.references import (
    ReferenceScan,
    check_way,
    follow,
    is_web_document,
    resolved,
)
from gbnf_lab.production.engines.converter.rulebook import (
    Rulebook,
    part_name,
    reference_name,
    rule_name,
)
from gbnf_lab.production.engines.converter.scalars import report_skipped
from gbnf_lab.production.engines.converter.unions import (
    check_union,
    skipped,
    skipped_beside_reference,
    union_keyword,
)
from gbnf_lab.production.engines.faults import Fault, Site, listed
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk

_MOST_DEPTH = 128  # The vendored converter's limit, which also keeps this walk's stack short.


class Survey:
    """One engine's way through one schema. `faults` and `rules` are complete once it is made."""

    def __init__(self, root: Any, engine: Engine) -> None:
        self.faults: list[Fault] = []
        self.rules = Rulebook()
        self.definitions: dict[str, Site] = {}  # By rule name, the first reference to each.
        self._root, self._engine = root, engine
        self._top = Site(root if isinstance(root, dict) else {}, (), engine, self.faults)
        self._scan = None if engine is Engine.LLAMA_CPP else ReferenceScan(self._top)
        self._used: set[JsonPath] = set()
        self._visited: dict[JsonPath, str] = {}
        self._open: dict[str, Site] = {}  # The references that are being followed.
        self._open_parts: set[tuple[JsonPath, int]] = set()
        self._part_sizes: dict[JsonPath, int] = {}
        self._put_off: list[tuple[Site, str]] = []
        self._depth = 0
        if not isinstance(root, dict):
            self._top.hits(Quirk.BOOLEAN, detail=json_text(root))
            return
        self._visit(self._top, "", frozenset())
        for site, name in self._put_off:
            self._visit(site, name, frozenset())
        if self._scan:
            self._scan.check_unused(self._used)

    def _child(
        self, site: Site, steps: JsonPath, name: str, leading: frozenset[str] = frozenset()
    ) -> str:
        """Visits a subschema. `leading` has the references that have led here with no output."""
        if isinstance(value := value_at(site.schema, steps), dict):
            return self._visit(site.at(value, site.path + steps), name, leading)
        if isinstance(value, bool):
            site.hits(Quirk.BOOLEAN, *steps, detail=json_text(value))
        else:
            site.hits(Quirk.UNTIDY if value in (None, []) else Quirk.MALFORMED, *steps)
        return name

    def _visit(self, site: Site, name: str, leading: frozenset[str]) -> str:
        """Gives the name of the schema's rule."""
        if self._engine in (Engine.B9222, Engine.OLLAMA) and not isinstance(
            site.schema.get("format", ""), str
        ):
            site.hits(Quirk.MALFORMED, "format")
        self._depth += 1
        if self._depth > _MOST_DEPTH and self._open:
            next(reversed(self._open.values())).hits(Quirk.TOO_DEEP, "$ref")
        match form_of(site.schema, self._engine):
            case SchemaForm.REFERENCE:
                rule = self._reference(site, name, leading)
            case SchemaForm.UNION:
                rule = self._union(site, name, leading)
            case SchemaForm.TYPE_LIST:
                rule = self._type_list(site, name)
            case SchemaForm.VALUES:
                rule = scalars.read_values(site, name, self.rules)
            case SchemaForm.OBJECT:
                rule = self._object(site, name)
            case SchemaForm.ALL_OF:
                rule = self._all_of(site, name, leading)
            case SchemaForm.ARRAY:
                rule = self._array(site, name)
            case SchemaForm.STRING:
                rule = scalars.read_string(site, name, self.rules)
            case SchemaForm.SCALAR:
                rule = scalars.read_scalar(site, name, self.rules)
            case SchemaForm.ANYTHING:
                rule = scalars.read_anything(site, name, self.rules)
            case SchemaForm.UNKNOWN:
                site.hits(Quirk.MALFORMED, "type")
                rule = name
        self._depth -= 1
        return rule

    def _reference(self, site: Site, name: str, leading: frozenset[str]) -> str:
        reference, rule = site.schema["$ref"], name
        self._used.add(site.path)
        found = follow(self._root, reference)
        if self._is_hidden(site):
            site.hits(Quirk.HIDDEN_REFERENCE, "$ref")
        elif is_web_document(reference):
            site.hits(Quirk.WEB_REFERENCE, "$ref")
        elif found is None or not isinstance(found[0], dict):
            site.hits(Quirk.BAD_REFERENCE, "$ref")
        else:
            check_way(site, found[1])
            report_skipped(site, skipped_beside_reference(self._root, site.schema), "$ref")
            rule = self._definition(site, site.at(*found), leading)
        return self.rules.add(name, site.schema, len(rule))

    def _is_hidden(self, site: Site) -> bool:
        reference = site.schema["$ref"]
        if not self._scan or not isinstance(reference, str) or self._scan.has_seen(site):
            return False
        return reference_name(reference, self._engine) not in self.rules.schemas

    def _definition(self, site: Site, target: Site, leading: frozenset[str]) -> str:
        reference = site.schema["$ref"]
        name = reference_name(reference, self._engine)
        self.definitions.setdefault(name, site)
        if name in self.rules.schemas:
            taken, meant = (
                constraints_of(resolved(self._root, one))
                for one in (self.rules.schemas[name], target.schema)
            )
            if taken == meant or not site.hits(Quirk.NAME_TAKEN, "$ref"):
                return name
        if reference in leading:
            site.hits(Quirk.CIRCULAR, "$ref")
        elif reference in self._open:
            if name != rule_name(name):
                site.hits(Quirk.RECURSIVE_NAME, "$ref")
        elif target.path not in self._visited:
            self._visited[target.path] = name
            if self._depth > _MOST_DEPTH:
                self._put_off.append((target, name))
            else:
                self._open[reference] = site
                self._visited[target.path] = self._visit(target, name, leading | {reference})
                del self._open[reference]
        return self._visited.get(target.path, name)

    def _union(self, site: Site, name: str, leading: frozenset[str]) -> str:
        keyword = union_keyword(site.schema) or ""
        branches = site.schema[keyword]
        if not isinstance(branches, list) or not branches:
            site.hits(Quirk.MALFORMED, keyword)
            return name
        check_union(site, self._root, keyword)
        size = 0
        for index in range(len(branches)):
            part = part_name(name or "alternative", index)
            size += len(self._child(site, (keyword, index), part, leading)) + len(" | ")
        return self.rules.add(name, site.schema, size)

    def _type_list(self, site: Site, name: str) -> str:
        if not (types := types_of(site.schema)):
            site.hits(Quirk.MALFORMED, "type")
            return name
        rest = site.schema
        if self._engine in Quirk.TYPE_LIST.effects:
            rest = {}
            if lost := binding(site.schema, types):
                site.hits(Quirk.TYPE_LIST, "type", detail=listed(lost))
        size = 0
        for index, stated in enumerate(dict.fromkeys(types)):
            one = site.at(rest | {"type": stated}, site.path)
            size += len(self._visit(one, part_name(name or "alternative", index), frozenset())) + 3
        return self.rules.add(name, site.schema, size)

    def _object(self, site: Site, name: str) -> str:
        schema = site.schema
        check_keys(site)
        read = ["properties", "required", "additionalProperties"]
        lost = [key for key in binding(schema, ["object"], read) if not holds_for_keys(key, schema)]
        report_skipped(site, lost, "properties")
        rules = {
            key: self._child(site, ("properties", key), part_name(name, key))
            for key in members_of(schema, "properties")
        }
        extra = schema.get("additionalProperties", "properties" not in schema)
        if extra is True and "properties" not in schema:
            return self.rules.add(name, schema, len(self.rules.built_in("object")))
        if isinstance(extra, dict):
            extra = self._child(
                site, ("additionalProperties",), part_name(name, "additional-value")
            )
        elif not isinstance(extra, bool):
            if self._engine is Engine.LLAMA_CPP:
                site.hits(Quirk.MALFORMED, "additionalProperties")
            extra = ""
        elif extra:
            extra = self.rules.built_in("value")
        return self.rules.add_object(name, schema, rules, extra or "")

    def _all_of(self, site: Site, name: str, leading: frozenset[str]) -> str:
        schema = site.schema
        if not isinstance(schema["allOf"], list) or not schema["allOf"]:
            site.hits(Quirk.UNTIDY, "allOf")
            return name
        parts = all_of.read_parts(site, self._root)
        if values := all_of.common_values(site, parts):
            report_skipped(site, skipped(schema, "allOf", [{"enum": values}]), "allOf")
            return self.rules.add_values(name, schema, values)
        if self._engine is Engine.LLAMA_CPP and (scalar := all_of.lone_scalar(parts)):
            others = [one.site.schema for one in parts if one.site is not scalar]
            report_skipped(site, skipped(schema, "allOf", [scalar.schema]), "allOf")
            if lost := [key for one in others for key in skipped(one, "", [scalar.schema])]:
                site.hits(Quirk.ALL_OF_PARTS, "allOf", detail=listed(lost))
            return self._once(scalar, (), name, leading)
        all_of.check_pooling(site, parts)
        report_skipped(site, binding(schema, ["object"], ["allOf", "required"]), "allOf")
        rules = {
            key: self._once(part.site, ("properties", key), part_name(name, key), frozenset())
            for part in parts
            for key in members_of(part.site.schema, "properties")
        }
        return self.rules.add_object(name, {"required": list(rules)}, rules, "")

    def _once(self, site: Site, steps: JsonPath, name: str, leading: frozenset[str]) -> str:
        """Visits a part of allOf. A converter copies it at each use, and so may never end."""
        path = site.path + steps
        # A reference on the way back here would end the copying, since it is followed only once.
        visit = path, len(self._open)
        if visit in self._open_parts:
            site.hits(Quirk.ENDLESS_ALL_OF, *steps)
        elif path in self._part_sizes:
            self.rules.size += self._part_sizes[path]
        elif self._depth < _MOST_DEPTH:
            self._open_parts.add(visit)
            before, name = self.rules.size, self._child(site, steps, name, leading)
            self._part_sizes[path] = self.rules.size - before
            self._open_parts.remove(visit)
        return name

    def _array(self, site: Site, name: str) -> str:
        if (keyword := check_array(site)) is None:
            return self.rules.built_in("array")
        if not isinstance(items := site.schema[keyword], list):
            item = self._child(site, (keyword,), part_name(name, "item"))
            return self.rules.add(name, site.schema, 38 + 2 * len(item))
        size = 20
        for index in range(len(items)):
            size += 11 + len(self._child(site, (keyword, index), part_name(name, f"tuple-{index}")))
        return self.rules.add(name, site.schema, size)
