"""Reads a schema of any draft into linked nodes whose keywords are well formed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath, containers
from gbnf_lab.convert.limits import MAX_COMBINATOR_DEPTH, MAX_SUBSCHEMAS
from gbnf_lab.convert.schema.reading import keywords as known
from gbnf_lab.convert.schema.reading.mistakes import misplaced_definition
from gbnf_lab.convert.schema.reading.neighbours import file_named
from gbnf_lab.convert.schema.reading.references import References, ref_stands_alone
from gbnf_lab.convert.schema.reading.report import SchemaReport
from gbnf_lab.grammar.analysis.graphs import components
from gbnf_lab.text import nearest, quote, shorten


@dataclass(eq=False, slots=True)
class SchemaNode:
    """A schema. Keywords have their 2020-12 names, and nodes in place of schemas and references."""

    path: JsonPath
    keywords: dict[str, Any] = field(default_factory=dict, repr=False)
    written_as: dict[str, str] = field(default_factory=dict)
    description: str = ""

    def at(self, keyword: str) -> JsonPath:
        return (*self.path, self.written_as.get(keyword, keyword))

    def under(self, keyword: str) -> list[SchemaNode]:
        """The schemas that a keyword holds."""
        value = self.keywords.get(keyword)
        if isinstance(value, dict):
            value = list(value.values())
        inside = value if isinstance(value, list) else [value]
        return [one for one in inside if isinstance(one, SchemaNode)]

    def inner(self) -> list[SchemaNode]:
        return [node for keyword in self.keywords for node in self.under(keyword)]

    def applied(self) -> list[SchemaNode]:
        """The schemas that apply to the same value as this one."""
        in_place = filter(known.IN_PLACE.__contains__, self.keywords)
        return [node for keyword in in_place for node in self.under(keyword)]


def reach(
    starts: list[SchemaNode], onward: Callable[[SchemaNode], Iterable[SchemaNode]]
) -> dict[SchemaNode, None]:
    """The nodes, and all that steps onward lead to, in the order in which they are met."""
    found, pending = dict.fromkeys(starts), list(starts)
    for node in pending:
        fresh = dict.fromkeys(one for one in onward(node) if one not in found)
        found |= fresh
        pending += fresh
    return found


def read_nodes(schema: Any, report: SchemaReport) -> SchemaNode:
    """The root of the schema that the report is about. Raises `GrammarError`."""
    return _NodeReader(schema, report).read()


class _NodeReader:
    """The reader of one schema, which makes one node for each path."""

    def __init__(self, document: Any, report: SchemaReport) -> None:
        self._document = document
        self._report = report
        self._top = report.found.path
        self._nodes: dict[JsonPath, SchemaNode] = {}
        self._unread: list[tuple[SchemaNode, dict[str, Any]]] = []
        self._ref_stands_alone = ref_stands_alone(document)

    def read(self) -> SchemaNode:
        root = self._node(self._document, self._top)
        for node, schema in self._unread:
            self._fill(node, schema)
        self._check_nesting()
        return root

    def _node(self, schema: dict[str, Any] | bool, path: JsonPath) -> SchemaNode:
        if path not in self._nodes:
            if len(self._nodes) == MAX_SUBSCHEMAS:
                reason = f"has over {MAX_SUBSCHEMAS:,} subschemas"
                raise self._report.error(self._top, "limit", reason)
            self._nodes[path] = node = SchemaNode(path, {"enum": []} if schema is False else {})
            if isinstance(schema, dict):
                self._unread.append((node, schema))
        return self._nodes[path]

    def _fill(self, node: SchemaNode, schema: dict[str, Any]) -> None:
        if isinstance(schema.get("description"), str):
            node.description = schema["description"]
        only_ref = self._ref_stands_alone and isinstance(schema.get("$ref"), str)
        for keyword, (written, value) in known.modernize(schema).items():
            path = (*node.path, written)
            kind = known.KEYWORDS.get(keyword)
            if kind is None:
                self._report.ignored(path, schema)
            elif only_ref and keyword != "$ref":
                self._report.warn(path, 'before draft 2019-09, all beside "$ref" is ignored')
            elif not kind.fits(value):
                self._report.warn(path, f"its value must be {kind.description}")
            elif (value := self._value(keyword, value, path)) is not None or keyword == "const":
                node.keywords[keyword] = value
                node.written_as[keyword] = written

    def _value(self, keyword: str, value: Any, path: JsonPath) -> Any:
        kind = known.KEYWORDS[keyword]
        if kind is known.SCHEMA:
            return self._node(value, path)
        if kind is known.SCHEMAS:
            return [self._node(schema, (*path, index)) for index, schema in enumerate(value)]
        if kind in (known.SCHEMA_MAP, known.DEPENDENCIES):
            return {key: self._entry(kind, entry, (*path, key)) for key, entry in value.items()}
        if kind is known.REFERENCE:
            return self._target(value, path)
        if keyword == "type":
            return self._types([value] if isinstance(value, str) else value, path)
        return int(value) if kind is known.COUNT else value

    def _entry(self, kind: known.ValueKind, entry: Any, path: JsonPath) -> SchemaNode:
        if kind is known.DEPENDENCIES and known.is_names(entry):
            return self._node({"required": entry}, path)
        if not known.is_schema(entry):
            self._report.warn(path, "its value must be a schema")
            entry = True
        return self._node(entry, path)

    def _types(self, names: list[str], path: JsonPath) -> list[str] | None:
        if "any" in names:  # Draft 3.
            return None
        for name in names:
            if name not in known.TYPES:
                meant = nearest(name[:20], known.TYPES)
                hint = f"Use {quote(meant)}" if meant else f"The types are {', '.join(known.TYPES)}"
                reason = f"names the unknown type {quote(shorten(name, 40))}. {hint}"
                raise self._report.error(path, "schema", reason)
        return names

    @cached_property
    def _references(self) -> References:
        return References(self._document, self._top)

    @cached_property
    def _has_rival_anchors(self) -> bool:
        anchors = [
            str(value[keyword])
            for _, value in containers(self._document)
            for keyword in ("$dynamicAnchor", "$recursiveAnchor")
            if isinstance(value, dict) and keyword in value
        ]
        return len(anchors) > len(set(anchors))

    def _target(self, reference: str, path: JsonPath) -> SchemaNode | None:
        shown = quote(shorten(reference, 120))
        try:
            found = self._references.resolve(reference, path)
        except LookupError as error:
            hint, fix = misplaced_definition(self._report.document, self._report.found, reference)
            reason = f"points at nothing: {shown}{hint}"
            raise self._report.error(path, "schema", reason, fix) from error
        if found is None:
            reason = "is in another document, which is never fetched"
            if file_named(reference):
                reason = "names no readable schema file beside this one"
            self._report.warn(path, f"{shown} {reason}")
            return None
        target, target_path = found
        if not known.is_schema(target):
            raise self._report.error(path, "schema", f"points at {shown}, which is not a schema")
        if path[-1] != "$ref" and self._has_rival_anchors:
            self._report.warn(path, 'it is read as a plain "$ref", whatever the dynamic scope')
        return self._node(target, path if target_path is None else target_path)

    def _check_nesting(self) -> None:
        graph = {node: node.applied() for node in self._nodes.values()}
        depths: dict[SchemaNode, int] = {}
        for node, *others in components(graph):
            if others or node in graph[node]:
                looping = next((n for n in (node, *others) if "$ref" in n.keywords), node)
                reason = "leads back to itself without entering a property or an item"
                raise self._report.error(looping.at("$ref"), "schema", reason)
            depths[node] = 1 + max((depths[inner] for inner in graph[node]), default=0)
            if depths[node] > MAX_COMBINATOR_DEPTH:
                reason = f"chains references and combinators over {MAX_COMBINATOR_DEPTH} deep"
                raise self._report.error(node.path, "limit", reason)
