"""What the engines do with an object's keys, and with the literals that they write."""

import json
import re
from typing import Any

from gbnf_lab.convert.schema.reading.keywords import is_names
from gbnf_lab.production.engines.converter.keywords import is_closed, members_of, required_of
from gbnf_lab.production.engines.faults import Site, listed
from gbnf_lab.production.engines.quirks import Quirk

# JSON's escapes, by what llama-cpp-python makes of them in a GBNF literal.
_ESCAPE = re.compile(r'\\(?:(?P<fatal>["bf])|(?P<wrong>[\\nrt]|u00[01]|ud[89ab]))')


def literal_quirk(value: Any) -> Quirk | None:
    kinds = {found.lastgroup for found in _ESCAPE.finditer(json.dumps(value))}
    if "fatal" in kinds:
        return Quirk.QUOTE_IN_LITERAL
    return Quirk.ESCAPE_IN_LITERAL if kinds else None


def check_keys(site: Site) -> None:
    schema = site.schema
    keys, required = members_of(schema, "properties"), dict.fromkeys(required_of(schema))
    if not isinstance(schema.get("properties", {}), dict):
        site.hits(Quirk.UNTIDY, "properties")
    if not isinstance(schema.get("required", []), list | str | dict):
        site.hits(Quirk.BAD_REQUIRED, "required")
    elif is_names(schema.get("required")) and (unlisted := [k for k in required if k not in keys]):
        site.hits(Quirk.UNLISTED_REQUIRED, "required", detail=listed(unlisted))
    for key in keys:
        if not key.isalnum() and (quirk := literal_quirk(key)):
            site.hits(quirk, "properties", key)
    _check_order(site, list(keys), required)
    if is_closed(schema):
        if schema.get("patternProperties"):
            site.hits(Quirk.PATTERN_KEYS, "patternProperties")
    elif "additionalProperties" in schema and keys:
        _check_extra_keys(site, list(keys), required)


def _check_order(site: Site, keys: list[str], required: dict[str, None]) -> None:
    """Required keys are written first. The first optional key that this moves is named."""
    first = next((index for index, key in enumerate(keys) if key not in required), len(keys))
    if overtaking := [key for key in keys[first:] if key in required]:
        site.hits(Quirk.KEY_ORDER, "properties", keys[first], detail=listed(overtaking))


def _check_extra_keys(site: Site, keys: list[str], required: dict[str, None]) -> None:
    if unsafe := [key for key in keys if "]" in key or "\\" in key]:
        site.hits(Quirk.BRACKET_IN_KEY, "additionalProperties", detail=listed(unsafe))
    if any(key not in required for key in keys):
        site.hits(Quirk.EXTRA_AS_LISTED, "additionalProperties")
    if site.schema["additionalProperties"] is True:
        site.hits(Quirk.EXTRA_AS_OBJECT, "additionalProperties")
