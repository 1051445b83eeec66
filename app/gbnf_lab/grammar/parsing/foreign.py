"""Single habits from other notations, such as ANTLR, Lark and Markdown, in a broken grammar."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

from gbnf_lab.grammar.diagnostics import Diagnostic, Edit, Fix, error, excerpt, replace
from gbnf_lab.grammar.parsing.escapes import first_foreign_escape, from_regex
from gbnf_lab.grammar.syntax.characters import read_class, read_string, write_members
from gbnf_lab.grammar.syntax.lexicon import (
    CLASS,
    LINE_BREAK,
    LOOSE_NAME,
    STRING,
    line_end,
    newline_of,
)
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import escape_code_point, quote

OPERATOR = r"::?[ ]?:?=+|::?|=>?|-+>|<-|→|←|⩴|≔"
_BRACKETED = r"<[^\W\d][\w -]{0,80}>"
_DECORATED = r"[$@]\w[\w.-]*+|\w[\w-]*+(?:\.[\w-]++)++"
_ANY_NAME = rf"{_DECORATED}|{LOOSE_NAME}|{_BRACKETED}"
_HEAD = rf"(?:{_ANY_NAME})\s*+(?:{OPERATOR})"
_LINE_START = r"(?<![^\r\n\ufeff])"
HEAD_LINE = re.compile(rf"{_LINE_START}[ \t]*+(?:\?|fragment )?(?={_HEAD})({_ANY_NAME})")
_COMMENT_MESSAGE = "A GBNF comment starts with # and runs to the end of its line."
DOUBLED_COUNT = r"\{\{[0-9]++(?:,[ ]*+[0-9]*+)?\}\}"
_TERMINAL = rf"{STRING}|{CLASS}"
_WORDS = re.compile(r"[\w-]+")


@dataclass(frozen=True, slots=True)
class ForeignWord:
    """What a stretch of foreign text stands for: a word of `kind`, or nothing."""

    span: Span
    kind: str | None
    problem: Diagnostic | None = None
    native: str | None = None


class ForeignReader:
    """The reader of text that GBNF has no word for, which knows other languages' habits."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._defined = {found[1] for found in HEAD_LINE.finditer(source)}

    def read(self, offset: int) -> ForeignWord | None:
        found = _notation().match(self._source, offset)
        if not found or not (kind := found.lastgroup):
            return None
        text, span = found[kind], Span(*found.span(kind))
        if kind == "prose":
            return self._prose(text, span)
        if kind == "decorated":
            return ForeignWord(span, "name") if text in self._defined else None
        if kind == "placeholder" and text.strip("{ }") in self._defined:
            return ForeignWord(Span(span.start, span.start + 1), "open")
        if kind == "separator":
            return self._separator(Span(offset, span.end), span)
        if kind == "block_comment":
            return self._block_comment(text, span)
        if kind == "any_but":
            return self._any_but(text, span)
        if kind in ("define", "open", "close"):
            return ForeignWord(span, kind)  # Only the parser can tell whether it is in its place.
        return _READERS[kind](text, span)

    def _prose(self, text: str, span: Span) -> ForeignWord | None:
        if not self._defined or self._defined.intersection(_WORDS.findall(text)[:2]):
            return None
        return _stray_line(text, span)

    def _any_but(self, text: str, span: Span) -> ForeignWord:
        """The negated class for PEG's `!x .`, where x is one character."""
        banned = text[1:-1].strip()
        banned = self._terminal_rules.get(banned, banned)
        message = "GBNF cannot look ahead with !. Any character but some is written [^abc]."
        return _respelled(span, "string", "foreign-syntax", message, _complement(banned, span))

    @cached_property
    def _terminal_rules(self) -> dict[str, str]:
        """The rules that are one string or class, with its text."""
        rule = (
            rf"{_LINE_START}[ \t]*+({LOOSE_NAME})[ \t]*+::=[ \t]*+({_TERMINAL})"
            r"(?=[ \t]*+(?:#[^\r\n]*+)?(?:\s*+\Z|[\r\n]\s*+(?:#|[\w-]++\s*+::=)))"
        )
        return dict(re.findall(rule, self._source))

    @cached_property
    def _ends_all_rules(self) -> bool:
        """Whether semicolons are a habit here. A lone one may be text that lacks its quotes."""
        unquoted = re.sub(rf"{_TERMINAL}|'[^'\r\n]*'", "", self._source)
        return unquoted.count(";") >= len(self._defined)

    def _separator(self, with_space: Span, span: Span) -> ForeignWord:
        message = {
            ";": "A GBNF rule ends with its line, not with a semicolon.",
            ",": 'Items follow each other without EBNF\'s commas. For a comma, write ",".',
        }[self._source[span.start]]
        gap = " " if self._source[span.end : span.end + 1].strip() else ""
        sure = self._source[span.start] == ";" and self._ends_all_rules
        fix = replace(with_space, gap, sure=sure)
        return ForeignWord(span, None, error("stray-separator", span, message, fix))

    def _block_comment(self, text: str, span: Span) -> ForeignWord:
        lines = comment_lines(text[2:-2])
        end = line_end(self._source, span.end)
        edits: tuple[Edit, ...]
        if self._source[span.end : end].strip():
            edits = (
                Edit(span, " "),
                Edit(Span(end, end), " #" + "".join(line[1:] for line in lines)),
            )
        else:
            edits = (Edit(span, newline_of(self._source).join(lines)),)
        fix = Fix("Write it with #", edits) if text[2:].endswith(("*/", "*)")) else None
        return ForeignWord(span, None, error("foreign-comment", span, _COMMENT_MESSAGE, fix))


def comment_lines(text: str) -> list[str]:
    """What stood between the marks of another language's comment, as GBNF comments."""
    lines = (line.strip(" \t*") for line in LINE_BREAK.split(text.strip("* \t\r\n")))
    return [f"# {line}".rstrip() for line in lines]


@cache
def _notation() -> re.Pattern[str]:
    """The pattern of foreign words. A grammar that loads never needs it, so it is compiled late."""
    return re.compile(
        rf"""
        {_LINE_START}(?:
            (?P<fence>[ \t]*+(?:```|~~~|\'{{3}}|\"{{3}})[\w+-]*+[ \t]*+(?![^\r\n])(?:\r\n?|\n)?)
          | (?P<modifier>\?|fragment[ ]+)(?={_HEAD})
          | (?P<stray_line>(?:[-=*_]{{3,}}[ \t]*+(?![^\r\n])|%[a-z]{{4}}
                              |grammar[ ]+[\w.]+[ ]*[;\r\n](?<![\r\n]))[^\r\n]*+)
          | (?P<prose>(?!{_HEAD})[^\W\d_][\w'-]*+,?[ ][^\W\d_](?:(?!::=)[^\r\n])*+(?![^\r\n]))
        )
      | [ \t]*+(?!["\[)*+?.\n]|[A-Za-z][\w-]*+[ )])(?:  # Plain GBNF fails at once.
            (?P<line_comment>//+|--(?=[ ])|;+(?![ \t]*+(?:[\r\n\#]|//|/\*|\(\*|\Z|{_HEAD})))
                [^\r\n]*+
          | (?P<block_comment>/\*.*?(?:\*/|\Z)|\(\*(?=[\s\w*]).*?(?:\*\)|\Z))
          | (?P<separator>[;,])
          | (?P<quoted>'\\'(?=[\s)|*+?]|\Z)(?![^'\r\n]'(?![^\s)|*+?]))|'(?:[^'\\\r\n]|\\[^\r\n])*+'
                |[“”„][^“”„"\r\n]*+[“”"]|[‘’][^‘’\r\n]*+[‘’]|`[^`\r\n]++`)
          | (?P<bar>/(?=\s)|\|\|(?=[ ]))
          | (?P<regex>/(?:[^/\\\[\r\n]|\\[^\r\n]|\[(?:[^\]\\\r\n]|\\[^\r\n]){{0,200}}+\])++/[a-z]*+)
          | (?P<escape>\\(?:x[0-9A-Fa-f]{{2}}|u[0-9A-Fa-f]{{4}}|[dswDSWtnr]|[^\w\s"]))
          | (?P<code_point>[\#%]x[0-9A-Fa-f]{{1,6}}(?:-(?:\#x)?[0-9A-Fa-f]{{1,6}})?(?!\w))
          | (?P<empty>[εϵλ](?!\w))
          | (?P<plain_group>\(\?:)
          | (?P<count>\{{[ ]*+(?:,[ ]*+[0-9]*+|[0-9]++[ ]*+(?:-|\.\.|:)[ ]*+[0-9]++)[ ]*+\}})
          | (?P<doubled_count>{DOUBLED_COUNT})
          | (?P<decorated>{_DECORATED})
          | (?P<placeholder>\$?\{{\{{?[ ]*+[^\W\d][\w-]*+[ ]*+\}}\}}?)
          | (?P<negation>~[ ]*+\[(?!\^)(?:[^\]\\\r\n]|\\[^\r\n]){{1,200}}+\])
          | (?P<any_but>![ ]*+(?:{_TERMINAL}|{LOOSE_NAME})[ ]*+\.(?![*+?{{]))
          | (?P<define>{OPERATOR})
          | (?P<open>\{{(?![\s\#]*+[0-9]))
          | (?P<close>\}})
          | (?P<space>(?:[^\S \t\r\n]|[\u200b-\u200d\u2060\ufeff])++)
          | (?P<joiner>\\)(?=[ \t]*+[\r\n])
        )""",
        re.VERBOSE | re.DOTALL,
    )


def _respelled(
    span: Span, kind: str | None, code: str, message: str, text: str | None, *, sure: bool = True
) -> ForeignWord:
    fix = None if text is None else replace(span, text, sure=sure)
    return ForeignWord(span, kind, error(code, span, message, fix), text)


def _fence(text: str, span: Span) -> ForeignWord:
    return _respelled(span, None, "stray-text", "A Markdown fence is not part of a grammar.", "")


def _stray_line(text: str, span: Span) -> ForeignWord:
    message = "This line is neither a rule nor a comment."
    # Words may be part of a rule, and a directive such as %ignore is part of the language.
    sure = bool(re.fullmatch(r"[-=*_]+|grammar +[\w.]+ *;", text.strip()))
    fix = replace(Span(span.start, span.start), "# ", "Make it a comment", sure=sure)
    return ForeignWord(span, None, error("stray-text", span, message, fix))


def _modifier(text: str, span: Span) -> ForeignWord:
    return _respelled(span, None, "foreign-syntax", "Nothing may come before a rule's name.", "")


def _line_comment(text: str, span: Span) -> ForeignWord:
    return _respelled(
        span, "comment", "foreign-comment", _COMMENT_MESSAGE, "#", sure=text[0] != ";"
    )


def _quoted(text: str, span: Span) -> ForeignWord:
    respelled = {"\\'": "'", '"': '\\"', "\\": "\\\\"}
    body = re.sub(r'\\.|["\\]', lambda found: respelled.get(found[0], found[0]), text[1:-1])
    message = "GBNF strings take straight double quotes."
    return _respelled(span, "string", "wrong-quotes", message, f'"{body}"')


def _bar(text: str, span: Span) -> ForeignWord:
    # A slash may be text that lacks its quotes, or PEG's choice, which takes the first that fits.
    message = "One | separates alternatives."
    return _respelled(span, "bar", "foreign-syntax", message, "|", sure=text != "/")


def _regex(text: str, span: Span) -> ForeignWord:
    pattern, _, flags = text[1:].rpartition("/")
    message = "GBNF has no /regex/ terminals. Write strings, classes and repeats directly."
    native = None if flags.strip("gu") else from_regex(pattern)
    is_path = bool(re.fullmatch(r"[\w .-]+", pattern))
    return _respelled(span, "string", "regex-terminal", message, native, sure=not is_path)


def _escape(text: str, span: Span) -> ForeignWord:
    message = "An escape can only stand inside a string or a class."
    return _respelled(span, "string", "unknown-escape", message, from_regex(text))


def spell_code_points(text: str) -> str:
    """The text with W3C's #x20 and ABNF's %x20-7E written as escapes."""
    return re.sub(
        r"(?:[#%]x|(?<=-)(?=[0-9A-Fa-f]+\Z))([0-9A-Fa-f]{1,6})",
        lambda found: escape_code_point(int(found[1], 16)),
        text,
    )


def _code_point(text: str, span: Span) -> ForeignWord:
    spelled = spell_code_points(text)
    native = f"[{spelled}]" if "-" in text else f'"{spelled}"'
    message = f"GBNF writes {text} as {native}."
    return _respelled(span, "string", "foreign-syntax", message, native)


def _negation(text: str, span: Span) -> ForeignWord:
    native = "[^" + text.partition("[")[2]
    return _respelled(span, "string", "foreign-syntax", "GBNF negates a class with [^.", native)


def _complement(terminal: str, span: Span) -> str | None:
    if terminal[0] not in '"[' or first_foreign_escape(terminal):
        return None
    if terminal[0] == '"':
        codes = read_string(terminal, span).codes
        return f"[^{write_members(((codes[0], codes[0]),))}]" if len(codes) == 1 else None
    item = read_class(terminal, span)
    return f"[{'^' * (not item.negated)}{write_members(item.ranges)}]" if item.ranges else None


def _placeholder(text: str, span: Span) -> ForeignWord:
    message = f"{excerpt(text)} looks like a template's placeholder that was never filled in."
    return _respelled(span, "string", "unfilled-placeholder", message, None)


def _empty(text: str, span: Span) -> ForeignWord:
    return _respelled(span, "string", "foreign-syntax", 'GBNF writes the empty text as "".', '""')


def _plain_group(text: str, span: Span) -> ForeignWord:
    message = "GBNF groups never capture, so they open with a plain parenthesis."
    return _respelled(span, "open", "foreign-syntax", message, "(")


def _count(text: str, span: Span) -> ForeignWord:
    low, high = re.split(r",|-|\.\.|:", text[1:-1].replace(" ", ""))
    message = "A count is written {n}, {min,} or {min,max}: the minimum is required."
    return _respelled(span, "repeat", "bad-count", message, f"{{{low or 0},{high}}}")


def _doubled_count(text: str, span: Span) -> ForeignWord:
    return _respelled(span, "repeat", "bad-count", "A count takes single braces.", text[1:-1])


def _space(text: str, span: Span) -> ForeignWord:
    message = f"U+{ord(text[0]):04X} looks like a space or like nothing, but GBNF refuses it."
    spaces = "".join(" " for char in text if char.isspace())
    return _respelled(span, None, "invisible-character", message, spaces)


def _joiner(text: str, span: Span) -> ForeignWord:
    message = f"{quote(text)} does not join lines in GBNF; parentheses do."
    return _respelled(span, None, "foreign-syntax", message, "")


_READERS: dict[str, Callable[[str, Span], ForeignWord]] = {
    "fence": _fence,
    "modifier": _modifier,
    "stray_line": _stray_line,
    "line_comment": _line_comment,
    "quoted": _quoted,
    "bar": _bar,
    "regex": _regex,
    "escape": _escape,
    "code_point": _code_point,
    "negation": _negation,
    "placeholder": _placeholder,
    "empty": _empty,
    "plain_group": _plain_group,
    "count": _count,
    "doubled_count": _doubled_count,
    "space": _space,
    "joiner": _joiner,
}
