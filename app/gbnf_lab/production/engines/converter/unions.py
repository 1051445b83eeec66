"""What the engines do with anyOf and oneOf: one rule a branch, and nothing else."""

from collections.abc import Collection
from itertools import permutations
from typing import Any, NamedTuple

from gbnf_lab.convert.schema.reading.references import ref_stands_alone
from gbnf_lab.production.engines.converter.keywords import (
    ANY_TYPE,
    admits_type,
    binding,
    failed_by,
    is_closed,
    members_of,
    required_of,
    type_of,
    values_of,
)
from gbnf_lab.production.engines.converter.merging import implies, types_of
from gbnf_lab.production.engines.converter.references import resolved
from gbnf_lab.production.engines.faults import Schema, Site, listed
from gbnf_lab.production.engines.quirks import Quirk

_MOST_BRANCHES = 200  # Beyond this, pairs are not compared, and only a tag tells branches apart.


def union_keyword(schema: Schema) -> str | None:
    """The keyword, anyOf or oneOf, that the engines read in this schema."""
    return next((keyword for keyword in ("oneOf", "anyOf") if keyword in schema), None)


def written_types(schema: Schema) -> Collection[str]:
    """The types of the values that the engines write for a schema that is no union."""
    if (values := values_of(schema)) is not None:
        return set(map(type_of, values))
    if (stated := types_of(schema)) is not None:
        return stated
    if any(keyword in schema for keyword in ("properties", "additionalProperties", "allOf")):
        return ["object"]
    if "items" in schema or "prefixItems" in schema:
        return ["array"]
    return ["string"] if "pattern" in schema else ANY_TYPE


def _leaves(root: Schema, schema: Any) -> list[Schema]:
    """The branches that a schema comes to, through references and all but very large unions."""
    pending, seen, found = [schema], set(), []
    for one in pending:
        if id(one := resolved(root, one)) not in seen:
            seen.add(id(one))
            branches = one.get(union_keyword(one) or "anyOf")
            if isinstance(branches, list) and len(pending) + len(branches) <= _MOST_BRANCHES:
                pending += branches
            else:
                found.append(one)
    return found


def skipped(schema: Schema, read: str, branches: list[Schema]) -> list[str]:
    """The keywords beside the one that is read that some branch does not repeat."""
    if not binding(schema, ANY_TYPE, [read]):
        return []
    return list(dict.fromkeys(key for branch in branches for key in _lacking(schema, read, branch)))


def skipped_beside_reference(root: Schema, schema: Schema) -> list[str]:
    if ref_stands_alone(root) or not binding(schema, ANY_TYPE, ["$ref"]):
        return []
    return skipped(schema, "$ref", _leaves(root, schema))


def _lacking(schema: Schema, read: str, branch: Schema) -> list[str]:
    if (values := values_of(branch)) is not None:
        return failed_by(values, schema, [read])
    return [
        keyword
        for keyword in binding(schema, written_types(branch), [read])
        if not _repeats(branch, keyword, schema)
    ]


def _repeats(branch: Schema, keyword: str, schema: Schema) -> bool:
    if keyword == "additionalProperties" and is_closed(branch):
        return members_of(branch, "properties").keys() <= members_of(schema, "properties").keys()
    if keyword == "properties" and is_closed(branch):
        keys, outer = members_of(branch, keyword), members_of(schema, keyword)
        return all(_satisfies(keys[key], outer[key]) for key in keys if key in outer)
    own = {keyword: branch[keyword]} if keyword in branch else {}
    return implies(own, {keyword: schema[keyword]})


def _satisfies(written: Any, wanted: Any) -> bool:
    if isinstance(written, dict) and isinstance(wanted, dict) and (values := values_of(written)):
        return not failed_by(values, wanted)
    return implies(written, wanted)


def check_union(site: Site, root: Schema, keyword: str) -> None:
    if keyword == "anyOf" and not binding(site.schema, ANY_TYPE, [keyword]):
        return
    branches = [_leaves(root, branch) for branch in site.schema[keyword]]
    if lost := skipped(site.schema, keyword, [leaf for branch in branches for leaf in branch]):
        site.hits(Quirk.UNION_SIBLINGS, keyword, detail=listed(lost))
    elif unwritten := _unwritten_keys(site.schema, branches):
        site.hits(Quirk.UNION_KEYS, keyword, detail=listed(unwritten))
    if keyword == "oneOf":
        outlines = [_outline(root, leaf, n) for n, branch in enumerate(branches) for leaf in branch]
        if _may_overlap(outlines):
            site.hits(Quirk.OVERLAP, keyword)


def _unwritten_keys(schema: Schema, branches: list[list[Schema]]) -> list[str]:
    """The keys that are listed beside a union, and in none of its branches."""
    objects = [leaf for branch in branches for leaf in branch if "object" in written_types(leaf)]
    if not objects or not all(map(is_closed, objects)):
        return []
    written = {key for one in objects for key in members_of(one, "properties")}
    return [key for key in members_of(schema, "properties") if key not in written]


class _Outline(NamedTuple):
    """What tells a branch of oneOf from the others."""

    number: int
    schema: Schema
    # The values that the branch itself (under None) and each of its keys are limited to.
    tags: dict[str | None, set[str]]
    key_types: dict[str, Collection[str]]


def _outline(root: Schema, schema: Schema, number: int) -> _Outline:
    members = {key: resolved(root, one) for key, one in members_of(schema, "properties").items()}
    limited = {None: values_of(schema)} | {key: values_of(one) for key, one in members.items()}
    tags = {key: set(map(repr, values)) for key, values in limited.items() if values is not None}
    key_types = {key: stated for key, one in members.items() if (stated := types_of(one))}
    return _Outline(number, schema, tags, dict(key_types))


def _may_overlap(outlines: list[_Outline]) -> bool:
    for key in outlines[0].tags if outlines else ():
        if all(key in one.tags and key in (None, *required_of(one.schema)) for one in outlines):
            tags = [tag for one in outlines for tag in one.tags[key]]
            if len(tags) == len(set(tags)):
                return False
    return len(outlines) > _MOST_BRANCHES or any(
        first.number != second.number and _may_pass(first, second)
        for first, second in permutations(outlines, 2)
    )


def _may_pass(written: _Outline, other: _Outline) -> bool:
    """Whether a value that an engine writes for one branch may be valid for another."""
    if (values := values_of(written.schema)) is not None:
        return any(_may_be_valid(value, other.schema) for value in values)
    if None in other.tags:
        return any(_may_be_valid(value, written.schema) for value in values_of(other.schema) or ())
    shared = _shared_types(written_types(written.schema), types_of(other.schema) or ANY_TYPE)
    if shared != {"object"}:
        return bool(shared)
    keys, needed = members_of(written.schema, "properties"), required_of(other.schema)
    if is_closed(written.schema) and not keys.keys() >= set(needed):
        return False
    present = {*required_of(written.schema), *needed}
    is_strict = other.schema.get("additionalProperties") is False
    if is_strict and "patternProperties" not in other.schema:
        return present <= members_of(other.schema, "properties").keys() and _agree(written, other)
    return _agree(written, other)


def _may_be_valid(value: Any, schema: Schema) -> bool:
    decided = ("type", "enum", "const", "pattern", "minLength", "maxLength", "minimum", "maximum")
    return not any(keyword in decided for keyword in failed_by([value], schema))


def _shared_types(first: Collection[str], second: Collection[str]) -> set[str]:
    return {name for name in (*first, *second) if admits_type(first, name)} & {
        name for name in (*first, *second) if admits_type(second, name)
    }


def _agree(first: _Outline, second: _Outline) -> bool:
    """Whether each key that one of two objects requires can have a value that suits both."""
    for key in {*required_of(first.schema), *required_of(second.schema)}:
        if key in first.tags and key in second.tags and not first.tags[key] & second.tags[key]:
            return False
        if not _shared_types(*(one.key_types.get(key, ANY_TYPE) for one in (first, second))):
            return False
    return True
