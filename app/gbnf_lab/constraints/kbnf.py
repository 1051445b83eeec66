"""KBNF grammars, on the kbnf package."""

import functools
import importlib.util
import re

from gbnf_lab.constraints.engines.constraint import EngineConstraint, EnginePackage, sentence
from gbnf_lab.constraints.engines.protocol import EngineGrammar
from gbnf_lab.constraints.engines.source import EngineSource
from gbnf_lab.constraints.lexemes import KBNF, word_at
from gbnf_lab.constraints.protocol import Tokenizer
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.syntax.nodes import Span

PACKAGE = EnginePackage("kbnf", controls_are_text=True)

# A parse error holds the text that was left unread, as a Rust literal, and what was wanted.
_UNREAD = re.compile(r'errors: \[\("((?:\\.|[^"\\])*+)", (\w+)')
_RUST_ESCAPE = re.compile(r"\\(?:u\{\w+\}|.)")
_UNDEFINED = re.compile(r"nonterminal `(.*)` is not defined")


class KbnfConstraint(EngineConstraint):
    """A KBNF grammar, which the optional kbnf package runs."""

    def __init__(self, source: str, tokenizer: Tokenizer | None = None) -> None:
        if not importlib.util.find_spec(PACKAGE.name):
            raise LabError(
                "KBNF needs the kbnf package",
                "Install it beside gbnf-lab with: pip install 'kbnf>=0.4.2,<0.5'",
            )
        rewritten = EngineSource(source)
        for word in KBNF.finditer(source):
            # kbnf would look for its end for ever.
            if word.lastgroup == "comment" and not word[0][2:].endswith("*)"):
                span = Span(word.start(), word.start() + 2)
                raise rewritten.error_at("kbnf", span, "This comment is never closed with *).")
        explain = functools.partial(_explain, source, rewritten)
        super().__init__(PACKAGE, EngineGrammar(rewritten.text), tokenizer, explain)


def _explain(source: str, rewritten: EngineSource, message: str) -> GrammarError:
    if unread := _UNREAD.search(message):
        offset = rewritten.original(len(rewritten.text) - len(_RUST_ESCAPE.sub("x", unread[1])))
        problem = _syntax_problem(source, offset, wants_end=unread[2] == "Char")
        return rewritten.error_at("kbnf", word_at(KBNF, source, offset), problem)
    words = list(KBNF.finditer(source))
    suspects = []
    if undefined := _UNDEFINED.search(message):
        suspects = [word for word in words if word[0] == undefined[1]]
    elif "DFA" in message or "regex" in message:
        patterns = [word for word in words if word.lastgroup == "pattern"]
        suspects = patterns if len(patterns) == 1 else []
    span = Span(*suspects[0].span()) if suspects else word_at(KBNF, source, 0)
    return rewritten.error_at("kbnf", span, sentence(message.removeprefix("KBNF semantics error:")))


def _syntax_problem(source: str, offset: int, *, wants_end: bool) -> str:
    word = KBNF.match(source, offset)
    match word and word.lastgroup:
        case "pattern":
            return "kbnf cannot read this regular expression. Its backslashes must be doubled."
        case "string":
            return "kbnf cannot read this string: look for an open quote or an unknown escape."
        case "comment":
            return "A comment can only stand between rules."
    if word and word[0] in "([{":
        return "kbnf cannot read this group: it is not closed, or something in it is wrong."
    if wants_end:
        return 'The rule before this point must end with ";".'
    return 'kbnf cannot read on from here. A rule is written: name ::= "text" other_rule;'
