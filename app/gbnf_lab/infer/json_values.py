"""A schema for sample JSON values: genson's, with closed sets, formats, bounds and key order."""

import json
import re
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.convert.schema.reading.examples import schema_from_examples
from gbnf_lab.convert.schema.validate import violations
from gbnf_lab.infer.fields import ENOUGH, is_closed, room_for

_FORMATS = ("date", "date-time", "time", "uuid", "ipv4", "email")
_LOOKS_FORMATTED = re.compile(r"\S*[-:.@]\S*")
_PLAIN = re.compile(r"[ \w.,:+-]{1,40}", re.ASCII)  # Has one spelling only, in any JSON writer.


def schema_of_values(values: list[Any]) -> dict[str, Any]:
    """A schema that takes the values, with their keys in the order in which they are written."""
    if _are_maps(values):
        inner = schema_of_values([value for one in values for value in one.values()])
        most = room_for(max(map(len, values)), 8)
        return {"type": "object", "additionalProperties": inner, "maxProperties": most}
    groups = _variants(values)
    if len(groups) > 1:
        return {"anyOf": [_refined(schema_from_examples(group), group) for group in groups]}
    return _refined(schema_from_examples(values), values)


def _are_maps(values: list[Any]) -> bool:
    """Whether the values are objects whose keys are data: many, mostly rare, with like values."""
    if not all(isinstance(value, dict) for value in values):
        return False
    holders = Counter(key for one in values for key in one)
    kinds = {is_number(value) or type(value) for one in values for value in one.values()}
    rare = sum(count <= 2 for count in holders.values())
    return len(kinds) == 1 and rare >= 4 and max(holders.values()) <= len(values) / 2


def _refined(schema: dict[str, Any], values: list[Any]) -> dict[str, Any]:
    if "anyOf" in schema:
        return {"anyOf": [_refined(branch, values) for branch in schema["anyOf"]]}
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    if "object" in kinds and "properties" in schema:
        objects = [value for value in values if isinstance(value, dict)]
        members = {key: [one[key] for one in objects if key in one] for key in _key_order(objects)}
        schema["properties"] = {key: schema_of_values(inner) for key, inner in members.items()}
    if "array" in kinds:
        arrays = [value for value in values if isinstance(value, list)]
        schema["maxItems"] = room_for(max(map(len, arrays)), 8)
        if items := [item for array in arrays for item in array]:
            schema["items"] = schema_of_values(items)
        if all(arrays) and len(arrays) >= 2 * ENOUGH:
            schema["minItems"] = 1
    if "string" in kinds:
        schema |= _string_keywords([one for one in values if isinstance(one, str)], kinds)
    return schema


def _string_keywords(texts: list[str], kinds: list[str]) -> dict[str, Any]:
    if all(map(_LOOKS_FORMATTED.fullmatch, texts)):
        for name in _FORMATS:
            if not violations(json.dumps({"items": {"format": name}}), json.dumps(texts)):
                return {"format": name}
    if is_closed(texts) and all(map(_PLAIN.fullmatch, texts)) and set(kinds) <= {"string", "null"}:
        return {"enum": [*dict.fromkeys(texts), *[None] * ("null" in kinds)]}
    if len(texts) > 1 and set(map(len, texts)) == {1}:
        return {"minLength": 1, "maxLength": 1}
    return {"maxLength": room_for(max(map(len, texts)), 64)}


def _key_order(objects: list[dict[str, Any]]) -> list[str]:
    """An order that all the objects keep. Raises `CycleError` if there is none."""
    sorter = TopologicalSorter[str]({key: () for one in objects for key in one})
    for one in objects:
        for earlier, later in pairwise(one):
            sorter.add(later, earlier)
    return list(sorter.static_order())


def _variants(values: list[Any]) -> list[list[Any]]:
    """The objects grouped by a tag that decides their keys, or by their order if that varies."""
    objects = [value for value in values if isinstance(value, dict)]
    others = [value for value in values if not isinstance(value, dict)]
    groups: dict[object, list[Any]] = defaultdict(list)
    tag = next((key for key in objects[0] if _is_tag(key, objects)), None) if objects else None
    try:
        _key_order(objects)
    except CycleError:
        for one in objects:
            groups[tuple(one)].append(one)
    else:
        for one in objects:
            groups[None if tag is None else one[tag]].append(one)
    return [*groups.values(), *[others] * bool(others)] if len(groups) > 1 else [values]


def _is_tag(key: str, objects: list[dict[str, Any]]) -> bool:
    """Whether the key has one of a few words, each of which comes with keys of its own."""
    tags = [one.get(key) for one in objects]
    words = [tag for tag in tags if isinstance(tag, str)]
    if len(words) < len(tags) or not is_closed(words):
        return False
    keys: dict[str, list[set[str]]] = defaultdict(list)
    for word, one in zip(words, objects, strict=True):
        inner = {f"{k}.{name}" for k, v in one.items() if isinstance(v, dict) for name in v}
        keys[word].append(one.keys() | inner)
    always = {word: set.intersection(*sets) for word, sets in keys.items() if len(sets) > 2}
    ever = {word: set.union(*sets) for word, sets in keys.items() if len(sets) > 2}
    return any(always[one] - ever[other] for one in always for other in ever)
