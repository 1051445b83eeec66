"""The array or string of a schema that let a reply run on, and a bound for it."""

from dataclasses import dataclass, replace

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.convert.documents.edits import set_value
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.paths import JsonPath, shown_pointer
from gbnf_lab.convert.schema.reading.lookup import nodes_at
from gbnf_lab.convert.schema.reading.nodes import SchemaNode
from gbnf_lab.convert.schema.reading.schemas import ReplyForm, Schemas, read_schemas
from gbnf_lab.doctor.fields import ReplyFields, field_name, schema_of
from gbnf_lab.doctor.finding import Remedy
from gbnf_lab.generation.request import MOST_TOKENS
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.grammar.diagnostics import GrammarError, apply_edits
from gbnf_lab.text import plural

FEW_ITEMS = 5
LARGEST_BOUND = 1000  # Engines' converters fail on counts much above it.
_KINDS = {"[": ("array", "Items", "item"), '"': ("string", "Length", "character")}


@dataclass(frozen=True)
class Runaway:
    """A value that was still open when the reply was cut off, and that its schema lets grow."""

    step: int  # Where it starts.
    items: list[str]  # Empty for a string.
    length: int  # Of its text.
    pointer: str  # Of its subschema.
    sentence: str
    remedy: Remedy | None


def runaway(branch: Branch, since: int) -> Runaway | None:
    """The innermost such value that was open at the step `since` already."""
    if not (source := schema_of(branch)):
        return None
    fields = ReplyFields(branch)
    try:
        schemas = read_schemas(source.text, source.neighbours)
    except GrammarError:  # A replayed request may have a schema that only its engine takes.
        return None
    form = _form_of(schemas, fields)
    for path in fields.open_paths():
        start = fields.locations[path].value.start
        if fields.step_at(start) > since or fields.text[start] not in _KINDS:
            continue
        kind, size, unit = _KINDS[fields.text[start]]
        if not (node := _unbounded(nodes_at(form.node, path), kind, f"max{size}")):
            continue
        items, length = fields.items(path), len(fields.text) - start
        bound = max(_bound(items, length), node.keywords.get(f"min{size}", 0))
        where = shown_pointer(node.path[len(form.report.found.path) :])
        sentence = f'The {kind} {field_name(path)} has no "max{size}" at {where}.'
        bounded = _with_keyword(source, schemas, node.path, f"max{size}", bound)
        title = f"Allow at most {plural(bound, unit)} in {field_name(path)}"
        remedy = _remedy(title, branch, bounded) if bounded else None
        return Runaway(fields.step_at(start), items, length, where, sentence, remedy)
    return None


def _remedy(title: str, branch: Branch, bounded: Source) -> Remedy:
    """The run with the bound. The value may fill that, so any values still due get tokens too."""
    request = replace(branch.request, grammar=bounded)
    if branch.stop_reason is not StopReason.MAX_TOKENS or "," not in (branch.missing or ""):
        return Remedy(title, request)
    tokens = min(2 * max(len(branch.steps), branch.timing.tokens), MOST_TOKENS)
    longer = replace(request, sampling=replace(request.sampling, max_tokens=tokens))
    return Remedy(f"{title}, and {tokens:,} tokens in all", longer)


def _form_of(schemas: Schemas, fields: ReplyFields) -> ReplyForm:
    name = fields.text_of(("name",)) if ("name",) in fields.locations else None
    calls = (one for one in schemas.replies if json_text(one.tool) == name)
    return next(calls, schemas.replies[-1])


def _unbounded(nodes: list[SchemaNode], kind: str, keyword: str) -> SchemaNode | None:
    if any(keyword in node.keywords for node in nodes):
        return None
    typed = (node for node in nodes if kind in node.keywords.get("type", ()))
    return next(typed, nodes[-1] if nodes else None)


def _bound(items: list[str], length: int) -> int:
    """Room for what came before the first repeat, within half of what the tokens sufficed for."""
    if not items:
        return min(max(length // 20 * 10, 10), LARGEST_BOUND)
    return min(max(len(set(items)), FEW_ITEMS), max(len(items) // 2, 1), LARGEST_BOUND)


def _with_keyword(
    source: Source, schemas: Schemas, path: JsonPath, keyword: str, value: int
) -> Source | None:
    """The source with a keyword added to a subschema, if that is an object in its own text."""
    try:
        written = schemas.document.at(path)
    except LookupError:
        return None
    if not isinstance(written, dict):
        return None
    edit = set_value(schemas.document, (*path, keyword), value)
    return replace(source, text=apply_edits(source.text, [edit]))
