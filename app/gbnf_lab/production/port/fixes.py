"""The rewrites of `port`, one at a time, as edits to the user's text."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from gbnf_lab.convert.documents.document import Document
from gbnf_lab.convert.documents.edits import remove_member, set_value
from gbnf_lab.convert.documents.paths import JsonPath, value_at
from gbnf_lab.convert.schema.reading.contents import FoundSchema
from gbnf_lab.errors import CheckError
from gbnf_lab.grammar.diagnostics import Edit, Fix
from gbnf_lab.production.engines.converter.patterns import pattern_faults
from gbnf_lab.production.engines.faults import Fault, Schema
from gbnf_lab.production.engines.judging import FaultFinder
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk
from gbnf_lab.production.port.mends import Mended
from gbnf_lab.production.port.references import has_loose_references
from gbnf_lab.production.port.rewriting import WIDE_QUIRKS, mend_fault, port_schema
from gbnf_lab.production.port.subschemas import Dependents
from gbnf_lab.production.requests.body import replacement


class SchemaFixes:
    """The fixes for one schema in a document. A fix is `sure` if it changes no meaning."""

    def __init__(
        self, document: Document, found: FoundSchema, bundled: Any, finder: FaultFinder
    ) -> None:
        self._document, self._found, self._finder = document, found, finder
        self._bundled = bundled  # The schema with the files that it refers to.

    def fix(self, faults: Iterable[Fault], *, is_error: bool) -> Fix | None:
        """The fix for the first of these faults that has one.

        One that brings a warning of its own is sure only where it ends an error.
        """
        root = self._found.schema
        for fault in faults:
            if fault.quirk in WIDE_QUIRKS or not isinstance(root, dict):
                return self._whole
            if mended := mend_fault(root, fault, self._found.tool):
                old = value_at(root, fault.node)
                if self._reaches_further(old, mended):
                    return self._whole
                edit = self._edit(self._found.path + fault.node, old, mended.schema)
                title = mended.title + " (looser)" * bool(mended.loss)
                is_clean = fault.steps != ("pattern",) or not _writes_raw(mended.schema)
                return Fix(title, (edit,), sure=not mended.loss and (is_clean or is_error))
        return None

    def _reaches_further(self, old: Schema, mended: Mended) -> bool:
        """Whether the rewrite is safe only together with others."""
        new = mended.schema
        moves = any(isinstance(old[key], dict | list) and new.get(key) != old[key] for key in old)
        if (moves or mended.loss) and self._has_loose_references:
            return True
        return bool(mended.loss and self._dependents.at_risk([old]))

    @cached_property
    def _has_loose_references(self) -> bool:
        return has_loose_references(self._found.schema)

    @cached_property
    def _dependents(self) -> Dependents:
        return Dependents(self._found.schema)

    @cached_property
    def _whole(self) -> Fix | None:
        try:
            schema, losses = port_schema(self._bundled, self._found.tool, self._finder.fork())
        except CheckError:
            return None
        title = "Port the whole schema" + " (looser)" * bool(losses)
        return Fix(title, (replacement(self._document, self._found.path, schema),), not losses)

    def _edit(self, path: JsonPath, old: Schema, new: Schema) -> Edit:
        """One edit: to the only keyword that differs, or else to the whole subschema."""
        match [key for key in old | new if old.get(key, ...) is not new.get(key, ...)]:
            case [key] if key not in new:
                return remove_member(self._document, (*path, key))
            case [key] if key not in old:
                return set_value(self._document, (*path, key), new[key])
            case [key]:
                return replacement(self._document, (*path, key), new[key])
        return replacement(self._document, path, new)


def _writes_raw(schema: Schema) -> bool:
    faults = pattern_faults(schema.get("pattern", "^$"), Engine.LLAMA_CPP)
    return any(fault.quirk is Quirk.RAW_CHARACTER for fault in faults)
