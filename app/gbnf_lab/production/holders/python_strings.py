"""Grammars in the strings of a Python program, which is parsed and never run."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from gbnf_lab.grammar.diagnostics import Diagnostic, Fix, error, insertion
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.production.escapes import decoded
from gbnf_lab.production.extract import Extract, Run
lazy from gbnf_lab.grammar.llama.refusals import LoadCheck

_ROOT = re.compile(r"^[ \t]*root[ \t]*::=", re.M)
_LITERAL = re.compile(
    r"""\#[^\n]*|(?P<prefix>[rRuU]?)(?P<quote>\"\"\"|'''|"|')(?P<body>(?:\\.|[^\\])*?)(?P=quote)""",
    re.S,
)
_ESCAPED_QUOTE = re.compile(r'(?<!\\)(?:\\\\)*\\"')
# What is left of \" and \n once Python has read them.
_SCARS = (
    re.compile(r'(?<=[\s(|])"""(?=[\s)|]|$)', re.M),
    re.compile(r'"[{,] ?"\w+":'),
    re.compile(r"\[\^?[^][\n]{0,20}\n[^][\n]{0,8}\]"),
    re.compile(r'\s"\n"'),
    re.compile(r"\A\r?\n"),
)
_ADVICE = 'Write it as a raw string, r"""…""", or read it from a file.'


@dataclass(frozen=True)
class GrammarString:
    """A string of a Python program that holds a whole grammar."""

    received: Extract  # What the program passes on.
    written: str  # What stands between the quotes.
    opening: Span  # The first quote of the first part that is not raw.
    escapes_quotes: bool  # It has a \" that Python does not need, so it was meant for the grammar.


@dataclass(frozen=True)
class PythonProgram:
    """The grammars and classes that a Python file defines."""

    grammars: tuple[GrammarString, ...]
    classes: tuple[str, ...]  # Those with fields, which may be Pydantic models.


def read_program(text: str) -> PythonProgram | None:
    """What the program defines, or None if it is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Of the very escapes that we look for.
            tree = ast.parse(text)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", text)
    starts = list(accumulate(map(len, lines), initial=0))

    def offset(line: int, column: int) -> int:
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode())

    spans = sorted(
        Span(offset(n.lineno, n.col_offset), offset(n.end_lineno or 1, n.end_col_offset or 0))
        for n in _whole_grammars(tree)
    )
    classes = (
        node.name
        for node in tree.body
        if isinstance(node, ast.ClassDef)
        and node.bases
        and any(isinstance(line, ast.AnnAssign) for line in node.body)
    )
    return PythonProgram(tuple(_read_string(text, span) for span in spans), tuple(classes))


def _whole_grammars(tree: ast.AST) -> Iterator[ast.Constant]:
    """The strings with a root rule, but no docstring and none that the program fills in."""
    for parent in ast.walk(tree):
        is_template = isinstance(parent, ast.Attribute) and parent.attr in ("format", "replace")
        if is_template or isinstance(parent, ast.Expr | ast.JoinedStr | ast.BinOp):
            continue
        for node in ast.iter_child_nodes(parent):
            is_string = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if isinstance(node, ast.Constant) and is_string and _ROOT.search(str(node.value)):
                yield node


def _read_string(text: str, span: Span) -> GrammarString:
    parts = [part for part in _LITERAL.finditer(text, *span) if part["quote"]]
    cooked = [part for part in parts if part["prefix"].lower() != "r"]
    runs: list[Run] = []
    for part in parts:
        body = Span(*part.span("body"))
        runs += (
            [(part["body"], body.start)] if part["prefix"].lower() == "r" else decoded(text, body)
        )
    return GrammarString(
        Extract.of(runs),
        "".join(part["body"] for part in parts),
        Span(*(cooked or parts)[0].span("quote")),
        any(part["quote"] != '"' and _ESCAPED_QUOTE.search(part["body"]) for part in cooked),
    )


def eaten_backslashes(string: GrammarString) -> Diagnostic | None:
    """The error for a string that was meant as written, and that Python turns into another."""
    if string.written == string.received.text or LoadCheck(string.written, None).errors:
        return None
    if LoadCheck(string.received.text, None).errors:
        outcome = "the engine gets a grammar that does not load"
    elif string.escapes_quotes:
        outcome = 'the engine gets " for each \\", and so another grammar'
    else:
        return None
    message = f"This Python string is not raw, so Python eats its backslashes: {outcome}. {_ADVICE}"
    fix = Fix("Write r before the quotes", (insertion(string.opening.start, "r"),))
    return error("eaten-backslashes", string.opening, message, fix)


def seems_eaten(grammar: str, first_error: Span) -> Diagnostic | None:
    """The error for a grammar that does not load, and seems to have passed through a string."""
    if sum(bool(scar.search(grammar)) for scar in _SCARS) < 2:
        return None
    message = (
        "It seems that a Python string that is not raw ate this grammar's backslashes: "
        f'\\" became " and \\n a line break. {_ADVICE}'
    )
    return error("eaten-backslashes", first_error, message)
