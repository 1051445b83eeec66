"""The values that a JSON reply had not finished when it was cut off, with their subschemas."""

from collections.abc import Iterator
from dataclasses import dataclass

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.paths import JsonPath, shown_pointer
from gbnf_lab.convert.schema.reading.lookup import nodes_at
from gbnf_lab.convert.schema.reading.nodes import SchemaNode
from gbnf_lab.convert.schema.reading.schemas import ReplyForm, Schemas, read_schemas
from gbnf_lab.doctor.fields import ReplyFields, schema_of
from gbnf_lab.generation.trace import Branch
from gbnf_lab.grammar.diagnostics import GrammarError


@dataclass(frozen=True)
class OpenValue:
    """One unfinished value, and the place in the user's schema that describes it."""

    path: JsonPath
    step: int  # Where it starts.
    text: str
    items: list[str]  # Empty unless it is an array.
    source: Source
    schemas: Schemas
    form: ReplyForm

    @property
    def nodes(self) -> list[SchemaNode]:
        return nodes_at(self.form.node, self.path)

    def pointer_of(self, node: SchemaNode) -> str:
        return shown_pointer(node.path[len(self.form.report.found.path) :])


def open_values(branch: Branch, since: int) -> Iterator[OpenValue]:
    """Those that were open at the step `since` already, the innermost first."""
    if not (source := schema_of(branch)):
        return
    fields = ReplyFields(branch)
    try:
        schemas = read_schemas(source.text, source.neighbours)
    except GrammarError:  # A replayed request may have a schema that only its engine takes.
        return
    form = _form_of(schemas, fields)
    for path in fields.open_paths():
        if (step := fields.step_at(fields.locations[path].value.start)) <= since:
            text, items = fields.text_of(path), fields.items(path)
            yield OpenValue(path, step, text, items, source, schemas, form)


def _form_of(schemas: Schemas, fields: ReplyFields) -> ReplyForm:
    name = fields.text_of(("name",)) if ("name",) in fields.locations else None
    calls = (one for one in schemas.replies if json_text(one.tool) == name)
    return next(calls, schemas.replies[-1])
