"""EBNF, as ISO 14977, Wirth and the W3C write it."""

import re
from itertools import pairwise

from gbnf_lab.grammar.diagnostics import excerpt
from gbnf_lab.grammar.notations.symbols import (
    BLOCK_COMMENT,
    ELLIPSIS,
    LINE_START,
    POSTFIX,
    QUOTED,
    ForeignGrammar,
    Role,
    Symbol,
)
from gbnf_lab.grammar.parsing.escapes import respell
from gbnf_lab.grammar.parsing.foreign import spell_code_points
from gbnf_lab.grammar.syntax.lexicon import DEFINE, ESCAPE
from gbnf_lab.grammar.syntax.nodes import ROOT
from gbnf_lab.text import quote

_WORD = r"[^\W\d]\w*+(?:-\w++)*+"
_WORDS = rf"{_WORD}(?:[ ]\w++(?:-\w++)*+){{0,8}}+"  # ISO's names may hold spaces.
_HEAD = (
    rf"(?:{LINE_START}(?:\[[0-9]++[a-z]?\][ \t]*+)?|(?<=;)[ \t]*+)"
    rf"(?P<head>{_WORDS})\s*+(?P<operator>::?=|=)"
)
_SYMBOL = re.compile(
    rf"""{_HEAD}
      | (?P<code_point>\#x[0-9A-Fa-f]{{1,6}}(?!\w))
      | (?P<pattern>\#(?:e|ex|substrs)?(?:{QUOTED}))
      | (?P<comment>{BLOCK_COMMENT}|(?:\#|//)[^\r\n]*+|\[[ ]*+(?i:wfc|vc):[^\]\r\n]*+\])
      | (?P<string>{QUOTED}) | (?P<raw_string>`[^`\r\n]*+`)
      | (?P<empty>[εϵλ](?!\w))
      | (?P<name>{_WORDS})
      | (?P<prefix>[0-9]++)[ ]*+\*
      | (?P<one_or_more>\}}-(?=\s*+[,;.|)\]]))
      | (?P<unknown>(?<=[\s=,|])\?[ ]?\w[^?\r\n"]{{0,200}}\?)
      | (?P<postfix>{POSTFIX})
      | (?P<ellipsis>{ELLIPSIS})
      | (?P<bar>\|) | (?P<open>[(\[{{]) | (?P<close>[)\]}}])
      | (?P<except>-) | (?P<comma>,) | (?P<end>;)
      | (?P<other>[^\s\ufeff])""",
    re.VERBOSE | re.DOTALL,
)
_BRACKETS = re.compile(r"\[[^\]\r\n]{1,1000}+\]")
_OPEN_CLASS = re.compile(r"\[(?:\^|\w-\w\b)[^\r\n]*")
_OPTION = re.compile(
    r"""\[\s*+(?:"[^"\]]++"|'[^'\]]++'|["']\]["']\s*+[\],|]|[(\[{]\s*+[\w"']|[0-9]++[ ]*+\*)"""
)
_CLASS_SIGN = re.compile(r"^\[\^|\w-\w|\\|#x|^\W*$")


def read_ebnf(source: str) -> ForeignGrammar | None:
    """The source as EBNF, if it has more of EBNF about it than a slip in GBNF would explain."""
    heads = list(re.finditer(_HEAD, source))
    defined = {head["head"] for head in heads}
    is_w3c = bool(re.search(r"#x[0-9A-Fa-f]{1,6}\b", source))
    grammar, offset = ForeignGrammar("EBNF"), 0
    while heads and (word := _SYMBOL.search(source, offset)):
        if word[0] == "[" and (brackets := _class_at(word, defined, is_w3c)):
            _add_class(grammar, word := brackets, is_w3c)
        elif unclosed := _OPEN_CLASS.match(source, word.start()):
            grammar.add(Role.UNKNOWN, word := unclosed)
        elif word["name"] and word[0] not in defined:
            grammar.add(Role.NAME, word := re.compile(_WORD).match(source, word.start()) or word)
        else:
            _add(grammar, word)
        offset = word.end()
    if not grammar.texts(Role.HEAD):
        return None
    is_native = all(head["operator"] == DEFINE for head in heads)
    has_stops = (len(heads) > 1 or not is_native) and grammar.take_terminator(".")
    has_ends = has_stops or grammar.take_terminator(";")
    has_comments = any(text.startswith("(*") for text in grammar.texts(Role.COMMENT))
    has_exceptions = _has_exceptions(grammar.symbols) and not grammar.texts(Role.UNKNOWN)
    habits = {*grammar.texts(Role.OPEN), *grammar.texts(Role.COMMA)} - {"("}
    is_evident = has_ends or has_comments or not is_native
    if not (habits or has_stops or has_exceptions or is_w3c or grammar.texts(Role.PREFIX)):
        is_special = any(text[0] in "?#" for text in grammar.texts(Role.UNKNOWN))
        if not (is_special or has_comments or any(" " in name for name in defined)):
            return None
    if not is_evident and not has_exceptions and ROOT in defined:
        return None
    _doubt_marks(grammar, is_evident)
    return grammar


def _has_exceptions(symbols: list[Symbol]) -> bool:
    return any(
        minus.role is Role.EXCEPT
        and (whole.role in (Role.NAME, Role.CLOSE) or whole.text[0] == "[")
        and part.role in (Role.NAME, Role.TERMINAL, Role.OPEN)
        for whole, minus, part in zip(symbols, symbols[1:], symbols[2:], strict=False)
    )


def _doubt_marks(grammar: ForeignGrammar, is_evident: bool) -> None:
    """Notes the marks that may as well be text whose quotes were forgotten."""
    for rule in grammar.rules():
        body = [symbol for symbol in rule[1:] if symbol.role is not Role.END]
        if not is_evident and body and (body[0].text, body[-1].text) in (("{", "}"), ("[", "]")):
            grammar.doubts.append(f"the brackets in {excerpt(rule[0].text)} are text")
    if grammar.texts(Role.COMMA) and not all(map(_has_all_commas, grammar.rules())):
        grammar.doubts.append("its commas are text, since only some items have one between them")
    if grammar.texts(Role.EXCEPT) and not is_evident and ROOT in grammar.texts(Role.HEAD):
        grammar.doubts.append("its - is text")


def _has_all_commas(rule: list[Symbol]) -> bool:
    ends, starts = (Role.NAME, Role.TERMINAL, Role.CLOSE), (Role.NAME, Role.TERMINAL)
    return not any(a.role in ends and b.role in starts for a, b in pairwise(rule))


def _class_at(bracket: re.Match[str], defined: set[str], is_w3c: bool) -> re.Match[str] | None:
    """The class that begins at a bracket, unless the bracket opens an option."""
    found = _BRACKETS.match(bracket.string, bracket.start())
    if not found or is_w3c:
        return found
    first = re.match(rf"\[\s*({_WORDS})", found[0])
    if first and (first[1] in defined or first[1].split()[0] in defined):
        return None
    if _OPTION.match(bracket.string, bracket.start()):
        return None
    return found if _CLASS_SIGN.search(found[0]) or " " not in found[0] else None


def _add_class(grammar: ForeignGrammar, found: re.Match[str], is_w3c: bool) -> None:
    text = found[0]
    if not is_w3c and not _CLASS_SIGN.search(text):
        grammar.doubts.append(f"{excerpt(text)} is a set of characters or an option")
    if is_w3c and re.search(r"\\\w", text):
        grammar.doubts.append(f"the backslash in {excerpt(text)} begins an escape")
    kept = ESCAPE if is_w3c else r"\\."
    members = re.sub(rf"({kept})|\\", lambda escape: escape[1] or r"\\", text[1:-1])
    respelled = respell(spell_code_points(f"[{members}]"))
    grammar.add(Role.TERMINAL if respelled else Role.UNKNOWN, found, respelled)


def _add(grammar: ForeignGrammar, word: re.Match[str]) -> None:
    match word.lastgroup or "":
        case "operator":
            grammar.add(Role.HEAD, word, word["head"])
        case "string":
            grammar.add_string(word)
        case "raw_string":
            grammar.add(Role.TERMINAL, word, quote(word[0][1:-1]))
        case "code_point":
            grammar.add(Role.TERMINAL, word, f'"{spell_code_points(word[0])}"')
        case "empty":
            grammar.add(Role.TERMINAL, word, '""')
        case "prefix":
            grammar.add(Role.PREFIX, word, f"{{{word['prefix']}}}")
        case "one_or_more":
            grammar.add(Role.CLOSE, word)
        case "pattern":
            grammar.notation = "EBNF with regular expressions, such as KBNF"
            grammar.add(Role.UNKNOWN, word)
        case "other":
            grammar.add(Role.UNKNOWN, word)
        case role:
            grammar.add(Role[role.upper()], word)
