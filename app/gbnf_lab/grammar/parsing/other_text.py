"""Recognising texts that are no grammar at all, so that they are named and never repaired."""

import re

from gbnf_lab.grammar.parsing.foreign import HEAD_LINE
from gbnf_lab.grammar.syntax.lexicon import BOM, DEFINE

_READ = 200_000  # Characters. A text shows what it is long before that.
_LONGEST_LINE = 300
# Ways to begin a line that no notation for grammars has, by the kind of text that they betray.
_SIGNS = {
    "a log": (
        r"\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|\[?\d\d:\d\d:\d\d|\d+\.\d\d\.\d{3}\.\d{3} [A-Z] |time="
        r"|\[?(?:DEBUG|INFO|WARN|WARNING|ERROR)(?:\]|:\w|:? +\w+ \w+ \w)|Traceback \(most"
        r"|\w+: +(?:error|failed) \w+ |(?:srv|slot) +\w+: "
    ),
    "JavaScript or TypeScript source": (
        r"import .* from [\"']|(?:export )?(?:default |async )?function \w*\(|module\.exports"
        r"|(?:export )?(?:const|let|var|type) [\w${}, ]+(?::[^:=]+)? = "
        r"|(?:export )?(?:interface|enum|class) \w+.*\{$"
    ),
    "Python source": (
        r"from [\w.]+ import |import [\w.]+(?: as \w+)?$|(?:async )?def \w+\(|class \w+(?:\(.*\))?:"
        r"|if __name__|print\(|\w+(?:: \w+)? = (?:[rf]+[\"']|(?:\"\"\"|''')(?:\\?$|[\w-]+ *::=))"
        r"|\w+ = \w+(?:\.\w+)+\(|\"\"\"\w+,? \w"
    ),
    "a shell script": r"#!/.*sh$|curl +(?:-|http)|export \w+=|(?:\./)?llama-\w+ +-|cat .*<<",
    "a program's source": (
        r"#include *[<\"]|#!/|package [\w.]+;?$|use \w+::|(?:pub )?(?:fn|func) \w+\(|using [\w.]+;"
        r"|(?:public|private|static) \w+ |(?:int|void) \w+\("
    ),
    "a Makefile": (r"\.PHONY *:|\t@?\$\(\w+\)|\w+ *[?+]= |\w+ *:*= *[^\"'\[\n]*\$\(\w+\)"),
    "SQL": r"SELECT [^\"'=|\n]+ FROM \w|INSERT INTO \w|CREATE TABLE \w|UPDATE \w+ SET \w+ *=",
    "HTML or XML": r"<(?:\?xml|!(?i:doctype)|html[ >]|svg )",
    "a file of settings": r"\[[\w.-]+\]\n(?:[#;].*\n){0,50}[\w.-]+ *=",
    "a patch": r"diff --git |@@ -\d",
    "YAML": r"[\w-]+: *[|>][-+]?$(?=\n +[\w-]+ *::=)",
}
_FENCE = re.compile(r" {0,3}(?:```|~~~)[\w+-]*\s*")
_MARKUP = re.compile(r"(?:[-*>]|\d+\.) [\w`*]|\|[ :]*---|.*(?:\w\]\(\w+[:./)]|\*\*\w)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|\(\*\s.*?(?:\*\)|\Z)|^[ \t]*(?:#|//|;)[^\n]*", re.S | re.M)
_SENTENCE = re.compile(r"[^\W\d_][\w'’]*[,:]? [\w'’]+[,.]? \w")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_TERMINAL = re.compile(r"[\"'\[]")
_NAME = re.compile(r"[\w-]+")
_OPERATOR = re.compile(r"\||[\w)\]\"][*+]| / |%x|\*\w|\[\w-\w|\" *[,;\[{]|digit|alpha")
_START_NAMES = ("root", "start")
_FEWEST_SENTENCES = 3


def kind_of_text(text: str) -> str | None:
    """What a text that does not parse as GBNF seems to be, or None if it may be a grammar."""
    lines = [line[:_LONGEST_LINE].rstrip() for line in text[:_READ].removeprefix(BOM).splitlines()]
    lines = list(filter(None, lines))
    joined = "\n".join(lines)
    signs = [(re.search(f"^(?:{sign})", joined, re.M), kind) for kind, sign in _SIGNS.items()]
    fences = [index for index, line in enumerate(lines) if _FENCE.fullmatch(line)]
    # One fence around all of it is a grammar copied with its fence.
    if fences and not set(fences) <= {0, len(lines) - 1}:
        before = len("\n".join(lines[: fences[0]]))
        signs = [(found, kind) for found, kind in signs if found and found.start() < before]
        if not signs:
            return "Markdown"
    if kinds := [kind for found, kind in signs if found]:
        return kinds[0]
    return _kind_without_signs(list(filter(str.strip, _COMMENT.sub("", joined).split("\n"))))


def _kind_without_signs(lines: list[str]) -> str | None:
    heads = [found for found in map(HEAD_LINE.match, lines) if found]
    others = [line for line in lines if DEFINE not in line]
    sentences = sum(bool(_SENTENCE.match(line) or _MARKUP.match(line)) for line in others)
    if sum(bool(_MARKUP.match(line)) for line in others) >= _FEWEST_SENTENCES:
        return "Markdown"
    if _are_assignments(heads, lines):
        return "a file of settings"
    if rules := len(lines) - len(others):
        if sentences < max(_FEWEST_SENTENCES, rules):
            return None
    elif _are_rules(heads, lines):
        return None
    elif len(heads) > len(lines) / 2:
        return "a file of settings"
    elif not sentences:
        if len(lines) < 2 or lines[0].lstrip()[0] in '"([' or _NAME.fullmatch(lines[0]):
            return None  # The items of a rule, or the name of one that is still being typed.
        return "a table of data" if all("," in line for line in lines) else "some other text"
    return "Markdown" if any(map(_MARKUP.match, others)) else "prose"


def _are_assignments(heads: list[re.Match[str]], lines: list[str]) -> bool:
    """Whether it only gives names to bare words, with ::= on some lines, as a Makefile may."""
    is_mixed = 0 < sum(DEFINE in line for line in lines) < len(lines) == len(heads)
    has_terminals = any(_TERMINAL.search(line) for line in lines)
    return is_mixed and not has_terminals and not _are_rules(heads, lines)


def _are_rules(heads: list[re.Match[str]], lines: list[str]) -> bool:
    """Whether lines such as `name = value` refer to each other, or hold a grammar's operators."""
    names = {head[1].lower() for head in heads}
    if any(name in _START_NAMES or name[0] == "<" for name in names):
        return True
    bodies = [line[found.end() :] if (found := HEAD_LINE.match(line)) else line for line in lines]
    bodies = [_QUOTED.sub('""', body).lower() for body in bodies]
    signs = sum(bool(_OPERATOR.search(body) or names & set(_NAME.findall(body))) for body in bodies)
    return signs * 3 >= len(lines) and len(heads) * 8 >= len(lines) > 0
