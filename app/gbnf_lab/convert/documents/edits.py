"""Edits to a document's text that keep its notation, layout and comments."""

import pprint
import re
from typing import Any

lazy import yaml

from gbnf_lab.convert.documents.document import Document, Notation, with_floats
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.grammar.diagnostics import Edit, insertion
from gbnf_lab.grammar.syntax.lexicon import line_end, line_start, newline_of
from gbnf_lab.grammar.syntax.nodes import Span

_FLOW = re.compile(r"(?:[&!]\S*\s+)*[\[{(]")


def set_value(document: Document, path: JsonPath, value: Any) -> Edit:
    """Replaces the value at the path, or adds it as the last member of its object."""
    text = _inline(document, value)
    if path and isinstance(path[-1], str) and path[-1] not in document.at(path[:-1]):
        return _add(document, path[:-1], path[-1], text)
    key, span = document.location(path)
    if key and document.notation is Notation.YAML and span.start >= key.end:
        return Edit(Span(key.end, span.end), f": {text}")  # A block starts on the next line.
    return Edit(span, text)


def remove_member(document: Document, path: JsonPath) -> Edit:
    """Removes an object's member, with its comma or its line."""
    source, owner = document.text, path[:-1]
    keys = list(document.at(owner))
    if len(keys) == 1:
        return set_value(document, owner, {})
    start, end = document.key_span(path).start, document.value_span(path).end
    index = keys.index(path[-1])
    if _is_block(document, owner):
        if index == 0:  # It may share its line with a list's dash.
            return Edit(Span(start, document.key_span((*owner, keys[1])).start), "")
        before = line_start(source, start) - len(newline_of(source))
        return Edit(Span(before, line_end(source, end)), "")
    if index + 1 < len(keys):
        return Edit(Span(start, document.key_span((*owner, keys[index + 1])).start), "")
    return Edit(Span(document.value_span((*owner, keys[index - 1])).end, end), "")


def render(document: Document, value: Any) -> str:
    """A whole text for another value, in the document's notation."""
    if document.notation is Notation.YAML:
        text = yaml.safe_dump(with_floats(value), sort_keys=False, allow_unicode=True)
    elif document.notation is Notation.PYTHON:
        text = pprint.pformat(with_floats(value), width=100, sort_dicts=False) + "\n"
    else:
        text = json_text(value, indent=2) + "\n"
    return text.replace("\n", newline_of(document.text))


def _inline(document: Document, value: Any) -> str:
    """The value on one line. YAML reads JSON too."""
    return repr(with_floats(value)) if document.notation is Notation.PYTHON else json_text(value)


def _is_block(document: Document, path: JsonPath) -> bool:
    """Whether the object is one of YAML's, with no braces."""
    return not _FLOW.match(document.text, document.value_span(path).start)


def _add(document: Document, owner: JsonPath, key: str, value: str) -> Edit:
    source, members = document.text, document.at(owner)
    is_bare = document.notation is Notation.YAML and re.fullmatch(r"[$A-Za-z]\w*", key)
    member = f"{key if is_bare else _inline(document, key)}: {value}"
    if not members:
        return insertion(document.value_span(owner).end - 1, member)
    last = (*owner, next(reversed(members)))
    start = document.key_span(last).start
    end = max(document.value_span(last).end, start)
    indent = source[line_start(source, start) : start].removeprefix("\ufeff")
    if _is_block(document, owner):
        return insertion(line_end(source, end), newline_of(source) + " " * len(indent) + member)
    return insertion(end, (", " if indent.strip() else f",{newline_of(source)}{indent}") + member)
