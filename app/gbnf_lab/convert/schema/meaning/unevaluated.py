"""`unevaluatedProperties` and `unevaluatedItems`, which depend on the keywords around them."""

from collections.abc import Iterator
from dataclasses import replace

from gbnf_lab.convert.schema.meaning.shapes import Array, Gap, KeySet, Object, Shape, both, term_of
from gbnf_lab.convert.schema.reading.nodes import SchemaNode, reach

_KEYWORDS = {"unevaluatedProperties", "unevaluatedItems"}
# These can evaluate more of a value than the one shape that the value is taken to have.
_UNTRACKED = {"anyOf", "if", "contains"}


def with_unevaluated(shape: Shape, node: SchemaNode) -> Shape:
    """The shape with the node's demands on what its other keywords did not evaluate."""
    properties, items = map(node.keywords.get, ("unevaluatedProperties", "unevaluatedItems"))
    if properties and isinstance(shape, Object) and not shape.is_opened:
        names = frozenset(key for key in shape.evaluated if isinstance(key, str))
        others = KeySet(None, names, tuple(k for k in shape.evaluated if not isinstance(k, str)))
        return replace(shape, ruled=(*shape.ruled, (others, term_of(properties))), is_opened=True)
    if items and isinstance(shape, Array) and not shape.has_items:
        done, term = shape.evaluated, term_of(items)
        prefix = (*shape.prefix[:done], *(both(item, term) for item in shape.prefix[done:]))
        return replace(shape, prefix=prefix, rest=both(shape.rest, term), has_items=True)
    return shape


def inexact_negations(root: SchemaNode) -> Iterator[Gap]:
    """The keywords that negate a schema of which the grammar takes too few values.

    Such a schema's opposite takes too many.
    """
    nodes = reach([root], SchemaNode.inner)
    narrowed = [
        node
        for node in nodes
        if node.keywords.keys() & _KEYWORDS
        and any(one.keywords.keys() & _UNTRACKED for one in reach([node], SchemaNode.applied))
    ]
    if not narrowed:
        return
    users: dict[SchemaNode, list[SchemaNode]] = {node: [] for node in nodes}
    for node in nodes:
        for inner in node.inner():
            users[inner].append(node)
    holders = reach(narrowed, users.__getitem__)
    for node in nodes:
        counting = ("contains",) * ("maxContains" in node.keywords)
        for keyword in ("not", "oneOf", "if", *counting):
            if any(inner in holders for inner in node.under(keyword)):
                reason = 'a schema under it has an "unevaluated" keyword that cannot be negated'
                yield Gap(node.at(keyword), reason)
