"""The faults of a schema or of a list of tools, for one engine or several."""

from collections.abc import Iterable
from typing import Any

from gbnf_lab.convert.limits import MAX_SCHEMA_LENGTH
from gbnf_lab.convert.schema.reading.contents import Contents
from gbnf_lab.errors import LabError
from gbnf_lab.production.engines import ollama
from gbnf_lab.production.engines.converter.merging import constraints_of
from gbnf_lab.production.engines.converter.references import follow
from gbnf_lab.production.engines.converter.survey import Survey
from gbnf_lab.production.engines.faults import Fault, Site
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk
from gbnf_lab.text import quote, shorten


def require_within_limit(contents: Contents) -> None:
    if contents.is_too_large:
        raise LabError("Too large", f"The schemas may have {MAX_SCHEMA_LENGTH:,} characters.")


class FaultFinder:
    """Judges the schemas of one request in turn. Its tools share a grammar, and so rule names."""

    def __init__(self, engines: Iterable[Engine] = Engine) -> None:
        self._engines = list(engines)
        self._definitions: dict[tuple[Engine, str], tuple[str, Any]] = {}

    @property
    def rule_names(self) -> set[str]:
        """Those of the definitions that earlier tools use."""
        return {name for _, name in self._definitions}

    def fork(self) -> FaultFinder:
        """Another finder that has seen the same tools."""
        other = FaultFinder(self._engines)
        other._definitions = self._definitions.copy()
        return other

    def faults(self, schema: Any, tool: str | None = None) -> list[Fault]:
        found: list[Fault] = []
        for engine in self._engines:
            top = Site(schema, (), engine, found)
            if tool and engine is Engine.OLLAMA:
                ollama.check_tool(top)
                continue
            survey = Survey(schema, engine)
            if tool:
                self._check_names(survey, schema, tool)
            elif engine is Engine.OLLAMA:
                ollama.check_buffer(top, survey.rules.size)
            found += survey.faults
        return list(dict.fromkeys(found))

    def _check_names(self, survey: Survey, schema: Any, tool: str) -> None:
        for name, site in survey.definitions.items():
            target, _ = follow(schema, site.schema["$ref"]) or ({}, ())
            owner, first = self._definitions.setdefault((site.engine, name), (tool, target))
            if owner != tool and constraints_of(first) != constraints_of(target):
                site.hits(Quirk.NAME_IN_OTHER_TOOL, "$ref", detail=quote(shorten(owner, 80)))
