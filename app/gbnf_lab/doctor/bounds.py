"""The array or string of a schema that let a reply run on, and a bound for it."""

from dataclasses import dataclass, replace

from gbnf_lab.constraints.dialects import Source
from gbnf_lab.convert.documents.edits import set_value
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.schema.reading.nodes import SchemaNode
from gbnf_lab.convert.schema.reading.schemas import Schemas
from gbnf_lab.doctor.fields import field_name
from gbnf_lab.doctor.finding import Remedy, with_token_limit
from gbnf_lab.doctor.open_values import open_values
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.grammar.diagnostics import apply_edits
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
    sentence: str
    remedy: Remedy | None


def runaway(branch: Branch, since: int) -> Runaway | None:
    """The innermost such value that was open at the step `since` already."""
    for value in open_values(branch, since):
        if value.text[0] not in _KINDS:
            continue
        kind, size, unit = _KINDS[value.text[0]]
        if not (node := _unbounded(value.nodes, kind, f"max{size}")):
            continue
        name, length = field_name(value.path), len(value.text)
        bound = max(_bound(value.items, length), node.keywords.get(f"min{size}", 0))
        sentence = f'The {kind} {name} has no "max{size}" at {value.pointer_of(node)}.'
        bounded = _with_keyword(value.source, value.schemas, node.path, f"max{size}", bound)
        title = f"Allow at most {plural(bound, unit)} in {name}"
        remedy = _remedy(title, branch, bounded) if bounded else None
        return Runaway(value.step, value.items, length, sentence, remedy)
    return None


def _remedy(title: str, branch: Branch, bounded: Source) -> Remedy:
    """The run with the bound. The value may fill that, so any values still due get tokens too."""
    request = replace(branch.request, grammar=bounded)
    if branch.stop_reason is not StopReason.MAX_TOKENS or "," not in (branch.missing or ""):
        return Remedy(title, request)
    longer = with_token_limit(request, 2 * branch.token_count)
    return Remedy(f"{title}, and {longer.sampling.max_tokens:,} tokens in all", longer)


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
