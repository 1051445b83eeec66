"""A quirk found in a schema, and the view of a subschema through which it is reported."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gbnf_lab.convert.documents.paths import JsonPath, shown_pointer
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Effect, Quirk
from gbnf_lab.text import quote, shorten

Schema = dict[str, Any]
_MOST_NAMES = 3


@dataclass(frozen=True, slots=True)
class Fault:
    """One engine's quirk at one place."""

    quirk: Quirk
    engine: Engine
    node: JsonPath  # The subschema that a fix would rewrite, from the top of the schema.
    steps: JsonPath  # From there to the keyword.
    detail: str = ""

    @property
    def effect(self) -> Effect:
        return self.quirk.effects[self.engine]

    @property
    def what(self) -> str:
        """What is said of the keyword, as in "uses \\d"."""
        return self.quirk.describe(self.detail)

    @property
    def path(self) -> JsonPath:
        return self.node + self.steps


@dataclass(frozen=True, slots=True)
class Site:
    """A subschema as one engine meets it. Its faults go to a list that all sites share."""

    schema: Schema
    path: JsonPath
    engine: Engine
    faults: list[Fault]

    def hits(self, quirk: Quirk, *steps: str | int, detail: str = "") -> bool:
        """Whether the engine has the quirk. If so, the fault is recorded."""
        if has_quirk := self.engine in quirk.effects:
            self.faults.append(Fault(quirk, self.engine, self.path, steps, detail))
        return has_quirk

    def at(self, schema: Schema, path: JsonPath) -> Site:
        return Site(schema, path, self.engine, self.faults)


def listed(names: Iterable[str]) -> str:
    """The first few names, quoted, for a fault's detail."""
    quoted = [quote(shorten(name, 40)) for name in dict.fromkeys(names)]
    more = len(quoted) - _MOST_NAMES
    return ", ".join(quoted[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def subject_at(path: JsonPath, tool: str | None) -> str:
    """How a message names a place in a schema."""
    subject = quote(shorten(path[-1], 80)) if path and isinstance(path[-1], str) else "The schema"
    subject += f" at {shown_pointer(path)}" if path else ""
    return subject + (f" of the tool {quote(shorten(tool, 80))}" if tool else "")
