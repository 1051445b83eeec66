"""A request's body as a value, and back into text with as few changes as will do."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from gbnf_lab.convert.documents.document import Document, Notation
from gbnf_lab.convert.documents.edits import remove_member, render, set_value
from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import Edit, GrammarError, apply_edits
from gbnf_lab.grammar.syntax.lexicon import line_start, newline_of
from gbnf_lab.production.exchange import ApiRequest
from gbnf_lab.production.requests.apis import Api, Body, api_at, guess_api
from gbnf_lab.text import quote

# Each takes another reading of the text, so past this many an object is written anew.
_MOST_MEMBER_EDITS = 8
_MOST_ROUNDS = 100


def request_in(text: str, api: Api | None = None) -> ApiRequest | None:
    """The request whose body the text is, in any notation. None if it is something else."""
    try:
        document = read_document(text)
    except GrammarError:
        return None
    if not (guessed := guess_api(document.value)):
        return None
    try:
        json.loads(text)
    except ValueError:  # A server takes no comments, YAML or Python.
        text = json_text(document.value, indent=2) + "\n"
    return ApiRequest((api or guessed).value, text)


def read_body(request: ApiRequest) -> tuple[Api, Body]:
    """The request's API and its body, which is shared and must not be changed in place."""
    api, body = api_at(request.path), read_document(request.body).value
    if api is None or not request.path.startswith("/") or not isinstance(body, dict):
        raise LabError("Not a request", f"{quote(request.path)} takes no such body.")
    return api, body


def with_body(request: ApiRequest, body: Body) -> ApiRequest:
    return ApiRequest(request.path, text_with(request.body, body))


def text_with(text: str, body: Body) -> str:
    """The text with another value. What is the same in both stays as it was written."""
    document = read_document(text)
    with contextlib.suppress(GrammarError):
        for _ in range(_MOST_ROUNDS):
            if not (edits := list(_edits(read_document(text), (), body))):
                return text
            text = apply_edits(text, edits)
    # An edit can remove a YAML anchor, or change a value that an alias shares.
    return render(document, body)


def with_member(value: Any, path: JsonPath, inner: Any) -> Any:
    """A copy with `inner` at the path, and objects made on the way. None removes the member."""
    if not path:
        return inner
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        return [*value[:step], with_member(value[step], rest, inner), *value[step + 1 :]]
    members = value if isinstance(value, dict) else {}
    if inner is None and step not in members:
        return value
    if inner is None and not rest:
        return {key: kept for key, kept in members.items() if key != step}
    return {**members, step: with_member(members.get(step), rest, inner)}


def _edits(document: Document, path: JsonPath, new: Any) -> Iterator[Edit]:
    """Edits towards the new value. An object gains or loses only one member at a time."""
    old = document.at(path)
    if json.dumps(old) == json.dumps(new):  # Unlike ==, this tells true from 1, and sees key order.
        return
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, item in enumerate(new):
            yield from _edits(document, (*path, index), item)
    elif isinstance(old, dict) and isinstance(new, dict) and _keeps_order(old, new):
        if removed := [key for key in old if key not in new]:
            yield remove_member(document, (*path, removed[0]))
        elif added := [key for key in new if key not in old]:
            yield set_value(document, (*path, added[0]), new[added[0]])
        else:
            for key, inner in new.items():
                yield from _edits(document, (*path, key), inner)
    else:
        yield replacement(document, path, new)


def _keeps_order(old: dict[str, Any], new: dict[str, Any]) -> bool:
    kept = [key for key in old if key in new]
    return list(new)[: len(kept)] == kept and len(old.keys() ^ new.keys()) <= _MOST_MEMBER_EDITS


def replacement(document: Document, path: JsonPath, new: Any) -> Edit:
    """An edit that writes a new value at the path, over several lines if the old one was."""
    source, span = document.text, document.value_span(path)
    if document.notation is not Notation.JSON or "\n" not in source[span.start : span.end]:
        return set_value(document, path, new)
    line = source[line_start(source, span.start) : span.start]
    indent = line[: len(line) - len(line.lstrip())]
    return Edit(span, json_text(new, indent=2).replace("\n", newline_of(source) + indent))
