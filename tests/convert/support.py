"""Converting, and judging the result, in a line each."""

import json

from gbnf_lab.convert.result import SchemaOptions
from gbnf_lab.convert.schema.convert import convert_schema
from gbnf_lab.grammar.diagnostics import Severity
from tests import oracle


def convert(schema, **options):
    source = schema if isinstance(schema, str) else json.dumps(schema)
    return convert_schema(source, SchemaOptions(**options))


def warnings(conversion):
    return [d.message for d in conversion.diagnostics if d.severity is Severity.WARNING]


def takes(conversion, value):
    return oracle.accepts(conversion.gbnf, json.dumps(value, ensure_ascii=False))


def check(schema, valid, invalid, **options):
    """The schema converts without a warning, and llama.cpp sorts the values as given."""
    conversion = convert(schema, **{"open_objects": True} | options)
    assert warnings(conversion) == []
    assert [value for value in valid if not takes(conversion, value)] == []
    assert [value for value in invalid if takes(conversion, value)] == []
