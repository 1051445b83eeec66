"""Regular expression to GBNF."""

import re

from gbnf_lab.convert.limits import AUTOMATON_STEPS, MAX_STATES, Budget, TooComplex
from gbnf_lab.convert.regex.automata import to_expression
from gbnf_lab.convert.regex.scanner import Scanner
from gbnf_lab.convert.result import Conversion, SchemaOptions
from gbnf_lab.grammar.build.expressions import Nonterminal
from gbnf_lab.grammar.build.writer import write
from gbnf_lab.grammar.diagnostics import Diagnostic, GrammarError, Severity
from gbnf_lab.grammar.regex.ecmascript import PatternError, respell
from gbnf_lab.grammar.regex.patterns import is_plain, parse_pattern
from gbnf_lab.grammar.syntax.nodes import ROOT, Span

# A literal of JavaScript or Perl: no bare slash inside, and each flag at most once.
_LITERAL = re.compile(r"/((?:\\.|\[(?:\\.|[^]\\\n])*+]|[^\\/\n])++)/((?:([gimsuy])(?!.*\3))*)")


def convert_regex(source: str, options: SchemaOptions) -> Conversion:
    """A grammar for the texts that the pattern matches as a whole. Raises `GrammarError`."""
    start, end = _bounds(source)
    flags, warnings = "", []
    if literal := _LITERAL.fullmatch(source[start:end].rstrip(" \t")):
        if not (literal[1].startswith("^") or literal[1].endswith("$")):
            message = "The slashes are taken to enclose the pattern. To match them, start with \\/."
            severity = Severity.NOTE if literal[2] else Severity.WARNING
            warnings.append(Diagnostic(severity, "regex", Span(start, start + 1), message))
        start, end = start + literal.start(1), start + literal.end(1)
        flags = "".join(f"(?{flag})" for flag in "ims" if flag in literal[2])
    pattern = source[start:end]
    if not pattern:
        message = "The pattern is empty, so only the empty text matches."
        warnings.append(Diagnostic(Severity.WARNING, "regex", Span(0, 0), message))
    elif not literal and (pattern.endswith((" ", "\t")) or "\n" in pattern):
        unseen = start + (pattern.find("\n") if "\n" in pattern else len(pattern) - 1)
        message = "This whitespace is part of the pattern. Delete it, or write [ ] or \\n if meant."
        warnings.append(Diagnostic(Severity.WARNING, "regex", Span(unseen, unseen + 1), message))
    try:
        return Conversion(_convert(flags + pattern.replace("\r\n", "\n"), options), tuple(warnings))
    except PatternError as error:
        span = Span(*(start + _with_returns(pattern, at - len(flags)) for at in error.span))
        message = f"{error.reason[0].upper()}{error.reason[1:]}."
        raise GrammarError(source, [Diagnostic(Severity.ERROR, "regex", span, message)]) from error


def _bounds(source: str) -> tuple[int, int]:
    """Where the pattern is, without a byte order mark and the blank lines around it."""
    text = source.removeprefix("\ufeff")
    lines = text.split("\n")
    filled = [index for index, line in enumerate(lines) if line.strip(" \t\r")] or [0]
    start = len(source) - len("\n".join(lines[filled[0] :]))
    return start, start + len("\n".join(lines[filled[0] : filled[-1] + 1]).removesuffix("\r"))


def _convert(pattern: str, options: SchemaOptions) -> str:
    everywhere = Span(0, len(pattern))
    root = Nonterminal(ROOT, parse_pattern(respell(pattern), whole=True, dot_all=options.dot_all))
    if not is_plain(root.body):
        try:
            root.body = to_expression(Scanner(root.body, Budget(AUTOMATON_STEPS)).automaton, root)
        except TooComplex as error:
            reason = (
                "the pattern's assertions, or its repeats of what can be empty, need too large an"
                f" automaton (the limit is {MAX_STATES:,} states)"
            )
            raise PatternError(everywhere, reason) from error
    if (gbnf := write(root)) is None:
        raise PatternError(everywhere, "the pattern matches no text")
    return gbnf


def _with_returns(pattern: str, offset: int) -> int:
    """An offset into the pattern with LF line endings, moved to the pattern as written."""
    position = 0
    for _ in range(offset):
        position += 2 if pattern.startswith("\r\n", position) else 1
    return position
