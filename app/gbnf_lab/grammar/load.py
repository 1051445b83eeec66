"""Loading a grammar exactly when llama.cpp would."""

from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.facts import TokenResolver
from gbnf_lab.grammar.nodes import Grammar
from gbnf_lab.grammar.refusals import Judgement

__all__ = ["TokenResolver", "load"]


def load(source: str, resolve: TokenResolver | None = None) -> Grammar:
    """The grammar, or a `GrammarError` with every reason that llama.cpp has to refuse it.

    A byte order mark is let through. Without a vocabulary, named tokens are taken to exist.
    """
    judgement = Judgement(source, resolve)
    if judgement.errors:
        raise GrammarError(source, judgement.errors)
    return judgement.facts.grammar
