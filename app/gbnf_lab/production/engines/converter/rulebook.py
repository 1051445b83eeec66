"""The rules that an engine would write: their names, which can clash, and about their size."""

import json
import re
from itertools import pairwise
from typing import Any

from gbnf_lab.production.engines.converter.keywords import members_of, required_of
from gbnf_lab.production.engines.faults import Schema
from gbnf_lab.production.engines.names import Engine

_NOT_IN_NAMES = re.compile(r"[^a-zA-Z0-9-]+")
# The converters' own rules: the size of each, and the others that it brings along.
_BUILT_IN: dict[str, tuple[int, tuple[str, ...]]] = {
    "space": (42, ()),
    "char": (73, ()),
    "null": (22, ()),
    "boolean": (37, ()),
    "string": (33, ("char",)),
    "integral-part": (42, ()),
    "integer": (39, ("integral-part",)),
    "number": (118, ("integral-part",)),
    "array": (65, ("value",)),
    "object": (104, ("value",)),
    "value": (60, ("object", "array", "string", "number", "boolean", "null")),
    "uuid": (120, ()),
    "date": (135, ()),
    "time": (195, ()),
    "date-time": (85, ("date", "time")),
}
_PER_KEY_CHARACTER = 22  # In the rule for "any key but these".


def byte_length(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def rule_name(text: str) -> str:
    return _NOT_IN_NAMES.sub("-", text)


def reference_name(reference: str, engine: Engine) -> str:
    """The name that the engine looks a reference's rule up by."""
    if engine is Engine.PYTHON:
        return reference.rpartition("/")[2]
    return "ref" + rule_name(reference.partition("#")[2])


def part_name(name: str, part: str | int) -> str:
    return f"{name}-{part}" if name else str(part)


class Rulebook:
    """Each rule's name with the schema that it was written for, and their size in bytes."""

    def __init__(self) -> None:
        self.schemas: dict[str, Any] = {}
        self.size = 0
        self.built_in("space")

    def add(self, name: str, schema: Schema, body_size: int) -> str:
        name = rule_name(f"{name}-" if name in _BUILT_IN else name or "root")
        self.schemas.setdefault(name, schema)
        self._count(name, body_size)
        return name

    def built_in(self, name: str) -> str:
        if name not in self.schemas:
            self.schemas[name] = {"type": name}
            size, others = _BUILT_IN[name]
            self.size += size
            for other in others:
                self.built_in(other)
        return name

    def add_values(self, name: str, schema: Schema, values: list[Any]) -> str:
        texts = (json.dumps(value, ensure_ascii=False) for value in values)
        return self.add(name, schema, 5 + sum(5 + byte_length(t) + t.count('"') for t in texts))

    def add_integer(self, name: str, schema: Schema, bounds: list[int]) -> str:
        # Between two bounds, each length of number spells out each of its digits.
        digits = [len(str(abs(bound))) for bound in bounds]
        is_range = len(bounds) == 2 or ("maximum" in schema and bounds[0] > 0)
        size = sum(13 * n * n if is_range else 45 * n for n in digits)
        return self.add(name, schema, 15 + size)

    def add_object(self, name: str, schema: Schema, rules: dict[str, str], extra: str) -> str:
        """`rules` has each key's rule, and `extra` is that of other keys' values, if any."""
        required, size = set(required_of(schema)), 24
        optional = [key for key in rules if key not in required] + ["additional"] * bool(extra)
        for key, rule in (rules | {"additional": extra} if extra else rules).items():
            pair = rule_name(part_name(name, f"{key}-kv"))
            self._count(pair, byte_length(key) + 23 + len(rule))
            size += len(pair) + (11 if key in required else 3)
        # Each optional key but the last has a rule for the keys that may follow it.
        for key, following in pairwise(optional):
            rest, pair = (rule_name(part_name(name, k)) for k in (f"{key}-rest", f"{following}-kv"))
            self._count(rest, len(pair) + 15 + (len(pair) + 3) * (following != optional[-1]))
            size += len(rest) + 1
        if extra and members_of(schema, "properties"):
            stems = {key[:end] for key in rules for end in range(1, min(len(key), 200) + 1)}
            self._count(part_name(name, "additional-k"), _PER_KEY_CHARACTER * len(stems))
        return self.add(name, schema, size)

    def _count(self, name: str, body_size: int) -> None:
        self.size += len(name) + len(" ::= \n") + body_size
