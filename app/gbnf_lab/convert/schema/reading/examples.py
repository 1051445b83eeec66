"""A schema made from example values."""

from typing import Any

lazy from genson import SchemaBuilder

from gbnf_lab.convert.documents.document import with_floats


def schema_from_examples(values: list[Any]) -> dict[str, Any]:
    """A schema that takes all the values, with the keys in the order in which they come."""
    builder = SchemaBuilder(schema_uri=None)
    for value in values:
        builder.add_object(with_floats(value))
    return dict(builder.to_schema())
