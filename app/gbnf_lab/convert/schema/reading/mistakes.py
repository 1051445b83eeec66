"""What people hand over in place of a schema, and where they misplace definitions."""

import copy
from typing import Any
from urllib.parse import unquote

from gbnf_lab.convert.documents.document import Document
from gbnf_lab.convert.documents.edits import remove_member, render, set_value
from gbnf_lab.convert.documents.paths import JsonPath, containers, shown_pointer, steps_of
from gbnf_lab.convert.schema.reading.contents import (
    ContentKind,
    FoundSchema,
    constrains,
    definitions,
    is_openapi,
    reference_to,
    referrers,
)
from gbnf_lab.convert.schema.reading.examples import schema_from_examples
from gbnf_lab.convert.schema.reading.keywords import ANNOTATIONS, KEYWORDS, TYPES
from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, error
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import nearest, quote, shorten

_TABLES = ("$defs", "definitions")
PICK_ONE = 'A "$ref" at its top, or in a file beside it, picks the schema that a reply is.'
_GEMINI_TOOLS = ("functionDeclarations", "function_declarations")
# A request's members that hold a constraint as text, and the suffix of a file for that text.
_TEXT_CONSTRAINTS = {
    "grammar": ".gbnf",
    "guided_grammar": ".gbnf",
    "guided_regex": ".regex",
    "guided_json": ".json",
    "json_schema": ".json",
}


def not_a_schema(document: Document, kind: ContentKind) -> Diagnostic:
    """The error for a document that holds no schema, which says what it seems to be."""
    message, fix = _identify(document, kind)
    return error("not-a-schema", document.key_span(()), message, fix)


def respelling(document: Document, path: JsonPath, meant: str) -> Fix:
    """The guess that the key at the path is a misspelling."""
    return Fix(f"Write {quote(meant)}", (Edit(document.key_span(path), quote(meant)),), sure=False)


def misplaced_definition(
    document: Document, found: FoundSchema, reference: str
) -> tuple[str, Fix | None]:
    """For a reference that points at nothing, a sentence on where its target is, and a fix."""
    steps = steps_of(unquote(reference))
    if not reference.startswith("#/") or len(steps) < 2 or steps[0] not in _TABLES:
        return "", None
    table, name = steps[:2]
    shown, schema = quote(shorten(name, 60)), document.at(found.path)
    places = [
        path
        for path, inner in containers(schema)
        if path and path[-1] in _TABLES and isinstance(inner, dict) and name in inner
    ]
    if (table,) in places:
        return "", None
    if not places:
        if not isinstance(schema.get(table), dict):
            return f". The schema has no {quote(table)}: copy it with its definitions", None
        meant = nearest(name[:60], schema[table])
        return f". The nearest definition is {quote(shorten(meant, 60))}" if meant else "", None
    where = f". {shown} is defined at {shown_pointer(places[0])}"
    is_alone = len(places) == 1
    fix = _moved_to_root(document, found.path, places[0], table) if is_alone else None
    return f'{where}, but "#/{table}" is looked up from the root', fix


def _moved_to_root(document: Document, root: JsonPath, place: JsonPath, table: str) -> Fix | None:
    """Moves a table of definitions to the root, unless something relies on where it is."""
    schema, moved = document.at(root), document.at((*root, *place))
    present = schema.get(table, {})
    is_used = any(one["$ref"].startswith(f"{reference_to(place)}/") for _, one in referrers(schema))
    if is_used or not isinstance(present, dict) or present.keys() & moved.keys():
        return None
    edits = [remove_member(document, (*root, *place))]
    if present:
        edits += (set_value(document, (*root, table, name), one) for name, one in moved.items())
    else:
        edits.append(set_value(document, (*root, table), moved))
    removed = edits[0].span
    if any(removed.start < edit.span.end and edit.span.start < removed.end for edit in edits[1:]):
        return None
    return Fix(f"Move the definitions to #/{table}", tuple(edits))


def _identify(document: Document, kind: ContentKind) -> tuple[str, Fix | None]:
    value = document.value
    if kind is ContentKind.DEFINITIONS:
        return _only_definitions(document)
    if is_openapi(value):
        message = "This is an OpenAPI document with no named schemas."
        return f"{message} Copy the schema that a reply is into a file of its own.", None
    if found := _gemini_tools(document) or _unread_constraint(document, kind):
        return found
    if kind is ContentKind.REQUEST:
        return "This seems to be a request, but it has neither a schema nor tools.", None
    if not value or not isinstance(value, dict | list):
        return "A schema must be an object, true or false.", None
    if isinstance(value, dict):
        if all(map(constrains, value.values())):
            schema = {"type": "object", "properties": value, "required": list(value)}
            message = 'This seems to be a list of properties. A schema has them under "properties".'
            return message, _rewritten(document, schema, "Make them the properties of an object")
        if value.keys() <= ANNOTATIONS and any(key[0] == "$" for key in value):
            return "This schema has only annotations, so it would take any JSON.", None
        if len(unknown := value.keys() - ANNOTATIONS) == 1:
            (key,) = unknown
            if (meant := nearest(key[:40], KEYWORDS)) and constrains({meant: value[key], "": 0}):
                typo = f"{quote(shorten(key, 40))} is not a keyword, so this would take any JSON."
                return f"{typo} Did you mean {quote(meant)}?", respelling(document, (key,), meant)
    message = (
        "This seems to be an example value, not a schema: "
        "it has no keyword that constrains, so it would take any JSON."
    )
    return message, _rewritten(document, schema_from_examples([value]), "Make a schema from it")


def _gemini_tools(document: Document) -> tuple[str, Fix] | None:
    tables = (one for _, one in containers(document.value) if isinstance(one, dict))
    lists = [one[key] for one in tables for key in _GEMINI_TOOLS if isinstance(one.get(key), list)]
    tools = [_as_tool(entry) for entries in lists for entry in entries if isinstance(entry, dict)]
    if not tools:
        return None
    message = (
        "These are Gemini's function declarations, which llama.cpp does not read. "
        'Write each as {"type": "function", "function": …}, with its types in lower case.'
    )
    return message, _rewritten(document, tools, "Make a list of tools from them")


def _as_tool(declaration: dict[str, Any]) -> dict[str, Any]:
    function = copy.deepcopy(declaration)
    for key in function.keys() & {"parametersJsonSchema", "parameters_json_schema"}:
        function["parameters"] = function.pop(key)
    for _, inner in containers(function):
        if isinstance(inner, dict) and str(inner.get("type")).lower() in TYPES:
            inner["type"] = inner["type"].lower()
    return {"type": "function", "function": function}


def _unread_constraint(document: Document, kind: ContentKind) -> tuple[str, Fix | None] | None:
    """What to do with a request whose constraint is under `extra_body`, or is a text."""
    body = document.value if isinstance(document.value, dict) else {}
    extra = body["extra_body"] if isinstance(body.get("extra_body"), dict) else {}
    if kind is ContentKind.REQUEST and (held := [k for k in ("grammar", "tools") if k in extra]):
        message = (
            f'This request has {quote(held[0])} under "extra_body", where no server looks. '
            "OpenAI's Python client sends those members at the top of the request: put them there."
        )
        sent = {key: inner for key, inner in body.items() if key != "extra_body"} | extra
        return message, _rewritten(document, sent, 'Move the members of "extra_body" to the top')
    members = body | extra if kind is ContentKind.REQUEST else extra
    for key, suffix in _TEXT_CONSTRAINTS.items():
        if isinstance(members.get(key), str):
            advice = f"Save that text as a {suffix} file, and give that."
            return f"The constraint here is the text under {quote(key)}. {advice}", None
    return None


def _only_definitions(document: Document) -> tuple[str, Fix]:
    defined = definitions(document.value)
    used = {one["$ref"] for _, one in referrers(document.value)}
    main = next((path for path in defined if reference_to(path) not in used), defined[0])
    names = shorten(", ".join(quote(str(path[-1])) for path in defined), 120)
    edit = set_value(document, ("$ref",), reference_to(main))
    fix = Fix(f"Use {quote(shorten(str(main[-1]), 60))}", (edit,), sure=False)
    if is_openapi(document.value):
        return f"This is an OpenAPI document with several schemas ({names}). {PICK_ONE}", fix
    return f'This has only definitions ({names}). Add a "$ref" to the one that a reply is.', fix


def _rewritten(document: Document, value: Any, title: str) -> Fix:
    return Fix(title, (Edit(Span(0, len(document.text)), render(document, value)),), sure=False)
