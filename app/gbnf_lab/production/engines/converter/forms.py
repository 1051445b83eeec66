"""The one form that an engine reads a schema as. It skips the keywords of every other form."""

from enum import Enum, auto

from gbnf_lab.production.engines.faults import Schema
from gbnf_lab.production.engines.names import Engine

KNOWN_FORMATS = ("date", "time", "date-time", "uuid", *(f"uuid{n}" for n in range(1, 6)))
_SCALARS = ("integer", "number", "boolean", "null")


class SchemaForm(Enum):
    """The kind of schema that a converter takes a subschema for."""

    REFERENCE = auto()
    UNION = auto()
    TYPE_LIST = auto()
    VALUES = auto()
    OBJECT = auto()
    ALL_OF = auto()
    ARRAY = auto()
    STRING = auto()
    SCALAR = auto()
    ANYTHING = auto()
    UNKNOWN = auto()


def form_of(schema: Schema, engine: Engine) -> SchemaForm:
    """The first form that fits, in the order in which every converter tries them."""
    stated = schema.get("type")
    if "$ref" in schema:
        return SchemaForm.REFERENCE
    if "oneOf" in schema or "anyOf" in schema:
        return SchemaForm.UNION
    has_values = "const" in schema or "enum" in schema
    # The C++ converters repeat the whole schema for each type, which comes to its values again.
    if isinstance(stated, list) and (engine is Engine.PYTHON or not has_values):
        return SchemaForm.TYPE_LIST
    if has_values:
        return SchemaForm.VALUES
    has_members = "properties" in schema or schema.get("additionalProperties", True) is not True
    if stated in (None, "object") and has_members:
        return SchemaForm.OBJECT
    pools_strings = stated == "string" and engine is not Engine.PYTHON
    if "allOf" in schema and (stated in (None, "object") or pools_strings):
        return SchemaForm.ALL_OF
    if stated == "array" or (stated is None and ("items" in schema or "prefixItems" in schema)):
        return SchemaForm.ARRAY
    if stated == "string" or (stated is None and _implies_string(schema, engine)):
        return SchemaForm.STRING
    if stated == "object":
        return SchemaForm.OBJECT
    if stated is None:
        return SchemaForm.ANYTHING
    return SchemaForm.SCALAR if stated in _SCALARS else SchemaForm.UNKNOWN


def _implies_string(schema: Schema, engine: Engine) -> bool:
    has_length = "minLength" in schema or "maxLength" in schema
    return (
        "pattern" in schema
        or schema.get("format") in KNOWN_FORMATS
        or (has_length and engine is Engine.LLAMA_CPP)
    )
