"""What the table of engines says that a server may do with a request."""

import functools
import re

from gbnf_lab.constraints.dialects import Dialect, Source
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity
from gbnf_lab.production.diagnose import diagnose_json
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.exchange import ApiRequest, Exchange, ServerKind
from gbnf_lab.production.requests.apis import api_at
from gbnf_lab.production.requests.body import read_body
from gbnf_lab.production.requests.constraint import grammar_of

_FAMILIES = {
    ServerKind.LLAMA_SERVER: (Engine.LLAMA_CPP, Engine.B9222),
    ServerKind.OLLAMA: (Engine.OLLAMA,),
    ServerKind.OTHER: tuple(Engine),
}
# conda-forge's build of b9222 calls itself b1, and is known only by its commit.
_B9222 = re.compile(r"b9222-|b\d+-3c585b3")
DROPPED = "grammar-dropped"


def possible_engines(exchange: Exchange) -> tuple[Engine, ...]:
    return (Engine.B9222,) if _B9222.match(exchange.build) else _FAMILIES[exchange.server]


def suspects(exchange: Exchange) -> tuple[Diagnostic, ...]:
    """The request's faults on any engine that the server may be. Failures are errors."""
    return _faults(exchange.request, possible_engines(exchange))


@functools.lru_cache(maxsize=2)
def _faults(request: ApiRequest, engines: tuple[Engine, ...]) -> tuple[Diagnostic, ...]:
    if not grammar_of(read_body(request)[1]):
        return ()  # `check` has nothing to work on then, but the request is sound.
    source, api = Source(request.body, Dialect.JSON), api_at(request.path)
    found = (
        one
        for engine in engines
        for one in diagnose_json(source, None, engine, api)
        if engine in one.engines or (one.severity is Severity.ERROR and not one.engines)
    )
    return tuple(dict.fromkeys(found))
