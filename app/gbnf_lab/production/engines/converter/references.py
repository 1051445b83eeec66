"""How the engines follow `$ref`: by plain keys from the root, with no ids and no escapes."""

from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath
from gbnf_lab.production.engines.faults import Schema, Site
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk

_MOST_HOPS = 16


def follow(root: Any, reference: Any) -> tuple[Any, JsonPath] | None:
    """What an engine finds at a reference, and where."""
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    target, path = root, list[str | int]()
    for step in reference.split("/")[1:]:
        if isinstance(target, dict) and step in target:
            path.append(step)
        elif isinstance(target, list) and step in map(str, range(len(target))):
            path.append(int(step))
        else:
            return None
        target = target[path[-1]]
    return target, tuple(path)


def resolved(root: Any, schema: Any) -> Schema:
    """The schema that an engine reads in this one's place, or {} if there is none."""
    for _ in range(_MOST_HOPS):
        if not isinstance(schema, dict) or "$ref" not in schema:
            break
        schema, _path = follow(root, schema["$ref"]) or (None, ())
    return schema if isinstance(schema, dict) else {}


def is_web_document(reference: Any) -> bool:
    return (
        isinstance(reference, str)
        and reference.startswith("https://")
        and not reference.partition("#")[2]
    )


class ReferenceScan:
    """The older converters' first pass, over every object with a `$ref`, schema or not.

    It does not look inside those objects, and what it has not seen is unknown later.
    """

    def __init__(self, root: Site) -> None:
        self._root = root
        self._found: dict[JsonPath, Site] = {}
        pending: list[tuple[JsonPath, Any]] = [((), root.schema)]
        while pending:
            path, value = pending.pop()
            if isinstance(value, dict) and "$ref" in value:
                self._found[path] = root.at(value, path)
            else:
                entries = value.items() if isinstance(value, dict) else enumerate(value)
                pending += (((*path, k), v) for k, v in entries if isinstance(v, dict | list))
        self._texts = {str(site.schema["$ref"]) for site in self._found.values()}

    def has_seen(self, site: Site) -> bool:
        # llama-cpp-python rewrites each reference that it sees, and knows only those.
        if site.engine is Engine.PYTHON:
            return site.path in self._found
        return site.schema["$ref"] in self._texts

    def check_unused(self, used: set[JsonPath]) -> None:
        for path, site in self._found.items():
            reference = site.schema["$ref"]
            if path in used or (reference is None and site.engine is Engine.PYTHON):
                continue
            if found := follow(self._root.schema, reference):
                check_way(site, found[1])
            elif not is_web_document(reference) or site.engine is Engine.PYTHON:
                site.hits(Quirk.UNUSED_BAD_REFERENCE, "$ref")


def check_way(site: Site, target: JsonPath) -> None:
    if any(isinstance(step, int) for step in target):
        site.hits(Quirk.REFERENCE_INTO_LIST, "$ref")
