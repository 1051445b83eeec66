"""The files beside a schema that its `$ref`s name, and folding them into it."""

import contextlib
import copy
import posixpath
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.convert.limits import MAX_NEIGHBOURS, MAX_SCHEMA_LENGTH
from gbnf_lab.convert.result import Neighbour
from gbnf_lab.convert.schema.reading.contents import has_constraints, reference_to, referrers
from gbnf_lab.errors import LabError
from gbnf_lab.files import read_text

_SUFFIXES = (".json", ".jsonc", ".yaml", ".yml", ".schema")


class FoldedFile(NamedTuple):
    """A file that has become a definition of the schema."""

    name: str
    reference: JsonPath  # The `$ref` in the schema itself that first leads to it.


class Bundle(NamedTuple):
    """A schema that holds its neighbours. `files` has them by their key in `$defs`."""

    schema: Any
    files: dict[str, FoldedFile]


def file_named(reference: str, referrer: str = "") -> str | None:
    """The file that a reference names, relative to the first schema's folder, if it is local."""
    name = unquote(reference.partition("#")[0])
    is_relative = not name.startswith("/") and not any(mark in name for mark in ":\\\0")
    if is_relative and name.lower().endswith(_SUFFIXES):
        return posixpath.normpath(posixpath.join(posixpath.dirname(referrer), name))
    return None


def read_neighbours(text: str, folder: Path) -> tuple[Neighbour, ...]:
    """The schema files that the text's references lead to, directly or through each other.

    One that is missing, unreadable or holds no schema is left out, and the conversion warns of it.
    """
    found: list[Neighbour] = []
    pending = [Neighbour("", text)]
    seen: set[str] = set()
    room = MAX_SCHEMA_LENGTH
    for referrer in pending:
        for name in _files_in(referrer):
            if name in seen or len(seen) == MAX_NEIGHBOURS:
                continue
            seen.add(name)
            with contextlib.suppress(LabError, OSError):
                inside = read_text(folder / name, room) if (folder / name).is_file() else "{}"
                # What is kept here is saved with conversations, so other data must stay out.
                if has_constraints(read_document(inside).exact):
                    room -= len(inside)
                    found.append(Neighbour(name, inside))
                    pending.append(found[-1])
    return tuple(found)


def bundle(schema: Any, neighbours: Sequence[Neighbour]) -> Bundle:
    """The schema with the neighbours that it uses under `$defs`, and its references led there."""
    if not (neighbours and isinstance(schema, dict) and isinstance(schema.get("$defs", {}), dict)):
        return Bundle(schema, {})
    texts = {neighbour.name: neighbour.text for neighbour in neighbours}
    schema = copy.deepcopy(schema)
    table = dict(schema.get("$defs", {}))
    keys: dict[str, str] = {}
    files: dict[str, FoldedFile] = {}
    pending = [("", schema)]
    for referrer, value in pending:
        for path, holder in list(referrers(value)):
            reference = holder["$ref"]
            name = referrer if reference.startswith("#") else file_named(reference, referrer)
            if name is None or name not in texts:
                continue
            if name not in keys:
                keys[name] = key = _free_key(name, table)
                table[key] = _without_identity(read_document(texts[name]).exact)
                first = files[keys[referrer]].reference if referrer else (*path, "$ref")
                files[key] = FoldedFile(name, first)
                pending.append((name, table[key]))
            fragment = reference.partition("#")[2]
            is_anchor = fragment and not fragment.startswith("/")
            holder["$ref"] = ("#" if is_anchor else reference_to(("$defs", keys[name]))) + fragment
    return Bundle(schema | {"$defs": table} if files else schema, files)


def _files_in(referrer: Neighbour) -> list[str]:
    try:
        holders = referrers(read_document(referrer.text).exact)
    except LabError:
        return []
    return sorted(filter(None, (file_named(one["$ref"], referrer.name) for _, one in holders)))


def _free_key(name: str, taken: dict[str, Any]) -> str:
    key = posixpath.basename(name).partition(".")[0] or "file"
    while key in taken:
        key += "_"
    return key


def _without_identity(value: Any) -> Any:
    """A copy with no id of its own, under which its references would mean something else."""
    value = copy.deepcopy(value)
    if isinstance(value, dict):
        for keyword in ("$id", "id", "$schema"):
            if isinstance(value.get(keyword), str):
                del value[keyword]
    return value
