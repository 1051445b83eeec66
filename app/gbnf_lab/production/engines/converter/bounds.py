"""What the engines do with counts, and with the bounds of an integer."""

from gbnf_lab.convert.documents.json_text import is_number
from gbnf_lab.grammar.limits import MAX_DEPTH, MAX_REPEATS
from gbnf_lab.production.engines.faults import Site
from gbnf_lab.production.engines.names import Engine
from gbnf_lab.production.engines.quirks import Quirk

BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
_INT32_MAX = 2**31 - 1  # As a maximum, the C++ converters read it as "none".
_INT64 = range(-(2**63), 2**63)


def check_counts(site: Site, least: str, most: str) -> None:
    """Checks a pair of keywords, such as minLength and maxLength."""
    low, high = _count(site, least) or 0, _count(site, most)
    if high is not None and low > high:
        site.hits(Quirk.MALFORMED, most)
    else:
        check_repeat(site, least if high is None else most, low, high, is_list=least == "minItems")


def _count(site: Site, keyword: str) -> int | None:
    if keyword not in site.schema:
        return None
    value = site.schema[keyword]
    if not is_number(value) or value < 0:
        # Only the vendored converter minds a null here; to the rest it may mean "none".
        is_passed = value is None and (keyword == "maxItems" or site.engine is Engine.PYTHON)
        if not is_passed or site.engine is Engine.LLAMA_CPP:
            site.hits(Quirk.MALFORMED, keyword)
        return None
    if isinstance(value, float):
        site.hits(Quirk.UNTIDY, keyword)
    if value > _INT32_MAX:
        site.hits(Quirk.COUNT_OVERFLOW, keyword)
        return None
    return int(value)


def check_repeat(
    site: Site, keyword: str, low: int, high: int | None, *, is_list: bool = False, depth: int = 0
) -> None:
    """Checks a repeat against the grammar parsers' limits. `depth` counts the groups around it."""
    if high is not None and high - low + depth > MAX_DEPTH:
        site.hits(Quirk.COUNT_OVER_256, keyword)
    if high == _INT32_MAX:
        high = None
    # A list's first item stands before the repeat, and both are in a group if it may be empty.
    fewest, most = low - is_list, None if high is None else high - is_list
    rules = fewest if most is None else most + 2 * (is_list and low == 0)
    if rules >= MAX_REPEATS:
        site.hits(Quirk.COUNT_OF_2000, keyword)
    if fewest > MAX_REPEATS:
        site.hits(Quirk.MINIMUM_OVER_2000, keyword)
    elif most is not None and most > MAX_REPEATS:
        site.hits(Quirk.COUNT_OVER_2000, keyword)
    elif rules > MAX_REPEATS:
        site.hits(Quirk.GROUP_OVER_2000, keyword)


def check_integer(site: Site) -> None:
    schema = site.schema
    for keyword in BOUNDS:
        if is_number(schema.get(keyword)):
            site.hits(Quirk.INTEGER_BOUND, keyword)
    if site.engine is Engine.PYTHON:
        return
    low, high = _bound(site, *BOUNDS[:2], inward=1), _bound(site, *BOUNDS[2:], inward=-1)
    bounds = dict(filter(None, (low, high)))
    real = {key: value for key, value in bounds.items() if value not in (_INT64[0], _INT64[-1])}
    if bounds and not real:
        site.hits(Quirk.WIDEST_BOUNDS, next(iter(bounds)))
    elif len(real) == 1:
        [(keyword, value)] = real.items()
        # "At least 100" admits 10, and "at most -1" admits -00.
        if (value > 0 and "0" in str(value)[1:-1]) if keyword in BOUNDS[:2] else value < 0:
            site.hits(Quirk.LONE_BOUND, keyword)


def _bound(site: Site, inclusive: str, exclusive: str, inward: int) -> tuple[str, int] | None:
    """The one of two keywords that is read, and the last integer that it admits."""
    keyword = next((name for name in (inclusive, exclusive) if name in site.schema), None)
    if keyword is None:
        return None
    value, other = site.schema[keyword], site.schema.get(exclusive, False)
    if not is_number(value):
        site.hits(Quirk.FLAG_AS_BOUND, keyword)
        return None
    if int(value) not in _INT64:
        site.hits(Quirk.HUGE_BOUND, keyword)
        return None
    if keyword == inclusive:
        if other is True or (is_number(other) and (other - value) * inward >= 0):
            site.hits(Quirk.SHADOWED, exclusive, detail=f'"{inclusive}"')
        if value != int(value) and value * inward > 0:
            site.hits(Quirk.FRACTIONAL_BOUND, keyword)
    return keyword, int(value) + inward * (keyword == exclusive)
