"""Whether a reply and its tool calls are what the request's schemas ask for."""

from dataclasses import dataclass

from gbnf_lab.convert.documents.document import NotationError
from gbnf_lab.convert.documents.json_text import json_text, parse_json
from gbnf_lab.convert.schema.validate import violations
from gbnf_lab.errors import LabError
from gbnf_lab.production.exchange import Exchange
from gbnf_lab.production.requests.body import read_body
from gbnf_lab.production.requests.placement import reply_schemas
from gbnf_lab.production.requests.tools import offered_tools


@dataclass(frozen=True)
class ReplyFault:
    """Why a reply, or one call in it, fails its schema."""

    tool: str | None
    problems: tuple[str, ...]  # Whole sentences.


def is_json(text: str) -> bool:
    try:
        parse_json(text)
    except NotationError:
        return False
    return True


def reply_faults(exchange: Exchange) -> list[ReplyFault]:
    """A fault for the reply, or for each call, that fails its schema."""
    body = read_body(exchange.request)[1]
    if not exchange.calls:
        checked = [(None, found.schema, exchange.reply) for found in reply_schemas(body)[:1]]
        return [fault for one in checked if (fault := _fault(*one))]
    tools = {found.tool: found.schema for found in offered_tools(body)}
    faults = (
        _fault(call.name, tools[call.name], call.arguments or "{}")
        if call.name in tools
        else ReplyFault(call.name, ("The request offers no such tool.",))
        for call in exchange.calls
    )
    return list(filter(None, faults))


def _fault(tool: str | None, schema: object, text: str) -> ReplyFault | None:
    try:
        problems = violations(json_text(schema), text)
    except LabError:  # A schema that cannot be read has nothing to say of the reply.
        return None
    return ReplyFault(tool, tuple(problems)) if problems else None
