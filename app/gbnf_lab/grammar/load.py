"""Loading a grammar exactly when llama.cpp would."""

from gbnf_lab.grammar.analysis.facts import TokenResolver
from gbnf_lab.grammar.collector import collector_paused
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.llama.refusals import LoadCheck
from gbnf_lab.grammar.syntax.nodes import Grammar


@collector_paused()
def load(source: str, resolve: TokenResolver | None = None) -> Grammar:
    """The grammar, or a `GrammarError` with every reason that llama.cpp has to refuse it.

    A byte order mark is let through. Without a vocabulary, named tokens are taken to exist.
    """
    load_check = LoadCheck(source, resolve)
    if load_check.errors:
        raise GrammarError(source, load_check.errors)
    return load_check.facts.grammar
