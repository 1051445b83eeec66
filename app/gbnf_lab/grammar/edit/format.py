"""One layout for GBNF. Line breaks stay where the author put them."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from gbnf_lab.grammar.diagnostics import GrammarError
from gbnf_lab.grammar.llama.refusals import LoadCheck
from gbnf_lab.grammar.parsing.lexer import Lexeme, Lexer
from gbnf_lab.grammar.syntax.lexicon import join_words

_INDENT = "  "
_WIDEST_ALIGNED_NAME = 24


class _Line(NamedTuple):
    """A line of the result, with its rule's name apart so that it can be aligned."""

    name: str  # Of the rule that starts here, if one does.
    text: str


def format_grammar(source: str) -> str:
    """Evens out spaces, indents by nesting, and aligns ::= within each paragraph."""
    if errors := LoadCheck(source, None).syntax_errors:
        raise GrammarError(source, errors)
    words = Lexer(source).words
    paragraphs = [
        _aligned(list(lines))
        for has_text, lines in groupby(_lines(words), lambda line: bool(line.text))
        if has_text
    ]
    newline = next((word.text for word in words if word.kind == "newline"), "\n")
    text = newline.join("".join(line + newline for line in lines) for lines in paragraphs)
    _, nul, unread = source.partition("\0")
    return text + nul + unread


def _lines(words: list[Lexeme]) -> Iterator[_Line]:
    rows: list[list[Lexeme]] = [[]]
    for word in words:
        if word.kind == "newline":
            rows.append([])
        else:
            rows[-1].append(word)
    open_groups: list[int] = []  # The indentation of the line on which each one opened.
    runs_on = False
    for row in rows:
        level = open_groups[-1] + (row[0].kind != "close") if open_groups and row else int(runs_on)
        for word in row:
            if word.kind == "open":
                open_groups.append(level)
            elif word.kind == "close":
                open_groups.pop()
            if word.kind != "comment":
                runs_on = word.kind in ("bar", "define")
        texts = [(word.kind, word.text) for word in row]
        if len(row) > 1 and row[1].kind == "define":
            yield _Line(row[0].text, join_words(texts[1:]).rstrip(" \t"))
        else:
            yield _Line("", (_INDENT * level + join_words(texts)).rstrip(" \t"))


def _aligned(lines: list[_Line]) -> list[str]:
    width = max((len(name) for name, _ in lines if len(name) <= _WIDEST_ALIGNED_NAME), default=0)
    return [f"{name:{width}} {text}" if name else text for name, text in lines]
