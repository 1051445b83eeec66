"""A request in llama-server's terms, and what such a server cannot be asked."""

from collections.abc import Collection

from gbnf_lab.constraints.dialects import to_gbnf
from gbnf_lab.constraints.gbnf.constraint import GbnfCursor
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.generation.activation.state import GrammarState
from gbnf_lab.generation.request import Request, Sampling
from gbnf_lab.grammar.analysis.alphabet import characters
from gbnf_lab.grammar.diagnostics import apply_edits, excerpt
from gbnf_lab.grammar.edit.navigate import insert_rules
from gbnf_lab.grammar.llama.refusals import LoadCheck
from gbnf_lab.grammar.syntax.nodes import CharClass, Literal, Node, TokenSet, walk

SAMPLERS = ("penalties", "top_k", "top_p", "min_p", "temperature")


def sampler_settings(sampling: Sampling) -> dict[str, float]:
    """Those that llama-server, llama-completion and llama-cpp-python all name alike."""
    names = "temperature seed top_k top_p min_p repeat_penalty frequency_penalty presence_penalty"
    return {name: getattr(sampling, name) for name in names.split()}


def server_settings(sampling: Sampling) -> dict[str, object]:
    """Complete, so that the options that the server was started with play no part."""
    return {
        **sampler_settings(sampling),
        "repeat_last_n": sampling.repeat_last_n,
        "ignore_eos": sampling.ignore_eos,
        "samplers": list(SAMPLERS),
        "mirostat": 0,
        "dynatemp_range": 0,
    }


def grammar_at(state: GrammarState) -> str | None:
    """GBNF for what can follow: "" while no grammar holds, and None inside a character."""
    if state.cursor is None:
        return ""
    assert isinstance(state.cursor, GbnfCursor)
    rest = state.cursor.remaining_grammar()
    if rest is None or not state.thinking:
        return rest
    either = f"root ::= <[{state.thinking[0]}]> | answer\n"
    return apply_edits(either, insert_rules(either, rest, "answer").edits)


def require_supported(request: Request, engine: str) -> None:
    """What none of llama.cpp's own programs can do."""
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


def require_harmless(request: Request, tokenizer: Tokenizer, ends: Collection[int]) -> None:
    """A server runs ahead of us, and where a grammar leaves it no token, it aborts for everyone."""
    if not request.grammar:
        return
    load_check = LoadCheck(to_gbnf(request.grammar).gbnf, tokenizer)
    facts = load_check.facts
    if load_check.corners.cycles:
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
    """llama.cpp never matches NUL, and allows an end token only where the grammar is complete."""
    match node:
        case Literal():
            return any(not 0 < code < 0x110000 or 0xD800 <= code < 0xE000 for code in node.codes)
        case CharClass() if node.ranges:
            return not any(high for _, high in characters(node))
        case TokenSet(negated=False, name=str(name)):
            return tokenizer.token_named(name) in ends
        case TokenSet(negated=False):
            spans = (range(low, min(high + 1, tokenizer.size)) for low, high in node.ranges)
            return all(token in ends for span in spans for token in span)
    return False
