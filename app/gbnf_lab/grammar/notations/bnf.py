"""BNF, where names stand in angle brackets and whatever else has no meaning is text."""

import re

from gbnf_lab.grammar.diagnostics import excerpt
from gbnf_lab.grammar.notations.symbols import (
    CLOSERS,
    ELLIPSIS,
    LINE_START,
    POSTFIX,
    QUOTED,
    ForeignGrammar,
    Role,
    Symbol,
)
from gbnf_lab.grammar.parsing.escapes import respell
from gbnf_lab.grammar.parsing.foreign import OPERATOR
from gbnf_lab.text import quote

_BRACKETED = r"<[^\W\d][\w '-]{0,80}>"
_HEAD = (
    rf"{LINE_START}(?:(?P<head>{_BRACKETED})\s*+(?:{OPERATOR})"
    r"|(?P<bare_head>[^\W\d][\w']*+(?:-\w++)*+)[ \t]*+(?:::=|(?P<arrow>-+>|→)))"
)
_SYMBOL = re.compile(
    rf"""{_HEAD}
      | {LINE_START}(?P<comment_line>(?:\#|//|;[ ;])[^\r\n]*+)
      | (?P<comment>/\*\s.*?(?:\*/|\Z)|\(\*\s.*?(?:\*\)|\Z)|(?<=\s)(?:\#|//)[ ]\w[^\r\n]*+)
      | (?P<name>{_BRACKETED})
      | (?P<string>(?!['"][ ]\|[ ]){QUOTED})
      | (?P<class>\[(?=\^|[^\]\s"'<]{{0,80}}(?:\w-\w|\\)|[ ]\\)(?:[^\]\\\r\n]|\\.){{1,1000}}+\])
      | (?<=[>)"'\]])(?P<postfix>{POSTFIX})(?![<\w(])
      | (?P<empty>[εϵλ](?!\w))
      | (?P<ellipsis>{ELLIPSIS})
      | (?P<bar>\|) | (?P<open>[(\[{{]) | (?P<close>[)\]}}])
      | (?P<bare>\w++(?:-\w++)*+'?|[^\s\ufeff][^\s\w<|()\[\]{{}}"']*+)""",
    re.VERBOSE | re.DOTALL,
)
_ITEMS = (Role.NAME, Role.TERMINAL, Role.UNKNOWN)


def read_bnf(source: str) -> ForeignGrammar | None:
    """The source as BNF, if it defines a name in angle brackets or is a textbook's `S -> a S`."""
    heads = list(re.finditer(_HEAD, source))
    is_textbook = bool(heads) and all(head["arrow"] for head in heads) and '"' not in source
    if not any(head["head"] for head in heads) and not (is_textbook and " '" not in source):
        return None
    grammar = ForeignGrammar("BNF", built_in={"empty": '""', "epsilon": '""'})
    words = list(_SYMBOL.finditer(source))
    bare_names = {head["bare_head"] for head in heads}
    for word in words:
        _add(grammar, word, bare_names)
    has_quotes = any(word["string"] for word in words)
    if grammar.take_terminator(";") and not has_quotes:
        grammar.doubts.append("the semicolon that ends each rule is text")
    has_bare_text = bool(grammar.texts(Role.UNKNOWN)) or not has_quotes
    defined = set(grammar.texts(Role.HEAD))
    as_text: set[Symbol] = set()
    for rule in grammar.rules():
        as_text |= _brackets_as_text(grammar, rule, has_bare_text)
        for index, symbol in enumerate(rule):
            if symbol.role is Role.UNKNOWN and index and rule[0].role is Role.HEAD:
                as_text.add(symbol)
                after = rule[index + 1].role if index + 1 < len(rule) else Role.BAR
                _doubt_bare_text(grammar, symbol.text, rule[index - 1].role, after, defined)
    grammar.symbols = [
        Symbol(Role.TERMINAL, quote(symbol.text), symbol.span) if symbol in as_text else symbol
        for symbol in grammar.symbols
    ]
    return grammar


def _add(grammar: ForeignGrammar, word: re.Match[str], bare_names: set[str]) -> None:
    """Adds one word. Bare text is left UNKNOWN, to be judged once the whole grammar is read."""
    match word.lastgroup or "":
        case "head" | "bare_head" | "arrow":
            grammar.add(Role.HEAD, word, word["bare_head"] or word["head"][1:-1])
        case "comment_line":
            grammar.add(Role.COMMENT, word, word["comment_line"])
        case "name":
            grammar.add(Role.NAME, word, word[0][1:-1])
        case "string":
            grammar.add_string(word)
        case "class":
            grammar.add(Role.TERMINAL, word, respell(word[0]))
        case "empty":
            grammar.add(Role.TERMINAL, word, '""')
        case "bare" if re.fullmatch(r"\w-\w", word[0]) and word[0] not in bare_names:
            grammar.doubts.append(f"{word[0]} is a range")
            grammar.add(Role.TERMINAL, word, f"[{word[0]}]")
        case "bare":
            grammar.add(Role.NAME if word[0] in bare_names else Role.UNKNOWN, word)
        case role:
            grammar.add(Role[role.upper()], word)


def _doubt_bare_text(
    grammar: ForeignGrammar, text: str, before: Role, after: Role, defined: set[str]
) -> None:
    shown = excerpt(text)
    if text in ("*", "+", "?"):
        if before not in (Role.HEAD, Role.BAR, Role.OPEN) and after not in (*_ITEMS, Role.OPEN):
            grammar.doubts.append(f"{shown} is text or a repeat")
    elif text in defined or text.lower() in ("empty", "epsilon", "eps", "lambda"):
        grammar.doubts.append(f"{shown} is text or a name")
    elif text in (";", ",") and after is Role.UNKNOWN:
        grammar.doubts.append(f"{shown} is text")
    elif "\\" in text or text[0] in "\"'#%":
        grammar.doubts.append(f"{shown} is plain text")
    elif len(text) > 1 and text[0].isalpha() and (before in _ITEMS or after in _ITEMS):
        grammar.doubts.append(f"the spaces beside {shown} are part of the text")
    elif len(text) > 1 and any(name in text for name in defined if len(name) == 1):
        grammar.doubts.append(f"{shown} holds a name")


def _brackets_as_text(
    grammar: ForeignGrammar, rule: list[Symbol], has_bare_text: bool
) -> set[Symbol]:
    """The rule's brackets that are text. Plain BNF has none, but many borrow those of EBNF."""
    as_text: set[Symbol] = set()
    opened: list[int] = []
    last_bar = 0
    for index, symbol in enumerate(rule):
        if symbol.role is Role.BAR:
            last_bar = index
        elif symbol.role is Role.OPEN:
            opened.append(index)
        elif symbol.role is Role.CLOSE:
            if not opened or CLOSERS[rule[opened[-1]].text] != symbol.text:
                as_text.add(symbol)
                continue
            start = opened.pop()
            is_repeated = index + 1 < len(rule) and rule[index + 1].role is Role.POSTFIX
            is_bare = index == start + 1 or rule[start + 1].role is Role.BAR
            is_text = is_bare or (symbol.text == ")" and last_bar < start and not is_repeated)
            if is_text:
                as_text |= {rule[start], symbol}
            if is_text != has_bare_text and not is_repeated:
                grammar.doubts.append(f"{rule[start].text} … {symbol.text} is text")
    if opened and not has_bare_text:
        grammar.doubts.append(f"the {rule[opened[0]].text} that is never closed is text")
    return as_text | {rule[index] for index in opened}
