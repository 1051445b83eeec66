"""Changed requests to send in place of one that failed on its engine."""

import contextlib
from dataclasses import replace

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.doctor.finding import Remedy
from gbnf_lab.errors import LabError
from gbnf_lab.generation.replay.reading import read_request
from gbnf_lab.generation.replay.turns import read_turns, with_turns
from gbnf_lab.generation.trace import Branch
from gbnf_lab.models.protocol import Reasoning
from gbnf_lab.production.diagnose import mend_json
from gbnf_lab.production.engines.places import misplacement
from gbnf_lab.production.exchange import ApiRequest, Exchange
from gbnf_lab.production.port.document import port
from gbnf_lab.production.requests.apis import Api, Body, text_at
from gbnf_lab.production.requests.body import read_body, with_body, with_member
from gbnf_lab.production.requests.placement import with_schema, without_schemas
from gbnf_lab.production.requests.tools import call_schema, offered_tools, tool_entries
from gbnf_lab.text import inert, quote

_CALL_REQUEST = 'Call one of these tools. Reply with JSON only: {"name": …, "arguments": {…}}.'
_PLAIN_PADDING = (
    "Around a pattern that had no anchors, the string can no longer hold a quote, a backslash or "
    "a line break: on these engines, allowing them lets the reply escape from the JSON."
)


def mended(branch: Branch, exchange: Exchange) -> Remedy | None:
    """The request with its schema in place and ported, less what else the server failed on."""
    sent = exchange.request
    api, body = read_body(sent)
    fault = misplacement(api, body)
    placed = with_body(sent, fault.mended) if fault and fault.mended else sent
    ported, caveat = _ported(placed)
    if ported != sent:
        title = "Port the request" if placed == sent else "Put the schema where the engine reads it"
        return _remedy(title, branch, ported, caveat)
    if exchange.culprit and exchange.culprit.pointer != "#":
        without = with_body(sent, with_member(body, exchange.culprit.path, None))
        title = f"Remove {inert(exchange.culprit.pointer)}"
        return _remedy(title, branch, without, "The reply is then no longer held to it.")
    return None


def known_model(branch: Branch, exchange: Exchange) -> Remedy | None:
    """The request with a model that the server has, if it named none or another."""
    body = read_body(exchange.request)[1]
    named, said = text_at(body, "model"), exchange.error.lower()
    is_unknown = "model" in said and any(
        sign in said for sign in ("not found", "required", "not exist")
    )
    if not (exchange.models and is_unknown) or named in exchange.models:
        return None
    model = exchange.models[0]
    sent = with_body(exchange.request, {**body, "model": model})
    return _remedy(f"Ask for the model {quote(model)}", branch, sent)


def tools_as_schema(branch: Branch, exchange: Exchange) -> Remedy:
    """The request with its tools in the prompt, and a schema for a call of one."""
    api, body = read_body(exchange.request)
    tools, turns = offered_tools(body), read_turns(api, body)
    listing = (json_text(entry["function"]) for entry in tool_entries(Api.CHAT, tools))
    system = "\n".join([*filter(None, [turns.system]), _CALL_REQUEST, *listing])
    kept: Body = {
        key: inner for key, inner in body.items() if "tool" not in key and key != "functions"
    }
    kept = with_turns(api, without_schemas(kept), replace(turns, system=system))
    sent = with_body(exchange.request, with_schema(api, kept, call_schema(tools), "call"))
    caveat = "The call then comes as the reply's text, and your app must read it there."
    return _remedy("Describe the tools in the prompt", branch, _ported(sent)[0], caveat)


def without_reasoning(branch: Branch) -> Remedy | None:
    request = branch.request
    if request.templating.reasoning is Reasoning.OFF:
        return None
    templating = replace(request.templating, reasoning=Reasoning.OFF)
    return Remedy("Turn reasoning off", replace(request, templating=templating))


def _ported(sent: ApiRequest) -> tuple[ApiRequest, str]:
    """The ported request, and the ways in which it now allows more or less."""
    source = mend_json(Source(sent.body, Dialect.JSON), None, None, unsafe=False)[0]
    with contextlib.suppress(LabError):  # It has no schema, or one that cannot be read.
        result = port(source, plain_padding=True)
        caveats = [one.message for one in result.loosenings[:3]]
        if result.text != port(source).text:
            caveats.append(_PLAIN_PADDING)
        return with_body(sent, result.value), " ".join(caveats)
    return replace(sent, body=source.text), ""


def _remedy(title: str, branch: Branch, sent: ApiRequest, caveat: str = "") -> Remedy:
    """The remedy that sends this. A preset stays a preset, if its grammar is all that changes."""
    before, after = branch.request, read_request(sent)
    if before.original is None and before.grammar and after.grammar and branch.exchange:
        was = read_request(branch.exchange.request)
        if (
            replace(was, grammar=after.grammar, original=sent)
            == after
            != replace(was, original=sent)
        ):
            grammar = replace(before.grammar, text=after.grammar.text)
            return Remedy(title, replace(before, grammar=grammar), caveat)
    return Remedy(title, after, caveat)
