"""Reads a text as a JSON value, in whichever notation it is written."""

import functools
import re

from gbnf_lab.convert.documents.document import Document, Notation, NotationError
from gbnf_lab.convert.documents.json_text import read_json
from gbnf_lab.convert.documents.python_text import read_python
from gbnf_lab.convert.limits import MAX_DOCUMENT_LENGTH, MAX_SCHEMA_LENGTH
from gbnf_lab.grammar.diagnostics import GrammarError, error
from gbnf_lab.grammar.syntax.nodes import Span
from gbnf_lab.text import inert
lazy from gbnf_lab.convert.documents.yaml_text import read_yaml_value

_PREAMBLE = r"\ufeff?(?:\s|#[^\n]*+)*+"
_YAML_KEY = r"""(?:[^\s"'\[{/`:][^\n:]*+|"[^"\n]*+"|'[^'\n]*+') *:(?:\s|\Z)"""
# YAML would take most JSON that has a slip in it, with another meaning, so it must show itself.
_YAML = re.compile(rf"{_PREAMBLE}(?:---|%YAML|-\s|{_YAML_KEY}|[\s\[]*+\{{\s*+[\w$]++:\s)")
_BRACKET = re.compile(rf"{_PREAMBLE}[\[{{]")
_PYTHON_SIGN = re.compile(r"'|True|False|None")


@functools.lru_cache(maxsize=8)
def read_document(text: str) -> Document:
    """JSON, JSON with comments, YAML or a printed Python dict. Raises `GrammarError`."""
    notation = Notation.YAML if _YAML.match(text) else Notation.JSON
    _require_within_limit(text, notation)
    try:
        if notation is Notation.YAML:
            return read_yaml_value(text)
        try:
            return read_json(text)
        except NotationError as fault:
            if not (_BRACKET.match(text) and _PYTHON_SIGN.match(text, fault.offset)):
                raise
        notation = Notation.PYTHON
        _require_within_limit(text, notation)
        return read_python(text)
    except NotationError as fault:
        span = Span(fault.offset, min(fault.offset + 1, len(text)))
        message = f"This is not usable {notation}. {inert(fault.reason)}."
        raise GrammarError(text, [error("json", span, message)]) from fault


def _require_within_limit(text: str, notation: Notation) -> None:
    limit = MAX_DOCUMENT_LENGTH if notation is Notation.JSON else MAX_SCHEMA_LENGTH
    if len(text) > limit:
        message = f"A text in {notation} may have {limit:,} characters."
        raise GrammarError(text, [error("limit", Span(0, 1), message)])
