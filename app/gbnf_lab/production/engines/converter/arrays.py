"""What the engines do with an array's own keywords."""

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.production.engines.converter.bounds import check_counts
from gbnf_lab.production.engines.converter.keywords import binding
from gbnf_lab.production.engines.converter.scalars import report_skipped
from gbnf_lab.production.engines.faults import Site
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk
from gbnf_lab.text import plural

_COUNTS = ("minItems", "maxItems")


def check_array(site: Site) -> str | None:
    """Gives the keyword whose schema, or list of schemas, the engine writes the items by."""
    schema, keyword = site.schema, _items_keyword(site)
    read = list(_COUNTS)
    if keyword is None:
        for count in binding(schema, ["array"]):
            if count in _COUNTS:
                site.hits(Quirk.COUNT_WITHOUT_ITEMS, count)
        if site.engine not in Quirk.COUNT_WITHOUT_ITEMS.effects:
            check_counts(site, *_COUNTS)
        read += ["items", "prefixItems"]
    elif isinstance(schema[keyword], list):
        _check_tuple(site, keyword)
        read += ["items", "prefixItems", "unevaluatedItems"]
    else:
        check_counts(site, *_COUNTS)
        read += [keyword, "unevaluatedItems"]
    report_skipped(site, binding(schema, ["array"], read), keyword or "type")
    return keyword


def _items_keyword(site: Site) -> str | None:
    schema = site.schema
    if "items" not in schema:
        return "prefixItems" if "prefixItems" in schema else None
    if schema["items"] is False and "prefixItems" in schema:
        site.hits(Quirk.FALSE_AFTER_TUPLE, "items")
        return "prefixItems"
    if site.engine is Engine.PYTHON and not schema["items"]:
        if "prefixItems" in schema:
            return "prefixItems"
        if schema["items"] in ({}, []):
            site.hits(Quirk.EMPTY_ITEMS, "items")
            return None
    return "items"


def _check_tuple(site: Site, keyword: str) -> None:
    """The engines write every item of a tuple, and no more."""
    schema, length = site.schema, len(site.schema[keyword])
    low, high = (schema.get(count) if is_number(schema.get(count)) else None for count in _COUNTS)
    if (low or 0) > length or (high is not None and high < length):
        site.hits(Quirk.SHADOWED, _COUNTS[(low or 0) <= length], detail="a tuple")
    is_ended = high == length or False in (schema.get("items"), schema.get("additionalItems"))
    if low != length or not is_ended:
        site.hits(Quirk.TUPLE, keyword, detail=plural(length, "item"))
