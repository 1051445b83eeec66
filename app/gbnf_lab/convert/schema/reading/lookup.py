"""Which parts of a schema describe a given part of a value."""

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.schema.reading.nodes import SchemaNode, reach

_DESCRIBING = ("$ref", "allOf", "anyOf", "oneOf", "then", "else")


def nodes_at(root: SchemaNode, path: JsonPath) -> list[SchemaNode]:
    """The schemas that may describe the value at the path, the outer ones first."""
    nodes = _with_applied([root])
    for step in path:
        nodes = _with_applied([inner for node in nodes for inner in _entered(node, step)])
    return nodes


def _with_applied(nodes: list[SchemaNode]) -> list[SchemaNode]:
    return list(reach(nodes, lambda node: [n for key in _DESCRIBING for n in node.under(key)]))


def _entered(node: SchemaNode, step: str | int) -> list[SchemaNode]:
    if isinstance(step, int):
        return node.under("prefixItems")[step : step + 1] or node.under("items")
    named = node.keywords.get("properties", {})
    return [named[step]] if step in named else node.under("additionalProperties")
