"""ABNF, as RFC 5234 and RFC 7405 define it."""

import re

from gbnf_lab.grammar.notations.symbols import LINE_START, ForeignGrammar, Role
from gbnf_lab.grammar.syntax.characters import write_any_case, write_members
from gbnf_lab.grammar.syntax.counts import write_counts
from gbnf_lab.grammar.syntax.lexicon import read_number
from gbnf_lab.text import quote

_CORE_RULES = {
    "ALPHA": "[A-Za-z]",
    "BIT": "[01]",
    "CHAR": r"[\x01-\x7F]",
    "CR": r'"\r"',
    "CRLF": r'"\r\n"',
    "CTL": r"[\x00-\x1F\x7F]",
    "DIGIT": "[0-9]",
    "DQUOTE": r'"\""',
    "HEXDIG": "[0-9A-Fa-f]",
    "HTAB": r'"\t"',
    "LF": r'"\n"',
    "LWSP": r'("\r\n"? [ \t])*',
    "OCTET": r"[\x00-\xFF]",
    "SP": '" "',
    "VCHAR": "[!-~]",
    "WSP": r"[ \t]",
}
_NAME = r"[A-Za-z][\w-]*+"
_SYMBOL = re.compile(
    rf"""{LINE_START}(?P<head>{_NAME})\s*+(?P<operator>=/?|::?=)
      | (?P<name>{_NAME})
      | (?P<comment>;[^\r\n]*+)
      | (?P<string>(?:%[siSI])?"[^"\r\n]*+")
      | (?P<number>%[xXdDbB][0-9A-Fa-f]{{1,32}}(?:-[0-9A-Fa-f]{{1,32}}|(?:\.[0-9A-Fa-f]{{1,32}})*+))
      | (?<![\w")\]])(?P<prefix>[0-9]*+\*[0-9]*+|[0-9]++)(?=[A-Za-z"%(\[<])
      | (?P<bar>[/|]) | (?P<open>[(\[]) | (?P<close>[)\]])
      | (?P<unknown><[^>\r\n]{{0,200}}>|'[^'\r\n]{{0,200}}'|[^\s\ufeff])""",
    re.VERBOSE,
)


def read_abnf(source: str) -> ForeignGrammar | None:
    """The source as ABNF, if it shows something that only ABNF has."""
    words = list(_SYMBOL.finditer(source))
    if not (heads := [word for word in words if word["head"]]):
        return None
    # Names ignore case, and keep the spelling of their definition.
    names = {name.lower(): name for name in (*_CORE_RULES, *(h["head"] for h in heads[::-1]))}
    grammar = ForeignGrammar("ABNF", built_in=_CORE_RULES)
    for word in words:
        _add(grammar, word, names)
    operators = {head["operator"] for head in heads}
    has_equals = operators <= {"=", "=/"}
    is_certain = bool(grammar.texts(Role.PREFIX)) or "=/" in operators
    is_certain |= has_equals and any(word[0][0] == "%" and len(word[0]) > 1 for word in words)
    if not is_certain:
        if not has_equals or grammar.texts(Role.UNKNOWN) or "|" in grammar.texts(Role.BAR):
            return None
        core = _CORE_RULES.keys() - grammar.texts(Role.HEAD)
        is_certain = not core.isdisjoint(grammar.texts(Role.NAME))
        if not is_certain and not grammar.texts(Role.BAR):
            return None
    elif not has_equals and grammar.texts(Role.UNKNOWN):
        return None
    strings = [word[0] for word in words if word["string"] and word[0][0] == '"']
    if not (is_certain and has_equals) and any(re.search(r"[A-Za-z\\]", text) for text in strings):
        grammar.doubts.append("its strings ignore case and have no escapes, as in ABNF")
    return grammar


def _add(grammar: ForeignGrammar, word: re.Match[str], names: dict[str, str]) -> None:
    text = word[0]
    if name := word["head"] or word["name"]:
        grammar.add(Role.HEAD if word["head"] else Role.NAME, word, names.get(name.lower(), name))
    elif word["string"]:
        body = text[text.index('"') + 1 : -1]
        keeps_case = text[:2].lower() == "%s" or not re.search("[A-Za-z]", body)
        grammar.add(Role.TERMINAL, word, quote(body) if keeps_case else write_any_case(body))
    elif word["number"]:
        terminal = _characters(text)
        grammar.add(Role.TERMINAL if terminal else Role.UNKNOWN, word, terminal)
    elif word["prefix"]:
        low, star, high = text.partition("*")
        maximum = None if star and not high else read_number(high or low)
        grammar.add(Role.PREFIX, word, write_counts(read_number(low), maximum))
    else:
        grammar.add(Role[(word.lastgroup or "").upper()], word)


def _characters(number: str) -> str | None:
    """The GBNF for a value such as %x41-5A or %d13.10."""
    base = {"x": 16, "d": 10, "b": 2}[number[1].lower()]
    try:
        text = "".join(chr(int(digits, base)) for digits in re.split("[-.]", number[2:]))
    except ValueError, OverflowError:
        return None
    return f"[{write_members(((ord(text[0]), ord(text[1])),))}]" if "-" in number else quote(text)
