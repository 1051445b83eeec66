"""Rewrites allOf, and keywords beside a union, as whole schemas that the engines can read."""

from typing import Any

from gbnf_lab.convert.documents.paths import containers
from gbnf_lab.convert.schema.reading.keywords import TYPES
from gbnf_lab.production.engines.converter.keywords import members_of
from gbnf_lab.production.engines.converter.merging import constraints_of, merged, types_of
from gbnf_lab.production.engines.converter.objects import literal_quirk
from gbnf_lab.production.engines.converter.references import follow
from gbnf_lab.production.engines.faults import Fault, Schema
from gbnf_lab.production.port.mends import Mended, without

_MOST_COPIED = 2_000  # Objects and lists that one rewrite may repeat.
# What a copy of a definition leaves behind.
_IDENTITY = ("$id", "id", "$schema", "$anchor", "$dynamicAnchor", "$defs", "definitions")
_UNREAD = ("if", "not", "anyOf", "oneOf")


def distribute(schema: Schema, fault: Fault, root: Schema, *, is_tool: bool) -> Mended | None:
    """Copies the keywords beside anyOf or oneOf into each branch."""
    keyword = str(fault.steps[0])
    shared = without(constraints_of(schema), keyword)
    if any(key in shared for key in (*_UNREAD[2:], "unevaluatedProperties", "unevaluatedItems")):
        return None
    if _weight(shared) * len(schema[keyword]) > _MOST_COPIED:
        return None
    branches = [merged(shared, _inlined(root, branch, schema)) for branch in schema[keyword]]
    if None in branches or branches == schema[keyword]:
        return None
    is_typed = set(types_of(schema) or [""]) <= set(TYPES)
    kept = without(schema, *(without(shared, "type") if is_typed else shared))
    if is_tool and not fault.node and "properties" in shared:
        # Chat templates show the model a tool's own properties, so those stay there as well.
        kept["properties"] = {
            key: one
            for key, one in members_of(shared, "properties").items()
            if isinstance(one, dict) and literal_quirk(key) is None and key != "$ref"
            if all(members_of(branch or {}, "properties").get(key) is one for branch in branches)
        }
    return Mended(kept | {keyword: branches}, "Make each branch a whole schema")


def merge_all_of(schema: Schema, fault: Fault, root: Schema) -> Mended | None:
    parts, rest = schema["allOf"], without(schema, "allOf")
    if not isinstance(parts, list):
        return None
    if len(parts) == 1 and isinstance(parts[0], dict) and not constraints_of(rest):
        return Mended(parts[0] | rest, "Unwrap the only part")
    whole: Schema | None = rest
    for part in parts:
        part = _inlined(root, part, schema)
        if isinstance(part, dict) and any(key in part for key in _UNREAD[:2]):
            return None
        whole = merged(whole, part)
    return None if whole is None else Mended(whole, "Merge the parts into one schema")


def _inlined(root: Schema, part: Any, holder: Schema) -> Any:
    """What a part refers to, unless a copy of that would be large or would hold the holder."""
    seen = set()
    while isinstance(part, dict) and list(constraints_of(part)) == ["$ref"]:
        target, path = follow(root, part["$ref"]) or (None, ())
        if not isinstance(target, dict) or path in seen or _weight(target) > _MOST_COPIED:
            break
        if any(inner == holder for _, inner in containers(target)):
            break
        seen.add(path)
        part = as_copy(target)
    return part


def as_copy(definition: Schema) -> Schema:
    return without(definition, *_IDENTITY)


def _weight(schema: Schema) -> int:
    return sum(1 for _ in zip(containers(schema), range(_MOST_COPIED + 1), strict=False))
