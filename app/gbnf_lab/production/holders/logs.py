"""The grammars that a server's log shows llama.cpp refusing, and the schema keys behind them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from gbnf_lab.convert.documents.paths import pointer
from gbnf_lab.grammar.diagnostics import Diagnostic, Severity, error
from gbnf_lab.grammar.limits import MAX_GRAMMAR_BYTES
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.production.extract import Extract, Run
from gbnf_lab.production.limits import MAX_GRAMMARS_IN_A_FILE
from gbnf_lab.text import quote, shorten

_MARKER = ": error parsing grammar: "
_MOST_MARKERS = 1000  # A busy server logs the same fault over and over.
# What Docker and the journal write before each line, and llama.cpp's colours.
_PREFIX = re.compile(
    r"(?:[\w.-]+ +\| ?|\w{3} +\d+ [\d:]+ \S+ [\w.-]+\[\d+\]: ?)?"
    r"(?:\d{4}-\d\d-\d\dT[\d:.]+Z ?)?(?:\x1b\[[\d;]*m)*"
)
_LOG_LINE = re.compile(
    r"\d+[-./:]\d+[-./:]\d|(?:srv|slot|que|res) +\w+:|\w+: |time=|\[GIN\]|[A-Z]+: |SIG[A-Z]+|\{\""
)
_OTHER_FAULTS = (
    "JSON schema conversion failed",
    "Pattern must start with '^' and end with '$'",
    "Unsupported pattern syntax",
    "unsupported grammar, left recursion detected",
    "grammar does not contain a '",
    "invalid JSON schema in format",
    "Unexpected empty grammar stack",
    "failed to parse grammar",
)
_RULE = re.compile(r"^([\w-]+) ::= (.*)", re.M)
_KEY = re.compile(r'"\\"(.*?)\\""')
_TOOL_NAME = re.compile(r'\("\\"" "(.*?)" "\\""\)')


def refused_grammars(log: str) -> list[Extract]:
    """Each different grammar that the log shows being refused, the latest first."""
    grammars: dict[str, Extract] = {}
    end = len(log)
    for _ in range(_MOST_MARKERS):
        marker = log.rfind(_MARKER, 0, end)
        if marker < 0 or len(grammars) == MAX_GRAMMARS_IN_A_FILE:
            break
        line_start = log.rfind("\n", 0, marker) + 1
        if not log[line_start:marker].lstrip().startswith("#"):  # Quoted in a grammar's comment.
            grammar = _grammar_after(log, marker + len(_MARKER), end)
            if grammar.text.strip():
                grammars.setdefault(grammar.text, grammar)
        end = line_start
    return list(grammars.values())


def other_fault(log: str) -> Diagnostic | None:
    """The error for a log that names a fault, but does not print the grammar."""
    for words in (_MARKER[2:], *_OTHER_FAULTS):
        if (start := log.rfind(words)) >= 0:
            said = log[start : start + 300].splitlines()[0]
            message = (
                f"This is a server's log, which says {quote(said)} but does not show the grammar. "
                "Check the request itself; `gbnf-lab watch` shows what an app sends."
            )
            return error("logged-fault", Span(start, start + len(said)), message)
    return None


def _lines(log: str, start: int, end: int) -> Iterator[Run]:
    while start < end:
        stop = log.find("\n", start, end) + 1 or end
        prefix = _PREFIX.match(log, start, stop)
        first = prefix.end() if prefix else start
        yield log[first:stop], first
        start = stop


def _grammar_after(log: str, start: int, end: int) -> Extract:
    """The grammar that follows llama.cpp's reason, which often repeats all after the fault."""
    lines = _lines(log, start, min(end, start + 2 * MAX_GRAMMAR_BYTES))
    reason = next(lines, ("", start))[0]
    block = []
    for line in lines:
        if _LOG_LINE.match(line[0]):
            break
        block.append(line)
    filled = [line for line in block if line[0].strip()]
    texts = [text.rstrip() for text, _ in filled]
    echoed = _echoed_lines(texts, reason.partition(" at ")[2].rstrip()) if " at " in reason else 0
    if echoed == len(filled):
        return Extract.of([])
    return Extract.of(line for line in block if filled[echoed][1] <= line[1] <= filled[-1][1])


def _echoed_lines(lines: list[str], rest_of_line: str) -> int:
    """How many of the first lines belong to the reason: they repeat the grammar's last ones."""
    counts = (
        count
        for count in range((len(lines) - 1) // 2, 0, -1)
        if lines[-count] == lines[0] and lines[-count - 1].endswith(rest_of_line)
    )
    return next((count for count in islice(counts, 100) if lines[:count] == lines[-count:]), 0)


def true_faults(grammar: str, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """The errors alone, once for each line, with the property and tool that the line is for."""
    rules = dict(_RULE.findall(grammar))
    faults: dict[tuple[int, str], Diagnostic] = {}
    for one in diagnostics:
        line_start = grammar.rfind("\n", 0, one.span.start) + 1
        if one.severity is Severity.ERROR and (line_start, one.code) not in faults:
            rule = _RULE.match(grammar, line_start)
            faults[line_start, one.code] = _with_origin(one, rule[1], rules) if rule else one
    if faults:
        return list(faults.values())
    message = (
        "The server refused this grammar, which the llama.cpp of gbnf-lab loads. "
        "The reason that it gave stands above in the log. Try a newer build."
    )
    return [error("logged-fault", Span(0, 1), message)]


def _with_origin(fault: Diagnostic, rule: str, rules: dict[str, str]) -> Diagnostic:
    """The fault with the property and tool behind its rule, as llama.cpp's rule names tell."""
    words = rule.split("-")
    tool, keys, steps, parent = None, [], [], ""
    for name in ("-".join(words[:count]) for count in range(1, len(words) + 1)):
        if key := _KEY.match(rules.get(f"{name}-kv", "")):
            keys.append(key[1])
            steps += ["properties", key[1]]
        elif name == f"{parent}-item":
            steps.append("items")
        elif name.startswith("tool-") and (named := _TOOL_NAME.search(rules.get(name, ""))):
            tool = named[1]
        else:
            continue
        parent = name
    if not keys:
        return replace(fault, tool=tool)
    owner = f" of the tool {quote(tool)}" if tool else ""
    origin = f"The server made this rule from the property {quote(shorten(keys[-1], 80))}{owner}"
    # Behind a $ref or in an anyOf, the names no longer spell the way from the top.
    is_exact = parent == rule and "ref" not in words and not any(map(str.isdecimal, words))
    return replace(
        fault,
        message=f"{fault.message} {origin}: mend the schema there, or run `gbnf-lab port` on it.",
        pointer=pointer(tuple(steps)) if is_exact else None,
        tool=tool,
        fix=None,
    )
