"""What constrains a request's reply, as a grammar source: its GBNF, its schema or its tools."""

from gbnf_lab.constraints.dialects import Dialect, Source, schemas_of, to_gbnf
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.errors import LabError
from gbnf_lab.production.requests.apis import Api, Body, text_at
from gbnf_lab.production.requests.body import with_member
from gbnf_lab.production.requests.placement import reply_schemas, with_schema, without_schemas
from gbnf_lab.production.requests.tools import offered_tools, tool_entries


def grammar_of(body: Body) -> Source | None:
    """The body's GBNF, or else its schema, or else its tools, in llama-server's order."""
    if gbnf := text_at(body, "grammar"):
        return Source(gbnf)
    if schemas := reply_schemas(body):
        return _json_source(schemas[0].schema)
    if tools := offered_tools(body):
        return _json_source(body[str(tools[0].path[0])])
    return None


def is_for_tools(body: Body) -> bool:
    """Whether its grammar is that of its tools, which holds only if the model calls one."""
    return bool(offered_tools(body)) and not reply_schemas(body) and not text_at(body, "grammar")


def with_grammar(api: Api, body: Body, grammar: Source | None) -> Body:
    """The body with another grammar in place of the one that `grammar_of` gives."""
    old = grammar_of(body)
    if old and grammar and (old.text, old.dialect) == (grammar.text, grammar.dialect):
        return body
    if grammar is None:
        return _unconstrained(body)
    if grammar.dialect is not Dialect.JSON:
        if api.is_ollama:
            raise LabError("Not possible with Ollama", "It takes a JSON Schema, but no GBNF.")
        kept = body if text_at(body, "grammar") else _unconstrained(body)
        return {**kept, "grammar": to_gbnf(grammar).gbnf}
    value, contents = read_document(grammar.text).value, schemas_of(grammar)
    if contents.has_calls:
        if not api.has_messages:
            raise LabError("Not possible with this request", f"{api} takes no tools.")
        tools = [found for found in contents.schemas if found.tool]
        is_in_shape = isinstance(value, list) and all(text_at(one, "type") for one in value)
        entries = value if is_in_shape and "tools" in body else tool_entries(api, tools)
        return {**with_member(without_schemas(body), ("grammar",), None), "tools": entries}
    if len(contents.schemas) != 1:
        raise LabError("Cannot send this grammar", "It holds neither one schema nor a tool list.")
    schema = contents.schemas[0].schema
    if not (places := [found.path for found in reply_schemas(body) if not found.is_implied]):
        return with_schema(api, without_schemas(_unconstrained(body)), schema)
    for path in places:
        body = with_member(body, path, schema)
    return body


def _unconstrained(body: Body) -> Body:
    if text_at(body, "grammar"):
        dropped = ["grammar", "grammar_lazy", "grammar_triggers"]
    elif reply_schemas(body):
        return without_schemas(body)
    else:
        dropped = ["tools", "functions", "tool_choice"] if offered_tools(body) else []
    return {key: inner for key, inner in body.items() if key not in dropped}


def _json_source(value: object) -> Source:
    return Source(json_text(value, indent=2) + "\n", Dialect.JSON)
