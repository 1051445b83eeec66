"""Resolves `$ref` within one document. Nothing is ever fetched."""

from typing import Any
from urllib.parse import urljoin

from referencing import Registry, Resource
from referencing.exceptions import PointerToNowhere

from gbnf_lab.convert.documents.paths import JsonPath, containers

# A pointer that runs through a string or a number fails with a plain Python error.
_NOWHERE = (PointerToNowhere, ValueError, TypeError, LookupError)


def _joined(base: str, reference: str) -> tuple[str, str]:
    """The document's URI and the fragment."""
    uri, _, fragment = reference.partition("#")
    try:
        return urljoin(base, uri) if uri else base, fragment
    except ValueError:
        return uri, fragment


def ref_stands_alone(root: Any) -> bool:
    """Whether the schema's draft ignores the keywords beside a reference."""
    return isinstance(root, dict) and "draft-0" in str(root.get("$schema"))


class References:
    """The ids and anchors of a schema.

    `referencing` trusts a schema to be well formed, but real ones mix drafts, keep definitions
    under any key and give two schemas the same id.
    """

    def __init__(self, document: Any, top: JsonPath) -> None:
        only_ref = ref_stands_alone(document)
        self._top = top
        self._paths: dict[int, JsonPath] = {}
        self._bases: dict[JsonPath, str] = {top[:-1]: ""}
        self._anchors: dict[tuple[str, str], Any] = {}
        resources: dict[str, Resource[Any]] = {}
        for path, value in containers(document, top):
            self._paths[id(value)] = path
            base = self._bases[path[:-1]]
            if isinstance(value, dict):
                declared = value.get("$id", value.get("id"))
                if only_ref and path != top and isinstance(value.get("$ref"), str):
                    declared = None  # Up to draft 7, an id beside a reference is ignored too.
                base, fragment = _joined(base, declared if isinstance(declared, str) else "")
                if base not in resources:
                    resources[base] = Resource.opaque(value)
                for name in (fragment, value.get("$anchor"), value.get("$dynamicAnchor")):
                    if name and isinstance(name, str):
                        self._anchors.setdefault((base, name), value)
            self._bases[path] = base
        self._registry: Registry[Any] = Registry().with_resources(resources.items())
        self._uris = resources.keys()

    def resolve(self, reference: str, path: JsonPath) -> tuple[Any, JsonPath | None] | None:
        """The target of the reference at `path`, with its own path if it is a container.

        None if it lies in another document. Raises `LookupError` if it points at nothing.
        """
        # Authors often give an inner schema an id, and still mean the root by "#".
        places = [_joined(self._bases[scope], reference) for scope in (path[:-1], self._top)]
        if not (places := [place for place in places if place[0] in self._uris]):
            return None
        for uri, fragment in places:
            target = self._anchors.get((uri, fragment))
            if not fragment or fragment.startswith("/"):
                try:
                    target = self._registry.resolver(uri).lookup(f"#{fragment}").contents
                except _NOWHERE:
                    continue
            if target is not None:
                return target, self._paths.get(id(target))
        raise LookupError(reference)
