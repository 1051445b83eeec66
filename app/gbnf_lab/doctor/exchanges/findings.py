"""The checks of an exchange: why the engine failed, or did not hold the reply to its schema."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gbnf_lab.doctor.exchanges import remedies
from gbnf_lab.doctor.exchanges.key_order import key_left_out
from gbnf_lab.doctor.fields import schema_of
from gbnf_lab.doctor.finding import Finding, Rank
from gbnf_lab.doctor.open_values import open_values
from gbnf_lab.generation.trace import Branch, StopReason
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity
from gbnf_lab.production.engines.places import misplacement
from gbnf_lab.production.exchange import Exchange, GrammarSource, ServerKind
from gbnf_lab.production.requests.body import read_body
from gbnf_lab.production.requests.constraint import is_for_tools
from gbnf_lab.production.requests.tools import (
    are_shown,
    has_only_functions,
    offered_tools,
    requires_call,
)
from gbnf_lab.production.requests.validity import is_json, reply_faults
from gbnf_lab.production.suspects import DROPPED, possible_engines, suspects
from gbnf_lab.text import inert, plural, quote, shorten

_MOST_CAUSES = 3
_MOST_CHARACTERS_IN_A_TOKEN = 8  # On average, over a whole prompt.
# What engines say when a schema, a tool or a grammar is why they fail.
_ABOUT_GRAMMAR = re.compile(
    r"grammar|schema|pattern|regex|\bref\b|sampler|parser|format|runner|unmarshal|hung up|crashed",
    re.I,
)
_JSON_START = re.compile(r'\s*(?:[{["]|-?[\d.]*$)')
_UNPARSED_REPLY = "Failed to parse input"
_ABOUT_THE_WHOLE = ("schema-violation", "trigger-never-fired")  # Judged here, from the exchange.
# The engine chooses what stands around the JSON, such as a fence, and the app never sees it.
_ABOUT_FRAMING = ("stop-blocked", "format-unprompted", "leading-space", "special-token-leak")
_ABOUT_RUNAWAYS = ("repetition-loop", "truncated")
_SHAPING_KEYWORDS = ("pattern", "anyOf", "oneOf", "allOf")


def with_exchange(branch: Branch, general: Iterable[Finding]) -> list[Finding]:
    """The findings for a request that was sent as it is, given those of the general checks.

    A request that failed at the root has no symptoms worth naming.
    """
    exchange = branch.exchange
    assert exchange
    if exchange.is_steered:  # Its text is all that the model wrote, and so more than the JSON.
        return [one for one in general if one.code not in _ABOUT_THE_WHOLE]
    if branch.stop_reason is StopReason.CANCELLED:
        return []
    causes = (_tools_not_in_prompt, _grammar_dropped, _engine_refused, _answer_in_reasoning)
    for check in (*causes, _schema_ignored, _invalid):
        if finding := check(branch, exchange):
            return [finding]
    is_whole_json = branch.complete and schema_of(branch)
    skipped = (*_ABOUT_THE_WHOLE, "dead-end", *(_ABOUT_FRAMING if is_whole_json else ()))
    kept = [_traced(one, branch, exchange) for one in general if one.code not in skipped]
    return [*kept, *filter(None, [key_left_out(branch, exchange)])]


def _traced(finding: Finding, branch: Branch, exchange: Exchange) -> Finding:
    """The finding, with its cause if a value ran on because the engine left out its shape."""
    if finding.code not in _ABOUT_RUNAWAYS or branch.stop_reason is StopReason.STOP_STRING:
        return finding
    shapes = {
        f"{value.pointer_of(node)}/{keyword}"
        for value in open_values(branch, len(branch.steps) // 2)
        for node in value.nodes
        for keyword in _SHAPING_KEYWORDS
    }
    gaps = [one for one in _gaps(exchange) if one.pointer in shapes and one.fix]
    if not (gaps and (remedy := remedies.mended(branch, exchange))):
        return finding
    return replace(finding, message=finding.message + _cause(exchange, gaps), remedy=remedy)


def _grammar_dropped(branch: Branch, exchange: Exchange) -> Finding | None:
    if exchange.dropped is False or exchange.server is not ServerKind.LLAMA_SERVER:
        return None
    known = [one for one in _failures(exchange) if one.code == DROPPED or not one.engines]
    # Where the server was only watched, it takes a known fault, and a known build or a symptom.
    symptom = _UNPARSED_REPLY in exchange.error or (
        not exchange.error and _is_free(branch, exchange)
    )
    is_known_build = len(possible_engines(exchange)) == 1 and not exchange.error
    # An engine may take a schema that only gbnf-lab refuses.
    is_foreseen = is_known_build and (not schema_of(branch) or any(one.engines for one in known))
    if not (exchange.dropped or (known and (symptom or is_foreseen))):
        return None
    message = "The server could not load the grammar for this request, and went on with none."
    if exchange.error:
        message += f" It then failed on the model's free reply{_status(exchange)}."
    message += _cause(exchange, known)
    return Finding(DROPPED, Rank.FAILURE, message, remedy=remedies.mended(branch, exchange))


def _engine_refused(branch: Branch, exchange: Exchange) -> Finding | None:
    if not exchange.error:
        return None
    said = inert(shorten(" ".join(exchange.error.split()), 300)).rstrip(".")
    message = f"The request failed{_status(exchange)}: {said}."
    remedy = remedies.known_model(branch, exchange)
    if exchange.status == 404 and not remedy:
        message += f" Its body is written for {exchange.request.path}, which the server may lack."
    if not remedy and (exchange.culprit or _ABOUT_GRAMMAR.search(exchange.error)):
        known = _failures(exchange)
        refusals = [one for one in known if one.code != DROPPED] or known
        message += _cause(exchange, refusals)
        remedy = remedies.mended(branch, exchange) if exchange.culprit or known else None
    return Finding("engine-refused", Rank.FAILURE, message, remedy=remedy)


def _tools_not_in_prompt(branch: Branch, exchange: Exchange) -> Finding | None:
    tools = offered_tools(body := read_body(exchange.request)[1])
    if not tools or exchange.calls or has_only_functions(body):
        return None
    if "does not support tools" in exchange.error:
        how = f"Ollama refuses the request{_status(exchange)}"
    elif exchange.error:
        return None
    elif branch.prompt_text:
        if are_shown(tools, branch.prompt_text, [one.content for one in branch.request.messages]):
            return None
        how = "it cannot call one"
    else:
        words = sum(len(tool.tool or "") + len(tool.description) for tool in tools)
        if not 0 < branch.prompt_tokens < words / _MOST_CHARACTERS_IN_A_TOKEN:
            return None
        how = f"the prompt had only {plural(branch.prompt_tokens, 'token')}"
    advice = (
        "Use a model whose template has tools."
        if exchange.server is ServerKind.OLLAMA
        else "Start llama-server with --jinja and a --chat-template-file that has tools."
    )
    message = f"The model's chat template does not show it the tools, so {how}. {advice}"
    remedy = remedies.tools_as_schema(branch, exchange)
    return Finding("tools-not-in-prompt", Rank.FAILURE, message, remedy=remedy)


def _answer_in_reasoning(branch: Branch, exchange: Exchange) -> Finding | None:
    if exchange.reply.strip() or exchange.calls or not exchange.reasoning.strip():
        return None
    if branch.stop_reason is StopReason.MAX_TOKENS and not is_json(exchange.reasoning):
        message = "The model used up all its tokens on reasoning, so the app got an empty reply."
    else:
        message = (
            "The server put all that the model wrote into the reasoning, so the app got an empty "
            f"reply. It ends with {quote(exchange.reasoning.strip()[-80:])}."
        )
    remedy = remedies.without_reasoning(branch)
    return Finding("answer-in-reasoning", Rank.FAILURE, message, remedy=remedy)


def _schema_ignored(branch: Branch, exchange: Exchange) -> Finding | None:
    api, body = read_body(exchange.request)
    engines, fault = set(possible_engines(exchange)), misplacement(api, body)
    if fault and engines & fault.engines:
        shows = _is_free(branch, exchange) or (branch.complete and reply_faults(exchange))
        if shows or engines <= fault.engines:
            remedy = remedies.mended(branch, exchange) if fault.mended else None
            return Finding("schema-ignored", Rank.FAILURE, fault.message, remedy=remedy)
    if not _is_free(branch, exchange):
        return None
    what = "its grammar" if body.get("grammar") else "its schema"
    what = 'its "tool_choice"' if is_for_tools(body) else what
    message = (
        f"The server took the request, but did not hold the reply to {what}: it starts with "
        f"{quote(shorten(exchange.reply, 40))}.{_cause(exchange, known := _failures(exchange))}"
    )
    remedy = remedies.mended(branch, exchange) if known else None
    return Finding("schema-ignored", Rank.FAILURE, message, remedy=remedy)


def _invalid(branch: Branch, exchange: Exchange) -> Finding | None:
    has_ended = branch.complete or branch.stop_reason is StopReason.END_TOKEN
    if not has_ended or not (faults := reply_faults(exchange)):
        return None
    fault = faults[0]
    what = f"The call of {quote(shorten(fault.tool, 80))}" if fault.tool else "The reply"
    said = " ".join(fault.problems[:_MOST_CAUSES])
    # The table knows of many gaps in most schemas. Those count whose keyword the reply fails.
    gaps = [
        one
        for one in _gaps(exchange)
        if one.tool == fault.tool and one.pointer and quote(one.pointer.rpartition("/")[2]) in said
    ]
    message = f"{what} fails its schema. {said}{_cause(exchange, gaps)}"
    return Finding(
        "schema-violation",
        Rank.FAILURE,
        message,
        remedy=remedies.mended(branch, exchange) if gaps else None,
    )


def _is_free(branch: Branch, exchange: Exchange) -> bool:
    """Whether no grammar for the request, ours or the engine's, could have written the reply."""
    body = read_body(exchange.request)[1]
    if not branch.request.grammar or exchange.calls or not exchange.reply.strip():
        return False
    if is_for_tools(body):
        return requires_call(body) and branch.stop_reason is StopReason.END_TOKEN
    if _has_held(exchange):
        return False
    if body.get("grammar"):
        return branch.misfit is not None
    starts_as_json = _JSON_START.match(exchange.reply)
    return not is_json(exchange.reply) and not starts_as_json


def _failures(exchange: Exchange) -> list[Diagnostic]:
    return [
        one
        for one in suspects(exchange)
        if one.severity is Severity.ERROR and one.code != "schema-ignored"
    ]


def _has_held(exchange: Exchange) -> bool:
    """Whether the engine showed a grammar of its own, and loaded it."""
    return exchange.grammar_source is GrammarSource.ENGINE and not exchange.dropped


def _gaps(exchange: Exchange) -> list[Diagnostic]:
    """What may let an invalid reply through. No failure did, if the engine's grammar held."""
    has_held = _has_held(exchange)
    return [one for one in suspects(exchange) if not (has_held and one.severity is Severity.ERROR)]


def _status(exchange: Exchange) -> str:
    return f" with HTTP {exchange.status}" if exchange.status >= 400 else ""


def _cause(exchange: Exchange, known: Sequence[Diagnostic]) -> str:
    """The sentences that name the cause. What was found by asking the server comes first."""
    if culprit := exchange.culprit:
        same = [d for d in known if (d.tool, d.pointer) == (culprit.tool, culprit.pointer)]
        if not same:
            owner = f" of the tool {quote(shorten(culprit.tool, 80))}" if culprit.tool else ""
            return f" Trials on the server trace it to {inert(culprit.pointer)}{owner}."
        known = [
            *same[:1],
            *(one for one in known if one not in same and one.engines == same[0].engines),
        ]
    messages = list(dict.fromkeys(one.message for one in known))
    more = len(messages) - _MOST_CAUSES
    rest = [f"`gbnf-lab check` lists {more} more."] if more > 0 else []
    return "".join(f" {message}" for message in [*messages[:_MOST_CAUSES], *rest])
