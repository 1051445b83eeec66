"""Rules that authors leave out because everyone knows what they are."""

import re

from gbnf_lab.grammar.analysis.facts import Facts
from gbnf_lab.grammar.diagnostics import Fix, excerpt
from gbnf_lab.grammar.fixes.edits import rule_after
from gbnf_lab.grammar.syntax.names import bare

_SPACE = r"[ \t\n]{0,20}"
_NUMBER = '"-"? ("0" | [1-9] [0-9]*) ("." [0-9]+)?'
_STRING = r'"\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""'
CONVENTIONAL = {
    name: body
    for names, body in {
        "ws whitespace": _SPACE,
        "sp space": '" "',
        "nl newline eol lf": r'"\n"',
        "crlf": r'"\r\n"',
        "tab": r'"\t"',
        "digit": "[0-9]",
        "digits": "[0-9]+",
        "hex hexdig hexdigit": "[0-9a-fA-F]",
        "alpha letter": "[a-zA-Z]",
        "int integer": '"-"? ("0" | [1-9] [0-9]*)',
        "number jsonnumber": _NUMBER,
        "bool boolean": '"true" | "false"',
        "string jsonstring": _STRING,
        "true": '"true"',
        "false": '"false"',
        "null": '"null"',
        "empty epsilon eof": '""',
    }.items()
    for name in names.split()
}
# Under names of their own, as an author's `value` or `string` may be narrower than JSON's.
_ANY_JSON = (
    'any-value ::= any-object | any-array | any-string | any-number | "true" | "false" | "null"',
    'any-object ::= "{" any-gap (any-pair ("," any-gap any-pair)*)? "}"',
    'any-pair ::= any-string any-gap ":" any-gap any-value any-gap',
    'any-array ::= "[" any-gap (any-value any-gap ("," any-gap any-value any-gap)*)? "]"',
    f"any-string ::= {_STRING}",
    f"any-number ::= {_NUMBER} ([eE] [-+]? [0-9]+)?",
    f"any-gap ::= {_SPACE}",
)
_JSON_KEY = re.compile(r'\\"\w+\\"(?:"[ \w-]*")?:')


def usual_definition(facts: Facts, name: str) -> Fix | None:
    if body := CONVENTIONAL.get(bare(name)):
        return _define(facts, name, body, excerpt(body))
    if not (kind := _json_kind(facts, bare(name))):
        return None
    needed = [rule for rule in _ANY_JSON if rule not in facts.source]
    if any(rule.split()[0] in facts.rules for rule in needed):
        return None
    return _define(facts, name, f"any-{kind}", f"any JSON {kind}", *needed)


def _json_kind(facts: Facts, name: str) -> str | None:
    if name in ("jsonobject", "jsonarray", "jsonvalue"):
        return name.removeprefix("json")
    # Elsewhere an object may as well be the one that follows a verb.
    return name if name in ("object", "array") and _JSON_KEY.search(facts.source) else None


def _define(facts: Facts, name: str, body: str, meaning: str, *more: str) -> Fix:
    edit = rule_after(facts.source, facts.grammar.definitions[-1], f"{name} ::= {body}", *more)
    return Fix(f"Define {name} as {meaning}", (edit,), sure=False)
