"""The words of each dialect but GBNF. A group's name is the kind of its word."""

import re

from gbnf_lab.grammar.syntax.nodes import Span


def _words(**kinds: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind}>{form})" for kind, form in kinds.items()), re.DOTALL)


# A string or a comment that is not closed runs on, as it does while it is being typed.
_STRING = r'"(?:\\.|[^"\\\n])*+"?'
_TEXT = r"""(?:"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?)"""
_COUNT = r"\{[ \d,]++\}"

LARK = _words(
    comment=r"(?:#|//)[^\n]*",
    string=_STRING + r'(?:(?<=")i\b)?',
    pattern=r"/(?:\\.|[^/\\])++(?:/[imslux]*)?",
    token=r"<[^<>\s]+>",
    definition=r"(?<![^\n])[ \t]*+[!?]*+[\w-]++(?=(?:\[[^\n\]]*\]|::_|\.\d+)?[ \t]*:(?!:))",
    repeat=rf"[*+?]|{_COUNT}|~ *\d+(?:\.\.\d+)?",
    operator=r"%\w+|->|::|\.\.|[:|&~()\[\]]",
    reference=r"@?[A-Za-z_][\w-]*",
    number=r"\d\w*",
)
KBNF = _words(
    comment=r"\(\*.*?(?:\*\)|\Z)",
    pattern=rf"#[a-z]*{_TEXT}",
    string=_TEXT,
    definition=r"\w++(?=\s*(?:::)?=)",
    reference=r"\w+",
    repeat=r"[*+?{}]",
    operator=r"::=|[=|;,()\[\]]",
)
# Schemas are also kept with comments, in YAML and as Python prints them.
_SCHEMA_STRING = rf"(?:{_STRING}|(?<!\w)'(?:\\.|[^'\\\n])*+'?)"
JSON = _words(
    comment=r"(?<!\S)(?://|#)[^\n]*|/\*.*?(?:\*/|\Z)",
    reference=r'"#(?:/(?:\\.|[^"\\])*+)?"',
    definition=rf"{_SCHEMA_STRING}(?=\s*:)|(?<![\w$])[$A-Za-z][\w$]*+(?=:(?!\S))",
    string=_SCHEMA_STRING,
    token=r"-?\d[\d.eE+-]*|\b(?:[Tt]rue|[Ff]alse|null|None)\b",
    operator=r"[{}\[\]:,]",
)
REGEX = _words(
    escape=r"\\(?:[pPu]\{[^{}]*\}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)",
    pattern=r"\[(?:\\.|[^\]\\])*+\]?|\.",
    operator=r"\(\?(?:P?<\w+>|<?[=!]|\w*:)|[()|^$]",
    repeat=rf"[*+?]|{_COUNT}",
)


def word_at(words: re.Pattern[str], source: str, offset: int) -> Span:
    """The word that starts at the offset, or else the one character there."""
    word = words.match(source, offset)
    return Span(offset, word.end() if word else min(offset + 1, len(source)))
