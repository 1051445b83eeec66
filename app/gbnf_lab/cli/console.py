"""Results go to stdout, and everything else to stderr."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import typer
lazy from rich.cells import cell_len

from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import Diagnostic, GrammarError, locate
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import inert

INTERRUPTED = 130  # The exit status after Ctrl-C.
EXCERPT_WIDTH = 100
COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def is_terminal() -> bool:
    """Whether the playground can run, with nothing redirected."""
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def result(text: str, end: str = "\n") -> None:
    """Prints a result: exactly for a pipe, and for a terminal with its controls spelled out."""
    sys.stdout.write((inert(text) if sys.stdout.isatty() else text) + end)
    sys.stdout.flush()


def result_json(value: object) -> None:
    result(json.dumps(value))


def table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        result(inert("  ".join(map(str.ljust, row, widths, strict=False)).rstrip()))


def say(text: str, label: str = "", stream: TextIO | None = None, where: str = "") -> None:
    """Prints a message. `label` is a severity, or a finding's code."""
    styled = (
        label if os.environ.get("NO_COLOR") else typer.style(label, COLOURS.get(label), bold=True)
    )
    parts = (inert(where), label and styled, inert(text))
    typer.echo(": ".join(filter(None, parts)), file=stream or sys.stderr)


def excerpt(source: str, span: Span) -> str:
    """The span's first line with a caret under it, as compilers show it."""
    line, column = locate(source, span.start)
    text = source[span.start - column + 1 :].partition("\n")[0].removesuffix("\r")
    first = max(column - 1 - EXCERPT_WIDTH // 2, 0) if len(text) > EXCERPT_WIDTH else 0
    edges = (first, column - 1, min(column - 1 + span.end - span.start, first + EXCERPT_WIDTH))
    before, marked, after = (
        inert(text[start:end]).replace("\t", "    ")
        for start, end in zip(edges, (*edges[1:], first + EXCERPT_WIDTH), strict=True)
    )
    gutter = f"{line:>4} | "
    carets = " " * cell_len(before) + "^" * max(cell_len(marked), 1)
    return f"{gutter}{before}{marked}{after}\n{'| ':>{len(gutter)}}{carets}"


def show_diagnostics(
    name: str, source: str, diagnostics: Iterable[Diagnostic], stream: TextIO | None = None
) -> None:
    for diagnostic in diagnostics:
        line, column = locate(source, diagnostic.span.start)
        text = f"{diagnostic.message} [{diagnostic.code}]\n{excerpt(source, diagnostic.span)}"
        if diagnostic.fix:
            text += f"\n     = fix: {diagnostic.fix.title}"
        say(text, diagnostic.severity, stream, f"{name}:{line}:{column}")


def show_error(error: LabError, name: str = "grammar") -> None:
    if isinstance(error, GrammarError):
        show_diagnostics(name, error.source, error.diagnostics)
    else:
        say(str(error), "error")


@contextlib.contextmanager
def errors_in(name: str) -> Iterator[None]:
    """Ends the command on a grammar's errors, which it shows under the grammar's name."""
    try:
        yield
    except GrammarError as error:
        show_error(error, name)
        raise typer.Exit(error.exit_status) from error


class ProgressLine:
    """One line that rewrites itself on a terminal, and one line per stage elsewhere."""

    def __init__(self) -> None:
        self._stage = ""
        self._shown_at = 0.0

    def __call__(self, stage: str, done: float | None) -> None:
        if sys.stderr.isatty():
            if stage != self._stage or time.monotonic() - self._shown_at > 0.1:
                bar = "" if done is None else f" [{'#' * int(done * 24):<24}] {done:.0%}"
                sys.stderr.write(f"\r\x1b[K{inert(stage)}{bar}")
                sys.stderr.flush()
                self._shown_at = time.monotonic()
        elif stage != self._stage:
            say(stage)
        self._stage = stage

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stage and sys.stderr.isatty():
            sys.stderr.write("\r\x1b[K")
