"""Decides what else to ask a server once it has answered."""

from dataclasses import replace

from gbnf_lab.generation.replay.explain import HUNG_UP
from gbnf_lab.generation.replay.probes import ServerProber
from gbnf_lab.generation.replay.turns import read_turns
from gbnf_lab.grammar.diagnostics import Severity
from gbnf_lab.production.exchange import Exchange, ServerKind
from gbnf_lab.production.requests.answers import ServerAnswer
from gbnf_lab.production.requests.apis import Body, member, text_at
from gbnf_lab.production.requests.bisect import find_culprit
from gbnf_lab.production.requests.body import read_body
from gbnf_lab.production.requests.constraint import grammar_of, is_for_tools
from gbnf_lab.production.requests.tools import are_shown, offered_tools
from gbnf_lab.production.requests.validity import reply_faults
from gbnf_lab.production.suspects import suspects


def gather_evidence(prober: ServerProber, exchange: Exchange, answer: ServerAnswer) -> Exchange:
    """The exchange with the cause of its failure. What the server reveals goes into the answer."""
    if exchange.error == HUNG_UP:  # If the request brought the server down, so would its variants.
        return exchange
    body = read_body(exchange.request)[1]
    if not text_at(answer.revealed, "prompt"):
        answer.revealed = {**answer.revealed, "prompt": prober.prompt(body)}
    if not grammar_of(body) or _lacks_its_tools(prober, body, text_at(answer.revealed, "prompt")):
        return exchange
    failures = [one for one in suspects(exchange) if one.severity is Severity.ERROR]
    is_llama = exchange.server is ServerKind.LLAMA_SERVER
    # A reply shows nothing of a lost grammar for tools, since the model need not call one.
    if is_llama and (failures or exchange.error or is_for_tools(body) or reply_faults(exchange)):
        exchange = _with_drop(prober, exchange, answer, body, is_explained=bool(failures))
    # Elsewhere each try may crash the engine, so what the table knows is not tried.
    is_open = exchange.error and not exchange.dropped and (is_llama or not failures)
    if is_open and prober.refuses(body):
        return replace(exchange, culprit=find_culprit(body, prober.refuses))
    return exchange


def _lacks_its_tools(prober: ServerProber, body: Body, prompt: str) -> bool:
    """Whether the template leaves the tools out, so that the server writes no grammar either."""
    if not (prompt and is_for_tools(body)):
        return False
    turns = read_turns(prober.api, body)
    said = [turns.system, *(message.content for message in turns.history), turns.prompt]
    return not are_shown(offered_tools(body), prompt, said)


def _with_drop(
    prober: ServerProber,
    exchange: Exchange,
    answer: ServerAnswer,
    body: Body,
    *,
    is_explained: bool,
) -> Exchange:
    used = member(answer.revealed, "generation_settings", "grammar")
    gbnf = used if isinstance(used, str) else prober.own_grammar(body)
    if not (gbnf and prober.drops(gbnf)):
        return replace(exchange, dropped=False)
    answer.revealed = {"generation_settings": {"grammar": gbnf}, **answer.revealed}

    def drops(tried: Body) -> bool:
        return bool(own := prober.own_grammar(tried)) and prober.drops(own)

    culprit = None if is_explained or not drops(body) else find_culprit(body, drops)
    return replace(exchange, dropped=True, culprit=culprit)
