"""The grammar that a server's reply is explained against: the engine's own, or else ours."""

import contextlib
import json
from dataclasses import dataclass, field

from gbnf_lab.constraints.dialects import Source, build, to_gbnf
from gbnf_lab.constraints.protocol import Tokenizer, plain
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.start import fit, open_reply
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.replay.settings import read_activation
from gbnf_lab.generation.request import Mode, Request
from gbnf_lab.production.exchange import GrammarSource
from gbnf_lab.production.requests.apis import Body, text_at


@dataclass(frozen=True)
class ExplainingGrammar:
    """A grammar that explains a reply, whose it is, and where it stands at the start."""

    source: GrammarSource = GrammarSource.NONE
    gbnf: str = ""
    start: GrammarState = field(default_factory=GrammarState)
    settings: str = ""  # Those that say when the grammar takes hold, as JSON.


def engine_reference(
    revealed: Body, sent_gbnf: str, tokenizer: Tokenizer | None
) -> ExplainingGrammar | None:
    """The engine's grammar, from llama-server's account of a request. None if it gave none."""
    if not isinstance(settings := revealed.get("generation_settings"), dict):
        return None
    if not (gbnf := text_at(settings, "grammar")):
        return ExplainingGrammar()
    activation, start = read_activation(settings), GrammarState()
    kept = {name: settings.get(name) for name in ("grammar_lazy", "grammar_triggers")}
    with contextlib.suppress(LabError):  # A grammar that does not load is still worth showing.
        request = Request(Source(gbnf), "", Mode.RAW, activation=activation)
        constraint, prompt = build(Source(gbnf), tokenizer), text_at(revealed, "prompt")
        start = open_reply(request, constraint, tokenizer, prompt).state
        if (lead := text_at(settings, "generation_prompt")) and start.cursor:
            # The server's own grammars begin with the generation prompt, and an app's do not.
            tokens = tokenizer.split(lead, special=True) if tokenizer else [plain(lead)]
            after, misfit = fit(start, tokens)
            if not misfit and gbnf != sent_gbnf:
                start, kept["generation_prompt"] = after, lead
    return ExplainingGrammar(GrammarSource.ENGINE, gbnf, start, json.dumps(kept))


def our_reference(request: Request, tokenizer: Tokenizer | None) -> ExplainingGrammar:
    if not request.grammar:
        return ExplainingGrammar()
    try:
        start = open_reply(request, build(request.grammar, tokenizer), tokenizer, "").state
        return ExplainingGrammar(GrammarSource.OURS, to_gbnf(request.grammar).gbnf, start)
    except LabError:
        return ExplainingGrammar()
