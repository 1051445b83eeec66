"""Ports one schema: mends its faults, round after round, until no engine fails on it."""

import copy
from itertools import count
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath, containers, shown_pointer, value_at
from gbnf_lab.convert.schema.reading.keywords import KEYWORDS
from gbnf_lab.convert.schema.reading.references import ref_stands_alone
from gbnf_lab.errors import CheckError
from gbnf_lab.production.engines import ollama
from gbnf_lab.production.engines.converter.merging import constraints_of, merged
from gbnf_lab.production.engines.converter.references import resolved
from gbnf_lab.production.engines.converter.survey import Survey
from gbnf_lab.production.engines.faults import Fault, Schema
from gbnf_lab.production.engines.judging import FaultFinder
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk
from gbnf_lab.production.port.combinations import as_copy, distribute, merge_all_of
from gbnf_lab.production.port.mends import (
    MENDS,
    Mended,
    as_object,
    hide_key,
    rewrite_pattern,
    without,
)
from gbnf_lab.production.port.references import (
    Definitions,
    has_loose_references,
)
from gbnf_lab.production.port.subschemas import Dependents, defuse, subschemas

Losses = dict[JsonPath, str]  # By the keyword's place in the original, what became of it.

_BESIDE_UNION = (Quirk.UNION_SIBLINGS, Quirk.UNION_KEYS)
_RENAMING = (
    Quirk.NAME_TAKEN,
    Quirk.RECURSIVE_NAME,
    Quirk.NAME_IN_OTHER_TOOL,
)
_UNFOLLOWED = (
    Quirk.BAD_REFERENCE,
    Quirk.UNUSED_BAD_REFERENCE,
    Quirk.WEB_REFERENCE,
    Quirk.REFERENCE_INTO_LIST,
    Quirk.HIDDEN_REFERENCE,
)
# No rewrite of one subschema mends these.
WIDE_QUIRKS = (*_RENAMING, *_UNFOLLOWED, Quirk.ENDLESS_ALL_OF, Quirk.LARGE_GRAMMAR)
_MOST_ROUNDS = 60
_SPARE_ROOM = 1.15  # The size of Ollama's grammar is an estimate.
_PADDING = "Ollama sizes its buffer for the grammar by the length of the schema, hence the dots."


def mend_fault(root: Schema, fault: Fault, tool: str | None) -> Mended | None:
    """The rewrite of the fault's own subschema, if there is one."""
    schema, quirk = value_at(root, fault.node), fault.quirk
    keyword = fault.steps[0] if fault.steps else None
    if quirk in WIDE_QUIRKS or quirk is Quirk.RAW_CHARACTER:
        return None
    is_about_type = quirk is Quirk.TYPELESS or (quirk is Quirk.TOOL_FIELD and keyword == "type")
    if tool and not fault.node and is_about_type:  # A call's arguments are always an object.
        return Mended(schema | {"type": "object"}, 'Write "type": "object"')
    if keyword == "pattern" and quirk not in (Quirk.SHADOWED, Quirk.NEEDS_TYPE):
        return rewrite_pattern(schema, fault)
    if quirk in _BESIDE_UNION:
        return distribute(schema, fault, root, is_tool=bool(tool))
    if keyword == "allOf" and not fault.effect.is_failure:
        return merge_all_of(schema, fault, root)
    return MENDS[quirk](schema, fault) if quirk in MENDS else None


def port_schema(
    schema: Any, tool: str | None = None, finder: FaultFinder | None = None
) -> tuple[Schema, Losses]:
    """A copy that every engine takes. `finder` has seen the earlier tools of the same list."""
    if isinstance(schema, bool):
        return as_object(schema), {}
    rewriter = _Rewriter(copy.deepcopy(schema), tool, finder or FaultFinder())
    rewriter.run()
    return _unshared(rewriter.root), rewriter.losses


def _unshared(value: Any) -> Any:
    """A copy in which no object stands in two places."""
    if isinstance(value, dict):
        return {key: _unshared(inner) for key, inner in value.items()}
    return list(map(_unshared, value)) if isinstance(value, list) else value


class _Rewriter:
    """Changes subschemas in place, so that one which stands in two places is mended in both."""

    def __init__(self, root: Schema, tool: str | None, finder: FaultFinder) -> None:
        self.root, self._tool, self._finder = root, tool, finder
        self.losses: Losses = {}
        # The values are kept, so that no new object takes the id of an old one.
        self._origins = {id(value): (path, value) for path, value in containers(root)}

    def run(self) -> None:
        for rounds in count():
            faults = self._finder.faults(self.root, self._tool)
            if rounds == _MOST_ROUNDS or not self._round(faults):
                break
        if failure := next((fault for fault in faults if fault.effect.is_failure), None):
            what = f"{shown_pointer(self._origin(failure.node) + failure.steps)} {failure.what}"
            raise CheckError("Cannot port the schema", f"For {failure.engine}, {what}.")

    def _round(self, faults: list[Fault]) -> bool:
        """Whether it changed anything. Loosening waits until no equal rewrite is left."""
        wide = [fault for fault in faults if fault.quirk in WIDE_QUIRKS]
        local = self._local_mends(faults)
        if not wide and not local:
            return False
        if has_loose_references(self.root):
            self._settle(set())
        elif equal := [(fault, mended) for fault, mended in local if not mended.loss]:
            self._apply_apart(equal)
        elif local:
            self._loosen([(fault.node, fault.steps, mended) for fault, mended in local])
        else:
            return self._mend_references(wide) or self._pad(wide)
        return True

    def _local_mends(self, faults: list[Fault]) -> list[tuple[Fault, Mended]]:
        """One rewrite for each subschema, and an equal one if there is a choice."""
        chosen: dict[int, tuple[Fault, Mended]] = {}
        tried = set()
        for fault in faults:
            key = id(value_at(self.root, fault.node))
            if (key, fault.quirk, fault.steps) in tried or (
                key in chosen and not chosen[key][1].loss
            ):
                continue
            tried.add((key, fault.quirk, fault.steps))
            mended = mend_fault(self.root, fault, self._tool)
            if mended and (key not in chosen or not mended.loss):
                chosen[key] = fault, mended
        return list(chosen.values())

    def _apply_apart(self, mends: list[tuple[Fault, Mended]]) -> None:
        """Applies equal rewrites, but none that would put a schema inside itself."""
        for schema, fault, mended in [(value_at(self.root, f.node), f, m) for f, m in mends]:
            # Two parts may each have been given a copy of the other.
            copies = fault.quirk in _BESIDE_UNION or fault.steps[:1] == ("allOf",)
            if not copies or all(inner is not schema for _, inner in subschemas(mended.schema)):
                _become(schema, mended.schema)

    def _loosen(self, mends: list[tuple[JsonPath, JsonPath, Mended]]) -> None:
        """Applies rewrites, each with its subschema's path and the steps to its keyword."""
        changes = [(value_at(self.root, node), mended) for node, _, mended in mends]
        places = {id(schema): self._origin(path) for path, schema in subschemas(self.root)}
        at_risk = Dependents(self.root).at_risk(s for s, mended in changes if mended.loss)
        for (schema, mended), (node, steps, _) in zip(changes, mends, strict=True):
            if mended.loss:
                self.losses.setdefault(places.get(id(schema), node) + steps, mended.loss)
            _become(schema, mended.schema)
        for schema, keyword in at_risk:
            if keyword in schema:
                defused = defuse(schema, keyword)
                self.losses.setdefault((*places[id(schema)], keyword), defused.loss or "")
                _become(schema, defused.schema)

    def _origin(self, path: JsonPath) -> JsonPath:
        """Where a place was in the original, going by the nearest object that was there."""
        value: Any = self.root
        origin = JsonPath()
        for step in path:
            value = value[step]
            origin = self._origins[id(value)][0] if id(value) in self._origins else (*origin, step)
        return origin

    def _settle(self, renamed: set[str]) -> None:
        lost = Definitions(self.root, self._finder.rule_names).settle(renamed)
        if ids := set(map(id, lost)):
            self._loosen(
                [
                    (path, ("$ref",), self._unlinked(schema))
                    for path, schema in subschemas(self.root)
                    if id(schema) in ids
                ]
            )

    def _unlinked(self, schema: Schema) -> Mended:
        # In the older drafts, what stands beside a reference would come to life.
        gone = constraints_of(schema) if ref_stands_alone(self.root) else ["$ref"]
        loss = "is removed, since it leads to no schema in this document"
        return Mended(without(schema, *gone), 'Remove "$ref"', loss)

    def _mend_references(self, faults: list[Fault]) -> bool:
        first = {fault.quirk: fault for fault in reversed(faults)}
        if "$ref" in self.root and Quirk.HIDDEN_REFERENCE in first:
            self._inline_root()
        elif fault := first.get(Quirk.ENDLESS_ALL_OF):
            schema = value_at(self.root, fault.path)
            definitions = Definitions(self.root, self._finder.rule_names)
            _become(schema, {"$ref": definitions.add(schema.copy(), str(fault.path[-1]))})
        elif unfollowed := [fault for fault in faults if fault.quirk in _UNFOLLOWED]:
            self._remove_references(unfollowed)
        elif renamed := [fault for fault in faults if fault.quirk in _RENAMING]:
            self._settle({value_at(self.root, fault.path) for fault in renamed})
        else:
            return False
        return True

    def _inline_root(self) -> None:
        """The older converters see no reference inside the definitions beside the root's own."""
        root = self.root
        target = as_copy(resolved(root, root))
        rest = without(root, *(constraints_of(root) if ref_stands_alone(root) else ["$ref"]))
        _become(root, merged(target, rest) or rest | {"allOf": [target, *rest.get("allOf", ())]})

    def _remove_references(self, faults: list[Fault]) -> None:
        """Removes a "$ref" that is no reference: a property's name, or a key in some data."""
        schemas = {id(schema) for _, schema in subschemas(self.root)}
        mends = {}
        for fault in faults:
            node = fault.node
            while id(schema := value_at(self.root, node)) not in schemas:
                node = node[:-1]
            keyword = fault.path[len(node)]
            if fault.path[len(node) :] == ("properties", "$ref"):
                mended = hide_key(schema, "$ref")
            else:
                loss = 'is removed, since some engines take the "$ref" in it for a reference'
                mended = Mended(without(schema, keyword), "", loss * (keyword in KEYWORDS))
            mends[id(schema)] = node, (keyword,), mended
        self._loosen(list(mends.values()))

    def _pad(self, faults: list[Fault]) -> bool:
        needed = int(Survey(self.root, Engine.OLLAMA).rules.size * _SPARE_ROOM)
        if not faults or needed > ollama.LARGEST_BUFFER:
            return False
        dots = "." * (needed // ollama.BUFFER_PER_BYTE - ollama.sent_size(self.root))
        self.root["$comment"] = f"{self.root.get('$comment', '')} {_PADDING}{dots}".strip()
        return True


def _become(schema: Schema, other: Schema) -> None:
    members = dict(other)
    schema.clear()
    schema.update(members)
