"""A request in llama-server's terms, and what such a server cannot be asked."""

import functools
from collections.abc import Collection

from gbnf_lab.constraints.dialects import Source, to_gbnf
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.generation.request import Request, Sampling
from gbnf_lab.generation.sampling import active_samplers, token_biases
from gbnf_lab.grammar.analysis.alphabet import characters, is_writable, plainest
from gbnf_lab.grammar.diagnostics import excerpt
from gbnf_lab.grammar.llama.refusals import LoadCheck
from gbnf_lab.grammar.syntax.nodes import CharClass, Literal, Node, TokenSet, walk
from gbnf_lab.models.server.fields import NEVER_WRITTEN, bias_field

# The settings that each sampler reads. Our names for them are llama-server's.
_SETTINGS = {
    "penalties": ("repeat_penalty", "frequency_penalty", "presence_penalty", "repeat_last_n"),
    "dry": (
        *("dry_multiplier", "dry_base", "dry_allowed_length"),
        *("dry_penalty_last_n", "dry_sequence_breakers"),
    ),
    "top_n_sigma": ("top_n_sigma",),
    "top_k": ("top_k",),
    "typ_p": ("typical_p", "min_keep"),
    "top_p": ("top_p", "min_keep"),
    "min_p": ("min_p", "min_keep"),
    "xtc": ("xtc_probability", "xtc_threshold", "min_keep"),
    "temperature": ("temperature", "dynatemp_range"),
    "adaptive_p": ("adaptive_target", "adaptive_decay"),
}


def server_settings(sampling: Sampling, tokenizer: Tokenizer) -> dict[str, object]:
    """Every setting that has an effect, so that the server's start-up options play no part."""
    samplers = active_samplers(sampling)
    names = [name for sampler in samplers for name in _SETTINGS[sampler]]
    names += ["dynatemp_exponent"] if sampling.dynatemp_range else []
    names += ["mirostat_tau", "mirostat_eta"] if sampling.mirostat else []
    settings = {
        name: getattr(sampling, name) for name in (*names, "mirostat", "seed", "ignore_eos")
    }
    if "dry" in samplers:  # The server refuses an empty list.
        settings["dry_sequence_breakers"] = list(sampling.dry_sequence_breakers or [NEVER_WRITTEN])
    biases = [
        [token, bias_field(bias)] for token, bias in token_biases(sampling, tokenizer).items()
    ]
    return {"samplers": list(samplers), **settings, "logit_bias": biases}


def require_supported(request: Request, engine: str) -> None:
    """Refuses a request that none of llama.cpp's own programs can run."""
    if not request.grammar:
        return
    if not request.grammar.dialect.runs_as_gbnf:
        reason = f"It takes GBNF, and {request.grammar.dialect.label} has no GBNF form."
    elif request.sampling.grammar_last:
        reason = "It cannot apply the grammar after the samplers. Turn grammar_last off."
    elif request.sampling.ignore_eos:
        reason = "It fails once a grammar is done and end tokens are banned. Turn ignore_eos off."
    else:
        return
    raise LabError(f"Not possible with {engine}", reason)


@functools.lru_cache(maxsize=2)
def require_harmless(grammar: Source, tokenizer: Tokenizer, ends: frozenset[int]) -> None:
    """Refuses a grammar that could hang a server, or abort it for everyone by leaving no token."""
    load_check = LoadCheck(to_gbnf(grammar).gbnf, tokenizer)
    facts = load_check.facts
    if load_check.beginnings.cycles:
        raise LabError("This grammar could hang the server", "It has hidden left recursion.")
    for name, rule in facts.in_use.items():
        for node in walk(rule):
            if _takes_no_token(node, tokenizer, ends):
                raise LabError(
                    "This grammar could crash the server",
                    f"No token can match {excerpt(facts.text(node))} in rule {name}, and "
                    "llama-server aborts when a reply gets there. A local model can run it.",
                )


def _takes_no_token(node: Node, tokenizer: Tokenizer, ends: Collection[int]) -> bool:
    """Whether no token matches it: llama.cpp takes no NUL, and no end token before the end."""
    match node:
        case Literal():
            return not all(map(is_writable, node.codes))
        case CharClass() if node.ranges:
            return not plainest(characters(node))
        case TokenSet(negated=False, name=str(name)):
            return tokenizer.token_named(name) in ends
        case TokenSet(negated=False):
            spans = (range(low, min(high + 1, tokenizer.size)) for low, high in node.ranges)
            return all(token in ends for span in spans for token in span)
    return False
