"""The order of a schema's keys, which is the order in which a model has to write them."""

from dataclasses import replace
from typing import Any

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.convert.documents.edits import render
from gbnf_lab.convert.documents.reader import read_document

MAX_ORDERS = 3


def other_orders(source: Source) -> list[tuple[str, ...]]:
    """The keys reversed, and with each of a few first."""
    keys = tuple(_properties(source))
    fronted = [(key, *(other for other in keys if other != key)) for key in keys]
    return [order for order in dict.fromkeys([keys[::-1], *fronted]) if order != keys][:MAX_ORDERS]


def reordered(source: Source, keys: tuple[str, ...]) -> Source:
    document, properties = read_document(source.text), _properties(source)
    schema = document.value | {"properties": {key: properties[key] for key in keys}}
    return replace(source, text=render(document, schema))


def _properties(source: Source) -> dict[str, Any]:
    """The schema's properties, unless it refers to files, and so cannot move into a preset."""
    movable = source.dialect is Dialect.JSON and not source.neighbours
    schema = read_document(source.text).value if movable else None
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return properties if isinstance(properties, dict) else {}
