"""Lark grammars, on llguidance."""

import functools
import json
import re

from gbnf_lab.constraints.engines.constraint import EngineConstraint, EnginePackage, sentence
from gbnf_lab.constraints.engines.protocol import EngineGrammar
from gbnf_lab.constraints.engines.source import EngineSource
from gbnf_lab.constraints.lexemes import LARK, word_at
from gbnf_lab.constraints.protocol import Tokenizer, VocabularyNeededError
from gbnf_lab.constraints.vocabulary import Vocabulary
from gbnf_lab.grammar.diagnostics import Edit, GrammarError, error, excerpt
from gbnf_lab.grammar.syntax.nodes import Span

LLGUIDANCE = EnginePackage("llguidance", controls_are_text=False)

_PLACE = re.compile(r"(?:at )?(\d+)\((\d+)\): ")
_DRAWING = re.compile(r"^ *\d+ \| .*|^ *\^+$", re.MULTILINE)
_QUOTED = re.compile(r'(?:name:|regex) "((?:\\.|[^"\\])*+)"')
_DIRECTIVE = re.compile(r'failed to parse "(%\w+)"')


class LarkConstraint(EngineConstraint):
    """A Lark grammar, which llguidance runs."""

    def __init__(self, source: str, tokenizer: Tokenizer | None = None) -> None:
        vocabulary = tokenizer if isinstance(tokenizer, Vocabulary) else None
        words = [word for word in LARK.finditer(source) if word.lastgroup == "token"]
        named = {word[0]: _first_token(word, vocabulary) for word in words}
        # By id, llguidance also takes tokens such as <think>, which llama.cpp counts as text.
        edits = [
            Edit(Span(*word.span()), f"<[{named[word[0]] or 0}]>")
            for word in words
            if not (vocabulary and word[0].startswith("<["))
        ]
        rewritten = EngineSource(source, edits)
        labelled = tuple((excerpt(name), token) for name, token in named.items())
        explain = functools.partial(_explain, source, rewritten)
        super().__init__(LLGUIDANCE, EngineGrammar(rewritten.text, labelled), tokenizer, explain)
        if named and not vocabulary:
            raise VocabularyNeededError


def _first_token(word: re.Match[str], vocabulary: Vocabulary | None) -> int | None:
    """None for `<[*]>` and `<[^…]>`, and where there is no vocabulary to ask."""
    name = word[0]
    if vocabulary is None:
        return None
    if name.startswith("<["):
        ids = [int(number[:12]) for number in re.findall("[0-9]+", name)]
        if max(ids, default=0) < vocabulary.size:
            return ids[0] if ids and "^" not in name else None
        problem = f"This model's token ids end at {vocabulary.size - 1}."
    elif (token := vocabulary.token_named(name.encode(errors="replace").decode())) is not None:
        return token
    else:
        problem = f"{excerpt(name)} is not one token of this model."
    raise GrammarError(word.string, [error("unknown-token", Span(*word.span()), problem)])


def _explain(source: str, rewritten: EngineSource, message: str) -> GrammarError:
    text, offset = rewritten.text, 0
    message = _DRAWING.sub("", message)
    if place := _PLACE.search(message):
        lines = text.split("\n")
        line = min(int(place[1]), len(lines)) - 1
        before = lines[line].encode()[: int(place[2]) - 1]  # Its columns count bytes.
        offset = sum(map(len, lines[:line])) + line + len(before.decode(errors="ignore"))
    elif directive := _DIRECTIVE.match(message):
        offset = _first_unreadable(text, directive[1])
    offset = rewritten.original(offset)
    # Its place is where the alternative starts. The word that it quotes is nearer.
    if place and (quoted := _QUOTED.search(message)):
        forms = quoted[1], f"/{quoted[1]}/".replace("\\\\", "\\")
        offset = next((w.start() for w in LARK.finditer(source, offset) if w[0] in forms), offset)
    span = word_at(LARK, source, offset)
    if "lexer error" in message:
        message = "llguidance cannot read this: look for an open quote or a stray character"
    return rewritten.error_at("lark", span, sentence(_PLACE.sub("", message)))


def _first_unreadable(text: str, directive: str) -> int:
    """llguidance does not say which directive it is whose JSON does not parse."""
    words = [word for word in LARK.finditer(text) if word[0] == directive]
    for word in words:
        try:
            json.JSONDecoder().raw_decode(text[word.end() :].lstrip())
        except ValueError, RecursionError:
            return word.start()
    return words[0].start() if words else 0
